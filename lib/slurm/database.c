/* A child's one connection to slurmdbd. */
#include "lib/slurm/cluster.h"
#include "lib/slurm/libslurm.h"

#include <errno.h>
#include <slurm/slurmdb.h>

static void *connection;
static int failure;
static double patience;

bool sf_slurm_has_database(void)
{
	return strstr(or_empty(LIBSLURM(slurm_conf).accounting_storage_type), "slurmdbd");
}

void sf_slurm_limit_wait_for_database(double seconds)
{
	patience = seconds;
}

static int try_connection(void *data, struct sf_err *err)
{
	(void)data, (void)err;
	LIBSLURM(slurmdb_connection_get)(NULL);
	return 0;
}

int sf_slurm_reach_database(struct sf_err *err)
{
	if (!sf_slurm_has_database())
		return sf_fail(err, "this cluster has no slurmdbd, so its past is not known");
	/* libslurm waits for a quarter of an hour for a slurmdbd that hangs. */
	if (!connection && !failure && patience > 0 &&
	    sf_child_run(SF_POOL_COMMENTS, patience, try_connection, NULL, 0, NULL) < 0)
		failure = ETIMEDOUT;
	if (!connection && !failure) {
		errno = 0;
		connection = LIBSLURM(slurmdb_connection_get)(NULL);
		failure = errno;
	}
	errno = failure;
	return failure || !connection ? sf_libslurm_refused("reach slurmdbd", err) : 0;
}

void *sf_libslurm_database(void)
{
	return connection;
}

struct xlist *sf_libslurm_list_of(const void *item)
{
	struct xlist *list = LIBSLURM(slurm_list_create)(NULL);

	LIBSLURM(slurm_list_append)(list, (void *)item);
	return list;
}

struct xlist *sf_libslurm_past_jobs(uint32_t id, int64_t task)
{
	slurm_selected_step_t step = { .array_task_id = task < 0 ? NO_VAL : (uint32_t)task,
				       .het_job_offset = NO_VAL,
				       .step_id = { .job_id = id, .step_het_comp = NO_VAL, .step_id = NO_VAL } };
	slurmdb_job_cond_t wanted = { .cluster_list = sf_libslurm_list_of(LIBSLURM(slurm_conf).cluster_name),
				      .db_flags = SLURMDB_JOB_FLAG_NOTSET,
				      .flags = SF_EVERY_RUN | JOBCOND_FLAG_NO_DEFAULT_USAGE,
				      .step_list = sf_libslurm_list_of(&step) };

	return sf_slurm_reach_database(NULL) < 0 ? NULL : LIBSLURM(slurmdb_jobs_get)(connection, &wanted);
}
