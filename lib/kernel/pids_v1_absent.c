/* Takes the place of pids_v1.c in a build without libcgroup. */
#include "lib/kernel/pids_v1.h"

bool sf_pids_supports_v1(void)
{
	return false;
}

int sf_pids_v1_create(struct sf_job *job, uint32_t step, struct sf_err *err)
{
	return sf_pids_v1_attach(job, step, NULL, err);
}

int sf_pids_v1_attach(const struct sf_job *job, uint32_t step, const struct sf_pids *tids, struct sf_err *err)
{
	(void)job;
	(void)step;
	(void)tids;
	return sf_fail(err, "this node uses cgroup v1, and stepfence was built --without-libcgroup");
}

void sf_pids_v1_remove(const struct sf_job *job, uint32_t step)
{
	(void)job;
	(void)step;
}

void sf_pids_v1_remove_job(const struct sf_job *job)
{
	(void)job;
}
