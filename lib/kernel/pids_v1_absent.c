/* Takes the place of pids_v1.c in a build without libcgroup. */
#include "lib/kernel/pids_v1.h"

bool sf_pids_supports_v1(void)
{
	return false;
}

int sf_pids_v1_create(const char *name, uint32_t step, char dir[SF_PATH], struct sf_err *err)
{
	dir[0] = '\0';
	return sf_pids_v1_attach(name, step, NULL, err);
}

int sf_pids_v1_attach(const char *name, uint32_t step, const struct sf_pids *tids, struct sf_err *err)
{
	(void)name;
	(void)step;
	(void)tids;
	return sf_fail(err, "this node uses cgroup v1, and stepfence was built --without-libcgroup");
}

void sf_pids_v1_remove(const char *name, const char *step)
{
	(void)name;
	(void)step;
}
