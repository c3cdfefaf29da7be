#include "unkillable/node_name.h"

#include "lib/base/child.h"
#include "lib/jobs/job.h"
#include "lib/slurm/slurmd.h"
#include "lib/slurm/stepd.h"

#define SOCKET_SECONDS 2

struct question {
	pid_t stepd;
	struct sf_stepd_identity identity;
};

static int identify(void *data, struct sf_err *err)
{
	struct question *question = data;

	return sf_stepd_identify(question->stepd, &question->identity) ? 0 : sf_fail(err, "no socket names the step");
}

/* In a child, because the kernel may run modprobe. */
static bool from_socket(uint32_t job, uint32_t step, pid_t stepd, char node[SF_NAME])
{
	struct question question = { .stepd = stepd };

	return sf_child_run(SF_POOL_PROC, SOCKET_SECONDS, identify, &question, sizeof(question), NULL) == 0 &&
	       question.identity.job == job && question.identity.step == step &&
	       sf_format(node, SF_NAME, "%s", question.identity.node);
}

static bool from_register(uint32_t id, uint32_t step_id, pid_t stepd, char node[SF_NAME])
{
	SF_FREE struct sf_names entries = { 0 };

	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };
		bool readable = sf_job_entry_id(entry->text) == id && sf_job_read(entry->text, &job, NULL) == 0;
		const struct sf_step *step = readable ? sf_job_step(&job, step_id) : NULL;

		if (step && step->stepd == stepd)
			return sf_format(node, SF_NAME, "%s", job.node);
	}
	return false;
}

/* Where a host runs several slurmds, its name is that of only one of them. */
static bool from_host_name(char node[SF_NAME])
{
	SF_FREE struct sf_pids slurmds = { 0 };

	sf_proc_named("slurmd", &slurmds);
	if (slurmds.n > 1 || gethostname(node, SF_NAME) < 0)
		return false;
	*strchrnul(node, '.') = '\0';
	return true;
}

int sf_node_name(uint32_t job, uint32_t step, pid_t stepd, char node[SF_NAME], struct sf_err *err)
{
	if (from_register(job, step, stepd, node) || from_socket(job, step, stepd, node) || from_host_name(node))
		return 0;
	return sf_fail(err,
		       "this host runs several slurmds, and neither the plugin nor slurmstepd's socket names the node");
}
