#include "cli/why/srun.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static bool become_owner(const struct sf_job_part *job)
{
	const struct passwd *user = getuid() == job->uid ? NULL : getpwuid(job->uid);

	return getuid() == job->uid || ((user ? initgroups(user->pw_name, job->gid) : setgroups(0, NULL)) == 0 &&
					setgid(job->gid) == 0 && setuid(job->uid) == 0);
}

static void keep_only(int output, int errors)
{
	SF_FREE struct sf_pids fds = { 0 };

	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(errors, STDERR_FILENO);
	sf_dir_numbers("/proc/self/fd", &fds);
	SF_EACH(fd, fds)
		if (*fd > STDERR_FILENO)
			close(*fd);
}

static void become_srun(const struct sf_srun *srun, const struct sf_job_part *job, const struct sf_names *nodes)
{
	static const char carrier[] = SF_BINDIR "/stepfence";
	SF_FREE struct sf_buf list = { 0 };
	char id[16], leader[16], group[32], count[16];

	SF_SET(id, "%u", job->id);
	/* srun reaches a component of a heterogeneous job only through the first. */
	SF_SET(leader, "%u", job->het_id ? job->het_id : job->id);
	SF_SET(group, "--het-group=%u", job->het_offset);
	SF_SET(count, "%zu", nodes->n);
	sf_hostlist_compress(nodes, &list);

	/* The step asks for as little as it can, and touches neither the job's folder nor its MPI. */
	const char *const arguments[] = {
		srun->program,
		"--jobid",
		leader,
		job->het_id ? group : "--overlap",
		"--nodelist",
		sf_buf_text(&list),
		"--nodes",
		count,
		"--ntasks",
		count,
		"--ntasks-per-node=1",
		"--cpus-per-task=1",
		"--overlap",
		"--gres=none",
		"--cpu-bind=none",
		"--mpi=none",
		"--chdir=/",
		"--export=NONE",
		"--propagate=NONE",
		"--input=none",
		"--kill-on-bad-exit=0",
		"--wait=0",
		"--immediate=15",
		"--job-name=stepfence-why",
		srun->no_tree ? srun->no_tree : "--overlap",
		carrier,
		"why",
		"--carry",
		id,
		NULL,
	};
	const char *const environment[] = { "PATH=/usr/bin:/bin", srun->setting[0] ? srun->setting : NULL, NULL };

	if (setsid() >= 0 && chdir("/") == 0 && become_owner(job) && prctl(PR_SET_PDEATHSIG, SIGTERM) == 0)
		execve(srun->program, (char *const *)arguments, (char *const *)environment);
	dprintf(STDERR_FILENO, "cannot run %s as uid %u: %m\n", srun->program, job->uid);
}

int sf_carrying_step_start(const struct sf_srun *srun, const struct sf_job_part *job, const struct sf_names *nodes,
			   struct sf_carrying_step *step, struct sf_err *err)
{
	int output[2], errors[2];

	if (pipe2(output, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0 || (step->pid = fork()) < 0)
		return sf_fail(err, "cannot start srun: %m");
	if (step->pid == 0) {
		keep_only(output[1], errors[1]);
		become_srun(srun, job, nodes);
		_exit(127);
	}
	close(output[1]);
	close(errors[1]);
	step->output = output[0];
	step->errors = errors[0];
	return 0;
}

void sf_carrying_step_end(const struct sf_carrying_step *step, double deadline)
{
	while (waitpid(step->pid, NULL, WNOHANG) == 0) {
		if (sf_now() > deadline && kill(step->pid, SIGTERM) == 0)
			return;
		sf_sleep(0.005);
	}
}
