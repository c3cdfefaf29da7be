/* A model of slurmctld. A lab scenario runs the same steps on it and on the real daemon. */
#ifndef SIM_SLURMCTLD_H
#define SIM_SLURMCTLD_H

#include <stdbool.h>
#include <stdint.h>

#define MODEL_NODES 3
#define MODEL_JOBS 24
#define MODEL_REASON 512

enum model_job_state { MODEL_RUNNING, MODEL_SUSPENDED, MODEL_ENDED, MODEL_NODE_FAIL };

struct model_job {
	uint32_t id, het_id; /* id is 0 once a later run has taken the record over */
	enum model_job_state state;
	unsigned nodes;   /* a bit for each that it has or had */
	unsigned awaited; /* likewise, for those on which it is completing */
	int64_t end_date;
};

struct model_node {
	bool drain, down, invalid;
	bool reboot_requested, reboot_issued;
	bool power_down_requested, powering_down;
	int64_t reason_date, resume_date, power_down_date;
	char reason[MODEL_REASON];
	char accounted[MODEL_REASON]; /* the reason of slurmdbd's open event */
};

struct model {
	int64_t date;
	bool return_to_service; /* ReturnToService=2 */
	bool timeout_undrains;  /* as before Slurm 23.11 */
	struct model_node nodes[MODEL_NODES];
	int job_count;
	struct model_job jobs[MODEL_JOBS];
};

bool model_is_active(const struct model_job *job);
bool model_in_service(const struct model_node *node);
int model_count(const struct model *model, int node, enum model_job_state state);
int model_count_completing(const struct model *model, int node);
bool model_has_jobs(const struct model *model, int node);
/* Whether the base state is IDLE or DOWN. */
bool model_is_empty(const struct model *model, int node);

/* What "scontrol update" can ask for. resume_after is in seconds, or 0. */
void model_drain(struct model *model, int node, const char *reason, int64_t resume_after);
void model_down(struct model *model, int node, const char *reason, int64_t resume_after);
void model_set_reason(struct model *model, int node, const char *reason);
/* Is refused for a node that is in service, or whose registration is invalid. */
bool model_resume(struct model *model, int node);
/* Power saving gets to it after that delay, as SuspendRate allows. */
void model_request_power_down(struct model *model, int node, int64_t delay);
/* "scontrol reboot". */
void model_request_reboot(struct model *model, int node);

void model_end_job(struct model *model, struct model_job *job, enum model_job_state state);
/* slurmd reports the end of the job's epilog. Returns whether its failure has drained the node. */
bool model_complete(struct model *model, struct model_job *job, int node, bool failed);
/* ResumeTimeout has passed. */
void model_reboot_times_out(struct model *model, int node);
/* slurmd registers, perhaps with too few GPUs. */
void model_register(struct model *model, int node, bool invalid);
void model_append(struct model *model, int node, const char *text);

enum model_news { MODEL_NO_NEWS, MODEL_REBOOT_ISSUED, MODEL_POWER_DOWN_BEGUN, MODEL_TIMER_FIRED };

/* What slurmctld does by itself, every second. */
enum model_news model_background(struct model *model, int node);

#endif
