/* What is really so in a history. The judge reads this, so it holds nothing of stepfence's. */
#ifndef SIM_WORLD_H
#define SIM_WORLD_H

#include "tests/sim/slurmctld.h"

#include <stddef.h>

#define HOST_NODES 2 /* on one host, as with several slurmd */
#define ELSEWHERE 2  /* the model's node that is on another host */
#define CLUSTER_NODES 100
#define MOST_STEPS 12
#define MOST_INCIDENTS 48
#define DEEPEST 3 /* processes that overlap */
#define NEVER 1e18

enum cause { CAUSE_NFS, CAUSE_DISK, CAUSE_TRACER, CAUSE_USERS_MOUNT, CAUSES };
/* In the order in which they decide for a job. */
enum pace { PACE_UNMEASURABLE, PACE_SLOW, PACE_STUCK, PACE_GONE };
enum node_action { MAY_DOWN, MAY_DRAIN, MAY_NOTHING };

/* stepfence.conf and slurm.conf. */
struct site {
	enum node_action node_action;
	bool auto_resume, has_check, drains_for_hangs;
	int recheck_interval;
	unsigned reboot_causes; /* a bit for each */
	int reboot_after, reboots_per_week, reboot_percent;
	bool has_cgroups, has_slurmd_log, power_saving;
	bool shared_host; /* n2 has jobs too */
};

/* What the host knows of the job with the same index in the model. Times are the world's. */
struct job {
	uint32_t id;
	int node;
	double began;
	bool has_other_step;                                /* besides those that stick */
	double ended, other_step_ends, let_go, epilog_ends; /* each NEVER until then */
	double epilog_delay, epilog_seconds;
	bool epilog_fails;
};

/* A step that has stuck. Its number, from 1, is also its slurmstepd's process id. */
struct step {
	int number, node;
	struct job *job;
	enum cause cause;
	enum pace pace;
	double began, cleared, daemon_ends;
	double found, queued;         /* when stepfence was told of it, and first stored it; or 0 */
	double hook_ended, overwrite; /* overwrite: when slurmstepd's own drain will arrive; or 0 */
	bool hook_has_run, hook_was_hindered;
	int refusals; /* by the run folder */
};

/* A hook or a watcher. One that has crashed still runs to its end, but nothing that it does has any effect. */
struct process {
	int id;
	double began;
	int steps; /* of the machines */
	bool crashed;
	bool hindered; /* by a fault, a slow call or a lock */
};

struct world {
	uint64_t seed, random;
	bool tracing, through_json;
	double time, booted;
	int64_t clock_error;  /* of the host */
	int64_t highest_date; /* that its clock showed before it was last set back */
	int boots, reasons, processes;
	struct site site;
	struct model slurm;
	struct job jobs[MODEL_JOBS];
	struct step steps[MOST_STEPS];
	int step_count;
	double registers_at[HOST_NODES]; /* after a boot; or 0 */
	double script_failed_at[HOST_NODES];
	int64_t script_failure_reaches[HOST_NODES]; /* the highest date in slurmd's log up to that failure */
	bool gpu_is_missing, server_silent, check_fails, notify_fails, stacks_time_out;
	int64_t hang; /* the number of the watcher's finding, or 0 */
	bool hang_has_incident[HOST_NODES];
	int others_fenced; /* of CLUSTER_NODES */
	/* Each of these is the number of times in a thousand. */
	struct {
		unsigned call, read, write, crash, overlap;
	} odds;
	/* A story's: the next call of that name fails. */
	struct {
		char what[16];
		bool after_arrival;
	} scripted_fault;
	bool controller_silent, run_full, report_dir_fails, must_recover;
	struct process *running; /* the innermost */
	int depth;
	bool watcher_runs;
};

extern struct world world;
extern const char *const node_names[MODEL_NODES];

#define EACH_STEP(one) for (struct step *one = world.steps; one < world.steps + world.step_count; one++)
#define EACH_NODE(one) for (int one = 0; one < HOST_NODES; one++)
#define EACH_JOB(one) for (struct job *one = world.jobs; one < world.jobs + world.slurm.job_count; one++)
#define TRACE(...) (world.tracing ? trace(__VA_ARGS__) : (void)0)

unsigned below(unsigned limit);
bool happens(unsigned in_a_thousand);
void trace(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Ends the program, after it has printed the history. */
_Noreturn void violated(const char *rule, const char *format, ...) __attribute__((format(printf, 2, 3)));

struct model_job *record_of_job(const struct job *job);
bool other_step_runs(const struct job *job);
/* When slurmd starts the job's epilog, or NEVER while it waits for a step. */
double epilog_start(const struct job *job);
bool epilog_runs(const struct job *job);

int64_t host_date(void);
/* Whether slurmd's log has a failure after its first line of that date or later. */
bool log_has_failure(int node, int64_t since);

/* These make things happen. The first gives NULL if the job cannot start. */
struct job *start_job(int node, uint32_t id, uint32_t het_id);
void end_job(struct job *job);
struct step *stick_step(struct job *job, enum cause cause, enum pace pace);
void clear_step(struct step *step, double daemon_seconds);
void admin_resumes_node(int node);
void admin_holds_node(int node, bool down, int64_t resume_after);
void admin_asks_for(int node, bool power_down);
void server_changes(bool is_found);
/* All that a reboot does to the world outside stepfence. */
void world_reboots(double seconds, double register_delay);
void set_clock_back(int64_t seconds);
void pass_time(double seconds);

#endif
