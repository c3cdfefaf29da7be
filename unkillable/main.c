/*
 * Slurm's UnkillableStepProgram. slurmstepd runs it with no arguments, inside the job's cgroup, and with the
 * job's output as descriptor 2. So it prints nothing there, and says everything through syslog.
 */
#include "lib/base/log.h"
#include "lib/config/deadline.h"
#include "lib/incident/driver.h"
#include "lib/kernel/detach.h"
#include "lib/kernel/procfs.h"
#include "lib/slurm/slurmd.h"
#include "unkillable/confined.h"
#include "unkillable/node_name.h"
#include "unkillable/rehearse.h"

/* We promise 20, and on a sick node starting and ending take time too. */
#define SECONDS 17

static const char help[] = "usage: stepfence-unkillable\n\n"
			   "Slurm runs this when a step will not end. Name it in slurm.conf:\n"
			   "    UnkillableStepProgram=" SF_SBINDIR "/stepfence-unkillable\n"
			   "Slurm gives it no arguments. To test it, use 'stepfence selftest'.\n"
			   "To take evidence by hand, use 'stepfence capture'.\n";

static bool read_id(const char *variable, int64_t *id)
{
	const char *text = getenv(variable);

	return text && sf_parse_count(text, UINT32_MAX, id);
}

/* A site's own script may stand between slurmstepd and us. */
static pid_t find_stepd(void)
{
	struct sf_task task = { .parent = getppid() };

	for (int level = 0; level < 4; level++)
		if (sf_task_status(task.parent, &task) && sf_task_is_daemon(&task, "slurmstepd"))
			return task.pid;
	return 0;
}

static int rehearse(struct sf_stuck_step *step, double deadline)
{
	struct sf_err said = { "it must run as root, in a job step" };
	bool done = geteuid() == 0 && read_id("SLURM_JOB_ID", &step->job) && read_id("SLURM_STEP_ID", &step->id) &&
		    (step->process = find_stepd()) && sf_rehearse(step, deadline, &said) == 0;

	puts(said.text);
	return !done;
}

int main(int argc, char **argv)
{
	double deadline = sf_now() + SECONDS;
	struct sf_stuck_step step = { .trigger = SF_TRIGGER_HOOK, .found = sf_date(), .found_at = sf_now() };
	struct sf_config config = { 0 };
	struct sf_err err;

	if (argc == 2 && strcmp(argv[1], "--help") == 0)
		return fputs(help, stdout) < 0;
	if (argc == 2 && strcmp(argv[1], "--version") == 0)
		return puts("stepfence " PACKAGE_VERSION) < 0;
	if (argc == 2 && strcmp(argv[1], "--rehearse") == 0)
		return rehearse(&step, deadline);
	/* A job's shell has the ids too, and may not fence its node by a slip. */
	if (argc > 1 || geteuid() != 0 || getenv("SLURM_JOB_NAME") || !read_id("SLURM_JOB_ID", &step.job) ||
	    !read_id("SLURM_STEP_ID", &step.id)) {
		fputs(help, stderr);
		return 2;
	}

	uint32_t job = (uint32_t)step.job;
	pid_t stepd = find_stepd();

	if (sf_is_confined()) {
		sf_detach();
		sf_slurmd_join_mounts();
		if (sf_hand_over(&step, deadline, &err) < 0)
			sf_log(LOG_ERR,
			       "job %u will not end, and the hook can do nothing from inside its namespaces: %s", job,
			       err.text);
		return 0;
	}
	if (!stepd) {
		fputs(help, stderr);
		return 2;
	}
	sf_detach();
	sf_slurmd_join_mounts();
	step.process = stepd;
	if (sf_cgroup_locate(stepd, &step.place, &err) < 0)
		sf_log(LOG_WARNING, "job %u: %s", job, err.text);
	if (sf_node_name(job, (uint32_t)step.id, stepd, step.node, &err) < 0) {
		sf_log(LOG_ERR, "job %u will not end, and the hook leaves it to Slurm: %s", job, err.text);
		return 0;
	}
	/* For NodeName=, where no plugin has said which node this is. */
	sf_publish("node", step.node, NULL);
	sf_config_load_with_deadline(&config, true);
	sf_drive_from_hook(&step, &config, deadline);
	return 0;
}
