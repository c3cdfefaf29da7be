#include "unkillable/rehearse.h"

#include "lib/base/child.h"
#include "lib/base/trust.h"
#include "lib/config/deadline.h"
#include "lib/evidence/sample.h"
#include "lib/slurm/slurm.h"
#include "unkillable/node_name.h"

#define STAGE_SECONDS 4

static int64_t count_stacks(const struct sf_stuck_step *step)
{
	SF_AUTO(sf_sample_free) struct sf_sample sample = { .deadline = sf_now() + STAGE_SECONDS };
	SF_FREE struct sf_paths dirs = { 0 };
	int64_t stacks = 0;

	sf_dir_tree(sf_cgroup_step(&step->place, (uint32_t)step->id).text, &dirs);
	SF_EACH(dir, dirs)
		sf_sample_cgroup(&sample, dir->text, SF_ROLE_SUBJECT);
	sf_sample_read(&sample, false);
	SF_EACH(thread, sample.threads)
		stacks += thread->read == SF_STACK_READ;
	return stacks;
}

static int write_to_report_dir(void *data, struct sf_err *err)
{
	const char *dir = data;

	if (sf_dir_ensure(dir, 0700, err) < 0 || sf_file_replace(dir, ".selftest", "\n", 1, SF_FILE_PRIVATE, err) < 0)
		return -1;
	sf_file_remove(dir, ".selftest");
	return 0;
}

int sf_rehearse(struct sf_stuck_step *step, double deadline, struct sf_err *said)
{
	struct sf_config config = { 0 };
	struct sf_slurm_node node;

	/* A child that hung inside the step would keep the step from ending, and Slurm would drain the node. */
	if (sf_cgroup_leave(said) < 0 || sf_cgroup_locate((pid_t)step->process, &step->place, said) < 0 ||
	    sf_node_name((uint32_t)step->job, (uint32_t)step->id, (pid_t)step->process, step->node, said) < 0)
		return -1;
	sf_config_load_with_deadline(&config, false);

	int64_t stacks = count_stacks(step);

	if (!stacks)
		return sf_fail(said, "it can read no kernel stack of this step");
	if (sf_child_run(SF_POOL_STORE, STAGE_SECONDS, write_to_report_dir, config.report_dir, 0, said) < 0 ||
	    sf_slurm_node(&(struct sf_slurm){ &config, step->node, deadline }, &node, said) < 0)
		return -1;
	SF_SET(said->text, "it read %s of this step, wrote to %s, and read node %s from slurmctld",
	       sf_counted(stacks, "kernel stack").text, config.report_dir, step->node);
	return 0;
}
