/*
 * Questions about the whole cluster, and hostlists. The answers can be large, so these do not make their own child.
 * Call them in a child with a deadline, after sf_slurm_start. The child's end frees what libslurm has allocated.
 */
#ifndef SF_SLURM_CLUSTER_H
#define SF_SLURM_CLUSTER_H

#include "lib/base/file.h"
#include "lib/config/config.h"

/* Reads slurm.conf, and sends stderr to /dev/null. libslurm exits if it cannot start. */
int sf_slurm_start(const struct sf_config *config, struct sf_err *err);
/* Only loads libslurm, as sf_slurm_start does first. */
int sf_slurm_load(struct sf_err *err);

/* A node as it is now, or as it was for a stretch of time. The texts last until the child ends. */
struct sf_slurm_record {
	const char *node, *reason; /* the reason is empty for a node in service */
	const char *comment;       /* empty in slurmdbd's records */
	bool down, rebooting;
	bool reboot_issued;
	bool invalid_after_reboot;  /* slurmctld has refused its registration, and has set the reason itself */
	bool unreachable;           /* slurmctld has found it not responding */
	bool absent;                /* powered down, or only planned */
	int64_t began, ended;       /* dates; ended is 0 while it lasts */
	int64_t reason_set, booted; /* of a node as it is now; else 0 */
};

typedef void sf_slurm_visitor(const struct sf_slurm_record *record, void *data);

/* One call to slurmctld. began is when the reason was set. */
int sf_slurm_visit_nodes(sf_slurm_visitor *visit, void *data, struct sf_err *err);

/* slurmdbd has a record of a node only for the time in which it was down, or was drained and had no job left. */
int sf_slurm_visit_past(int64_t since, sf_slurm_visitor *visit, void *data, struct sf_err *err);

/*
 * Gives each text that holds that word and that root has written into a job's SystemComment since that date. This reads
 * slurmdbd's log of transactions, which costs far less than reading all jobs, and does not say which job it was.
 */
int sf_slurm_visit_system_comments(int64_t since, const char *word, void (*visit)(const char *text, void *data),
				   void *data, struct sf_err *err);

/* Whether slurm.conf names a slurmdbd. */
bool sf_slurm_has_database(void);
/* A slurmdbd that does not answer a new connection within that time then counts as unreachable. */
void sf_slurm_limit_wait_for_database(double seconds);
/* Fails if there is none, or it cannot be reached. */
int sf_slurm_reach_database(struct sf_err *err);

/* Appends the names in a list such as gpu[001-200]. Returns false if it is not one. */
bool sf_hostlist_expand(const char *list, struct sf_names *names);
/* Appends the list of those names. */
void sf_hostlist_compress(const struct sf_names *names, struct sf_buf *list);

#endif
