/* What is known about a hang: one result, whether it came from live threads, from saved text or from an incident. */
#ifndef SF_EVIDENCE_H
#define SF_EVIDENCE_H

#include "lib/evidence/blocked_places.h"
#include "lib/evidence/progress.h"
#include "lib/jobs/job.h"

#define SF_SAMPLE_GAP 2.0

enum sf_held_by { SF_HELD_BY_TASKS, SF_HELD_BY_SLURMSTEPD, SF_HELD_BY_EPILOG };

/* A figure that is not known is -1. */
struct sf_evidence_job {
	bool known;
	int64_t cpus, pids_peak, oom_kills;
	char shape[SF_NAME];
};

struct sf_evidence_node {
	bool known;
	double load;
	int64_t cpu_pressure, io_pressure, memory_pressure, memory_available_mb, oom_kills;
};

struct sf_evidence_progress {
	bool known; /* there was a second sample */
	enum sf_progress result;
	char sign[48]; /* what moved */
	double seconds;
	int64_t unwritten;   /* bytes of the job's that wait to be written */
	double unwritten_at; /* since when that figure has not fallen */
};

struct sf_evidence {
	bool taken; /* if not, all the rest is zero */
	struct sf_diagnosis diagnosis;
	enum sf_held_by held_by;
	bool stopped;               /* slurmstepd is */
	char wchan[SF_NAME];        /* where the leading group waits */
	int64_t waiting, elsewhere; /* how many threads do so, in and outside the job */
	int64_t threads, processes; /* processes is -1 for saved text */
	struct sf_group_list groups;
	int64_t ungrouped;
	struct sf_where where;
	struct sf_blocked_places blocked_places; /* the first is the one that the verdict is about */
	struct sf_line advice;                   /* from a log line, in place of the cause's own; or empty */
	int64_t xid;                             /* the gravest that the GPU has reported, or 0 */
	int64_t requeued_job;                    /* the job's id, if Slurm has requeued it; or 0 */
	struct {
		int64_t pid; /* or 0 */
		char name[SF_COMM];
	} tracer;
	struct sf_evidence_progress progress;
	struct sf_evidence_job job;
	struct sf_evidence_node node;
	struct sf_lines kernel_log, notes, missing;
};

void sf_evidence_free(struct sf_evidence *evidence);
/* "other" until evidence is taken. */
const struct sf_cause *sf_evidence_cause(const struct sf_evidence *evidence);

/*
 * Takes over the ranked groups, and names the cause. sample is NULL for saved stacks. With slurmstepd's threads among
 * the groups, the daemon is to blame if it is stopped, or if no user thread is held. Returns the role that is to blame.
 */
enum sf_role sf_evidence_diagnose(struct sf_evidence *evidence, const struct sf_sample *sample,
				  struct sf_groups *groups);

/* Whether it lacks the mount or device of the leading killed threads, perhaps only because they were running. */
bool sf_evidence_missed_the_wait(const struct sf_evidence *evidence);

/* Adds a clue's note and advice. */
void sf_evidence_add_clue(struct sf_evidence *evidence, const struct sf_clue *clue);

/* The first group of that hang that waits for a lock with a known holder, or NULL. */
const struct sf_group *sf_evidence_lock_waiter(const struct sf_evidence *evidence, size_t blocked);
/* All empty if it is not known. */
const struct sf_server *sf_evidence_server(const struct sf_evidence *evidence);

/* Of the file servers that the threads wait for, the answer that speaks most against a reboot. With none, the node is
 * at fault. */
enum sf_server_answer sf_evidence_servers(const struct sf_evidence *evidence);
/* Removes the names that users choose: those of files, of processes, and of mounts that root has not made. */
void sf_evidence_remove_private(struct sf_evidence *evidence);

/* Adds the job's size, its peak and its shape. */
void sf_evidence_add_job(struct sf_evidence *evidence, const struct sf_job *job, const struct sf_sample *sample);

/* Takes a second sample of the same processes, gap seconds after taken, and adds the progress between the two. */
enum sf_progress sf_evidence_compare(struct sf_evidence *evidence, const struct sf_sample *first, enum sf_role role,
				     const char *memory_dir, double taken, double gap);

#endif
