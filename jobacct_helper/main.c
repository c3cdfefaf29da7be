#include "jobacct_helper/jobacct.h"

int main(int argc, char **argv)
{
	static const struct sf_command *const commands[] = {
		&sf_jobacct_sweep, &sf_jobacct_live, &sf_jobacct_show, &sf_jobacct_compare, &sf_jobacct_probe, NULL,
	};

	return sf_command_main(commands, "Measures what Slurm's accounting costs as a job's process count grows.", argc,
			       argv);
}
