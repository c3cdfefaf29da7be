/* --max-pids. On the node its value is only a request: the cap is worked out from the site's settings. */
#include "spank/plugin.h"

#include "lib/base/log.h"
#include "lib/base/text.h"

static int64_t asked;

static int take(int unused, const char *value, int remote)
{
	(void)unused;
	if (value && sf_parse_count(value, SF_PIDS_LIMIT, &asked) && asked > 0)
		return 0;
	asked = 0;
	/* srun and sbatch have checked it, so a bad value on the node was forged. That must not fail the step. */
	if (remote) {
		sf_log(LOG_WARNING, "ignoring --max-pids=%.40s", value ? value : "");
		return 0;
	}
	sf_log(LOG_ERR, "--max-pids takes a whole number from 1 to %d, not \"%.40s\"", SF_PIDS_LIMIT,
	       value ? value : "");
	return -1;
}

void sf_option_register(spank_t spank)
{
	static struct spank_option option = {
		.name = "max-pids",
		.arginfo = "N",
		.usage = "Most processes and threads that the job may hold on a node, within the site's limit.",
		.has_arg = 1,
		.cb = take,
	};

	/* A job's environment carries its option, for its steps. A job that it submits must not inherit that. */
	if (spank_context() == S_CTX_ALLOCATOR) {
		unsetenv("_SLURM_SPANK_OPTION_stepfence_max_pids");
		unsetenv("SLURM_SPANK__SLURM_SPANK_OPTION_stepfence_max_pids");
	}
	if (spank_option_register(spank, &option) != ESPANK_SUCCESS)
		sf_log(LOG_WARNING, "cannot register --max-pids");
}

int64_t sf_option_asked(void)
{
	return asked;
}
