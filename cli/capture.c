/* stepfence capture */
#include "cli/cli.h"

#include "lib/config/deadline.h"
#include "lib/evidence/collect.h"
#include "lib/slurm/stepd.h"

#include <sys/stat.h>

#define DEFAULT_SECONDS 15

static bool find_registered(uint32_t id, struct sf_job *job)
{
	SF_FREE struct sf_names entries = { 0 };

	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		if (sf_job_entry_id(entry->text) == id && sf_job_read(entry->text, job, NULL) == 0 &&
		    job->place.version)
			return true;
		sf_job_free(job);
	}
	return false;
}

/* Without the plugin: by the name of its cgroup, or from 26.05 by its slurmstepd. */
static bool find_unregistered(uint32_t id, struct sf_place *place)
{
	SF_FREE struct sf_paths dirs = { 0 };
	char name[32];
	struct sf_stepd_identity identity;
	struct stat about;

	if (sf_cgroup_top(place))
		sf_dir_tree(place->job, &dirs);
	SF_SET(name, "/job_%u", id);
	SF_EACH(dir, dirs) {
		const char *last = strrchr(dir->text, '/');
		SF_FREE struct sf_pids stepds = { 0 };

		SF_SET(place->job, "%s", dir->text);
		/* Users can name the cgroups that are delegated to them. */
		if (!strstr(dir->text, "slurm") || stat(dir->text, &about) < 0 || about.st_uid != 0)
			continue;
		if (strcmp(last, name) == 0)
			return true;
		sf_cgroup_stepds(place, &stepds);
		if (stepds.n && sf_stepd_identify(stepds.at[0], &identity) && identity.job == id)
			return true;
	}
	return false;
}

static int choose_cgroup(const char *top, struct sf_sample *sample)
{
	SF_FREE struct sf_paths dirs = { 0 };

	if (!sf_file_exists(top, "cgroup.procs"))
		return sf_call_fail("%s is not a cgroup: it has no cgroup.procs", top);
	sf_dir_tree(top, &dirs);
	SF_EACH(dir, dirs)
		sf_sample_cgroup(sample, dir->text, SF_ROLE_SUBJECT);
	return SF_EXIT_OK;
}

static int choose(const char *cgroup, int64_t job_id, int64_t pid, struct sf_job *job, struct sf_sample *sample)
{
	if (cgroup)
		return choose_cgroup(cgroup, sample);
	if (job_id) {
		if (!find_registered((uint32_t)job_id, job) && !find_unregistered((uint32_t)job_id, &job->place))
			return sf_call_fail("job %lld has no cgroup on this node", (long long)job_id);
		sf_sample_job(sample, &job->place);
	} else if (pid) {
		if (!sf_proc_alive((pid_t)pid))
			return sf_call_fail("there is no process %lld", (long long)pid);
		sf_sample_family(sample, (pid_t)pid, SF_ROLE_SUBJECT);
	} else {
		sf_sample_blocked(sample, SF_ROLE_SUBJECT);
	}
	return SF_EXIT_OK;
}

static int run(const struct sf_call *call)
{
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };
	SF_AUTO(sf_evidence_free) struct sf_evidence evidence = { 0 };
	struct sf_config config = { 0 };
	const char *cgroup = sf_call_option(call, "cgroup");
	int64_t job_id = 0, pid = 0, samples = 1, gap = (int64_t)SF_SAMPLE_GAP, seconds = DEFAULT_SECONDS;

	if (!sf_call_number(call, "job", 1, UINT32_MAX, &job_id) || !sf_call_number(call, "pid", 1, INT32_MAX, &pid) ||
	    !sf_call_number(call, "samples", 1, 2, &samples) || !sf_call_number(call, "interval", 1, 3600, &gap) ||
	    !sf_call_number(call, "timeout", 1, 3600, &seconds))
		return SF_EXIT_USAGE;

	int selectors = (cgroup != NULL) + (job_id != 0) + (pid != 0);

	if (selectors > 1)
		return sf_call_misuse(call, "give only one of --job, --cgroup and --pid");

	SF_AUTO(sf_sample_free) struct sf_sample sample = { .deadline = sf_now() + (double)seconds };
	int status = choose(cgroup, job_id, pid, &job, &sample);

	if (status != SF_EXIT_OK)
		return status;
	sf_config_load_with_deadline(&config, false);
	sf_collect(&evidence, &sample,
		   &(struct sf_collection){ job.id ? &job : NULL, samples > 1 ? (double)gap : 0, selectors,
					    config.read_kernel });
	if (!call->json && sf_call_option(call, "raw"))
		sf_sample_print(&sample, stdout);
	else
		sf_print_evidence(call, &evidence);
	return SF_EXIT_OK;
}

const struct sf_command sf_command_capture = {
	.name = "capture",
	.operands = "",
	.summary =
		"Take evidence now, and change nothing.\n"
		"Without --job, --cgroup or --pid, reads the node's blocked tasks.\nSlurm need not be running. Only root can read the stacks.",
	.run = run,
	.options = { { "job", "ID", "a Slurm job on this node" },
		     { "cgroup", "DIR", "a cgroup and those below it" },
		     { "pid", "PID", "a process and its descendants" },
		     { "samples", "N", "take 1 sample (default), or 2 to tell slow from stuck" },
		     { "interval", "SECONDS", "time between samples (default 2)" },
		     { "timeout", "SECONDS", "time limit to read threads (default 15)" },
		     { "stacks", NULL, "show every group's whole stack" },
		     { "raw", NULL, "print each thread's wchan and stack, and nothing else" } },
};
