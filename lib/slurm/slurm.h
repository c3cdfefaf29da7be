/*
 * Everything that we ask of libslurm, and every difference between its series. libslurm may exit, stall, or
 * lie on a filesystem that hangs, so each call loads it in a child with a deadline. Each is one RPC, unless it says
 * otherwise.
 */
#ifndef SF_SLURM_H
#define SF_SLURM_H

#include "lib/config/config.h"

#define SF_REASON_BYTES 16384 /* of a reason that we read; ours are far shorter */
/* What slurmctld appends to a reason. */
#define SF_REASON_REBOOT_ISSUED " : reboot issued"
#define SF_REASON_REBOOT_TIMED_OUT " : reboot timed out"

/* Which slurm.conf, which node, and when to give up. */
struct sf_slurm {
	const struct sf_config *config;
	const char *node;
	double deadline;
};

/* From slurm.conf, with no RPC. */
struct sf_slurm_site {
	bool contain;
	bool epilog_in_job; /* PrologFlags=RunInJob: the epilog runs among the extern step's tasks */
	bool has_scripts;   /* a Prolog or an Epilog */
	bool powers_down;   /* power saving may power this node down once it is DOWN */
	bool idles_on_suspend;
	bool reboots_elsewhere; /* RebootProgram runs on the controller, or is the name of a PowerAction */
	bool private_jobs;      /* PrivateData=jobs */
	int64_t kill_wait, unkillable_timeout, message_timeout, return_to_service, resume_timeout;
	int64_t poll_interval; /* of task accounting; 0 if it is off */
	char path[SF_PATH], hook[SF_PATH], plugstack[SF_PATH], plugin_dir[SF_PATH], reboot_program[SF_PATH];
	char spool[SF_PATH];      /* SlurmdSpoolDir, as far as it is the same for all nodes */
	char slurmd_log[SF_PATH]; /* this node's SlurmdLogFile, if it has one with full dates */
	char proctrack[SF_NAME], gather_type[SF_NAME], gather_params[SF_NAME], gather_frequency[SF_NAME];
};

struct sf_slurm_node {
	bool drain, down, completing;
	bool reboot_requested, reboot_issued;
	bool powering_down; /* asked for, or under way */
	bool empty;         /* it plainly has no CPU allocated */
	bool invalid;       /* slurmctld has refused its registration, as it does when a GPU is missing */
	bool drain_lapsed;  /* slurmctld itself has taken DRAIN off, because a reboot timed out */
	bool reason_cut;
	/* By slurmctld's clock: when it answered, when the reason was set, and when ResumeAfter runs out, or 0. */
	int64_t date, reason_date, resume_date;
	int64_t reserved_mb, memory_mb, cores;
	char reason[SF_REASON_BYTES];
};

struct sf_slurm_job {
	uint32_t id;
	uint32_t het_id; /* of the heterogeneous job that it is a component of, or 0 */
	/* It has or had this node. While a job completes, slurmctld lists only the nodes that it still waits for. */
	bool listed;
	bool active; /* running or suspended */
	bool completing, node_failed;
	int64_t end_date;
	int64_t ended_ago; /* seconds, by slurmctld's clock; 0 if it has not ended, or was requeued */
};

struct sf_slurm_jobs {
	size_t n;
	struct sf_slurm_job at[8192];
};

struct sf_slurm_owner {
	uid_t uid;
	uint32_t node_count, cpus; /* on all its nodes together */
	int64_t start_date;
	char partition[SF_PATH], account[SF_PATH], qos[SF_PATH];
};

enum sf_slurm_change { SF_SLURM_DRAIN, SF_SLURM_DOWN, SF_SLURM_REASON, SF_SLURM_RESUME };

struct sf_slurm_update {
	enum sf_slurm_change change;
	const char *reason;
	int64_t resume_after; /* seconds, with SF_SLURM_DRAIN; or 0 */
};

/* The release that we were built for, such as "24.11.5". These sort as text, as far as the series. */
const char *sf_slurm_version(void);
/* Whether slurmctld takes DRAIN off a node whose reboot has outlasted ResumeTimeout, as it does before 23.11. */
bool sf_slurm_timeout_undrains(void);
/* Whether slurm.conf has SuspendExcStates, as it does from 23.02. */
bool sf_slurm_can_exclude_states(void);

int sf_slurm_site(const struct sf_slurm *slurm, struct sf_slurm_site *site, struct sf_err *err);
int sf_slurm_node(const struct sf_slurm *slurm, struct sf_slurm_node *node, struct sf_err *err);
int sf_slurm_change(const struct sf_slurm *slurm, const struct sf_slurm_update *update, struct sf_err *err);
/* Runs "scontrol reboot", since libslurm has no call for it. The node keeps its DRAIN and its reason. */
int sf_slurm_reboot(const struct sf_slurm *slurm, struct sf_err *err);
/* Finds an scontrol that only root can change. Can block. */
int sf_slurm_find_scontrol(char path[SF_PATH], struct sf_err *err);
/* A job that the controller has forgotten is not listed, active or completing. */
int sf_slurm_job(const struct sf_slurm *slurm, uint32_t id, struct sf_slurm_job *job, struct sf_err *err);
int sf_slurm_owner(const struct sf_slurm *slurm, uint32_t id, struct sf_slurm_owner *owner, struct sf_err *err);
/*
 * The jobs that are active or completing on this node, and the components of all heterogeneous jobs that have started.
 * Loads the whole job table, which is costly for the controller.
 */
int sf_slurm_jobs(const struct sf_slurm *slurm, struct sf_slurm_jobs *jobs, struct sf_err *err);
/* Sends text to the job's srun or salloc, or else to its batch output. */
int sf_slurm_tell(const struct sf_slurm *slurm, uint32_t id, const char *text, struct sf_err *err);

/* The task interval in a JobAcctGatherFrequency value. */
int64_t sf_slurm_poll_interval(const char *frequency);

/* With srun --wait-for-children, a step rightly goes on until its tasks' children have ended too. */
bool sf_slurm_step_can_outlast_tasks(void);

#endif
