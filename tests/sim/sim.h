/*
 * The simulator runs the real machines and the real driver. These files stand in for all that the driver calls:
 * host.c for the clock, the locks and the processes, store.c for the run folder and ReportDir, and effects.c for
 * slurmctld and the node, with outage.c for hung mounts and reboots. history.c makes a history from a seed, and
 * invariants.c judges it by what really happened.
 */
#ifndef SIM_H
#define SIM_H

#include "lib/incident/driver.h"
#include "lib/incident/store.h"
#include "tests/sim/slurmctld.h"

#define NODES 2 /* on one host, as with several slurmd */
#define CLUSTER_NODES 100
#define MOST_STEPS 12
#define MOST_INCIDENTS 48
#define DEEPEST 3 /* processes that overlap */

/* A step that has stuck. Times are the world's. */
struct step {
	struct node *node;
	uint32_t job;
	int run; /* of the job, which keeps its id when it is requeued */
	int64_t process;
	const struct sf_cause *cause;
	enum sf_progress progress;              /* GONE once its tasks have ended */
	double began, found, queued, overwrite; /* overwrite: when slurmstepd's own drain will arrive */
	bool hook_has_run;
	int refusals; /* by the run folder */
};

/* What the node itself knows of the job in the same slot of the model. */
struct job {
	int run;
	double began;
	int64_t end_date;
	bool has_healthy_step;
};

struct node {
	const char *name;
	struct model_node slurm;
	struct job jobs[MODEL_JOBS];
	double registers_at; /* after a boot; or 0 */
	bool hang_has_incident;
};

/* A hook or a watcher. One that has crashed still runs to its end, but nothing that it does has any effect. */
struct process {
	int id;
	bool crashed;
};

struct world {
	uint64_t seed, random;
	bool tracing, through_json;
	double time, booted;
	int64_t clock_error;
	int boots, runs, reasons, processes;
	struct sf_config config;
	bool contain, has_cgroups, return_to_service;
	bool shared_host;      /* n2 has jobs too */
	bool timeout_undrains; /* as before Slurm 23.11 */
	bool server_silent;
	int64_t hang;          /* the number of the watcher's finding, or 0 */
	int64_t others_fenced; /* of CLUSTER_NODES */
	/* Each of these is the number of times in a thousand. */
	struct {
		unsigned call, read, write, crash, overlap;
	} odds;
	bool controller_silent, run_full, report_dir_fails, must_recover;
	struct node nodes[NODES];
	struct step steps[MOST_STEPS];
	size_t step_count;
	struct process *running; /* the innermost */
	int depth;
	bool watcher_runs;
};

extern struct world world;

#define EACH_STEP(one) for (struct step *one = world.steps; one < world.steps + world.step_count; one++)
#define EACH_NODE(one) for (struct node *one = world.nodes; one < world.nodes + NODES; one++)
#define TRACE(...) (world.tracing ? trace(__VA_ARGS__) : (void)0)

/* host.c */
unsigned below(unsigned limit);
bool happens(unsigned in_a_thousand);
void trace(const char *format, ...) SF_PRINTF(1, 2);
struct node *node_named(const char *name);
struct step *step_of(int64_t process);
void host_reset(void);
void host_reboot(void);
void pass_time(double seconds);
/* Comes between any two effects. Lets other things happen, and returns false if the process has crashed. */
bool survives(void);
void run_hook(struct step *step);
void run_watcher(void);

/* store.c */
void store_reset(void);
/* In a container, /run may outlast a reboot. */
void store_reboot(bool run_is_kept);
/* Does what the watcher does after a reboot, and once a full run folder has room again. */
void store_recover(void);
bool store_has_work(const struct node *node);
/* The index-th incident of the run folder, or NULL past the last; and its copy in ReportDir, or NULL. */
const struct sf_incident *store_incident_at(size_t index);
const struct sf_incident *store_report_of(const struct sf_incident *incident);
/* The newest copy of the incident that holds the step, or NULL. */
const struct sf_incident *store_incident_of(const struct step *step, bool in_report_dir);

/* outage.c */
void outage_reset(void);
/* Does what the process that finds hung mounts does with HungAction=drain. */
void open_hang_incidents(void);

/* history.c */
void run_history(uint64_t seed, bool tracing);
/* Prints one incident with the default settings and no fault. scripts/bench replays its calls. */
void run_plain_incident(void);

/* events.c */
void events_reset(void);
void choose_events(void);
void run_event(void);
void run_overlapping_event(void);
void job_starts(void);
void step_sticks(void);
void all_steps_clear(void);
void host_reboots(void);
void server_changes(void);

/* invariants.c: these are told what happens, and end the program if an invariant does not hold. */
void judge_reset(void);
void judge_reboot(void);
void judge_admin(const struct node *node, const char *reason_held);
void judge_call(const struct node *node);
void judge_reading(const struct node *node);
void judge_jobs_reading(const struct node *node);
void judge_change(const struct node *node, enum sf_slurm_change change, const char *reason, bool answered);
void judge_reboot_request(const struct node *node);
void judge_check(const struct node *node, bool passed);
void judge_count(const struct sf_incident *incident, enum sf_tristate remain);
/* fence is NULL if the save has failed. */
void judge_saved_node(const struct node *node, const struct sf_node_fence *fence);
void judge_saved_incident(const struct sf_incident *incident);
void judge_idle(const struct node *node);
/* These give what has yet to happen once the faults have stopped, or NULL. */
const char *judge_fenced(void);
const char *judge_closed(void);

/* reboot_rules.c: the same, for the brakes on reboots. */
void brakes_reset(void);
void brakes_sample(const struct sf_incident *incident);
void brakes_count(void);
void brakes_record(void);
void brakes_judge(const struct node *node);
/* What has yet to happen, or NULL. These hold for a node that nobody else has changed. */
const char *brakes_missing_reboot(const struct node *node);
const char *brakes_missing_return(const struct node *node);

/* main.c */
_Noreturn void violated(const char *rule, const char *format, ...) SF_PRINTF(2, 3);

#endif
