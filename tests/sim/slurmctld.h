/* A model of what slurmctld knows of one node. A lab scenario runs the same steps on it and on the real daemon. */
#ifndef SIM_SLURMCTLD_H
#define SIM_SLURMCTLD_H

#include <stdbool.h>
#include <stdint.h>

#define MODEL_JOBS 4

enum model_job_state { MODEL_ENDED, MODEL_RUNNING, MODEL_SUSPENDED, MODEL_COMPLETING };

struct model_job {
	uint32_t id;
	enum model_job_state state;
};

struct model_node {
	bool drain, down, reboot_requested, reboot_issued, power_down;
	char reason[512];
	struct model_job jobs[MODEL_JOBS];
};

int model_count(const struct model_node *node, enum model_job_state state);
bool model_in_service(const struct model_node *node);
/* Whether the base state is IDLE or DOWN. */
bool model_is_empty(const struct model_node *node);

void model_drain(struct model_node *node, const char *reason);
/* Ends every job on the node. */
void model_down(struct model_node *node, const char *reason);
void model_set_reason(struct model_node *node, const char *reason);
/* Is refused for a node that is in service. */
bool model_resume(struct model_node *node);
/* "scontrol reboot". The reboot is issued once the node has no job. */
void model_request_reboot(struct model_node *node);
/* ResumeTimeout has passed. Before 23.11, that takes DRAIN off as well. */
void model_reboot_times_out(struct model_node *node, bool undrains);
/* What slurmctld does by itself, every second. */
void model_background(struct model_node *node);
/* slurmd registers. DOWN goes after a reboot that Slurm has issued, and always with ReturnToService=2. */
void model_register(struct model_node *node, bool return_to_service);
void model_append(struct model_node *node, const char *text);

#endif
