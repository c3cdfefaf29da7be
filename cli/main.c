#include "cli/cli.h"

int main(int argc, char **argv)
{
	static const struct sf_command *const commands[] = {
		&sf_command_why,
		&sf_command_status,
		&sf_command_cluster,
		&sf_command_report,
		&sf_command_capture,
		&sf_command_explain,
		&sf_command_summary,
		&sf_command_advise,
		&sf_command_doctor,
		&sf_command_selftest,
		&sf_command_config,
		&sf_command_watch,
		NULL,
	};

	return sf_command_main(commands,
			       "Keeps one job from taking down a Slurm node, and says why when a job will not die.",
			       argc, argv);
}
