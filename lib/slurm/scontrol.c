/* The one request for which libslurm has no public call. */
#include "lib/slurm/libslurm.h"

#include "lib/base/child.h"
#include "lib/base/trust.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* slurmd gives the hook no PATH. */
int sf_slurm_find_scontrol(char path[SF_PATH], struct sf_err *err)
{
	return sf_libslurm_find_program("scontrol", path, err) < 0 ? -1 : sf_path_trusted(path, err);
}

static void become_scontrol(const struct sf_slurm *slurm, const char *path, int output)
{
	char setting[SF_PATH + 16];

	/* Once we have given up on the request, it must not be sent. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sf_libslurm_conf_setting(slurm->config, setting, sizeof(setting));
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	execve(path, (char *const[]){ (char *)path, (char *)"reboot", (char *)slurm->node, NULL },
	       (char *const[]){ *setting ? setting : NULL, NULL });
	_exit(127);
}

static int reboot_node(void *data, struct sf_err *err)
{
	const struct sf_slurm *slurm = data;
	SF_FREE struct sf_buf said = { 0 };
	char path[SF_PATH];
	int ends[2], status = 0;

	/* scontrol would read these as its own words, and then reboot every node. */
	if (!strcasecmp(slurm->node, "all") || !strcasecmp(slurm->node, "asap") || !strcasecmp(slurm->node, "force"))
		return sf_fail(err, "scontrol would not take \"%s\" as the name of a node", slurm->node);
	if (sf_slurm_find_scontrol(path, err) < 0)
		return -1;

	pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();

	if (pid == 0)
		become_scontrol(slurm, path, ends[1]);
	if (pid < 0)
		return sf_fail(err, "cannot run %s: %m", path);
	close(ends[1]);
	while (sf_buf_read(&said, ends[0]) > 0)
		;
	if (waitpid(pid, &status, 0) == pid && status == 0)
		return 0;
	return sf_fail(err, "'scontrol reboot' has failed: %.*s", (int)strcspn(sf_buf_text(&said), "\n"),
		       sf_buf_text(&said));
}

int sf_slurm_reboot(const struct sf_slurm *slurm, struct sf_err *err)
{
	return sf_libslurm_run(slurm, reboot_node, (void *)slurm, 0, err);
}
