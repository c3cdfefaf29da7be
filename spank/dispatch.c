/* The hooks that Slurm calls. Each reports success whatever happened: a failure here would drain the node. */
#include "spank/plugin.h"

#include "lib/base/log.h"

SPANK_PLUGIN(stepfence, 1)

/* Once tasks exist, slurm_error also writes to the user's output, which is not the place and may hang. */
static bool tasks_exist;

static void log_to_slurmd(int priority, const char *line)
{
	if (priority > LOG_ERR) {
		slurm_info("stepfence: %s", line);
	} else if (tasks_exist) {
		slurm_info("stepfence: error: %s", line);
		sf_log_to_syslog(priority, line);
	} else {
		slurm_error("stepfence: %s", line);
	}
}

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
	sf_log_use(log_to_slurmd);
	if (spank_context() == S_CTX_SLURMD)
		sf_slurmd_start(argc, argv);
	else if (spank_context() != S_CTX_JOB_SCRIPT)
		sf_option_register(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
	if (spank_context() == S_CTX_REMOTE)
		sf_step_start(spank, argc, argv);
	tasks_exist = true;
	return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
	(void)argc;
	(void)argv;
	sf_step_task_starts(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_task_post_fork(spank_t spank, int argc, char **argv)
{
	(void)argc;
	(void)argv;
	sf_step_task_forked(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
	(void)argc;
	(void)argv;
	sf_step_task_ended(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
	(void)spank;
	(void)argc;
	(void)argv;
	if (spank_context() == S_CTX_REMOTE)
		sf_step_end();
	return ESPANK_SUCCESS;
}
