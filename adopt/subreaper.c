/*
 * Runs a program, meant to be sshd, as a child subreaper. Each ssh logout can make slurmstepd adopt
 * again every process of the extern step whose parent is 1, with a new thread for each. With sshd as a
 * subreaper, what a session leaves behind has sshd for its parent, and stays in the job all the same.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 2 || argv[1][0] == '-') {
		int asked = argc == 2 && strcmp(argv[1], "--help") == 0;

		fputs("usage: stepfence-subreaper PROGRAM [ARGUMENT]...\n\n"
		      "Runs PROGRAM, usually sshd, so that its orphaned descendants become its children.\n"
		      "Where SELinux enforces, label this program sshd_exec_t first, or every login can fail. See stepfence-subreaper(8).\n",
		      asked ? stdout : stderr);
		return asked ? 0 : 2;
	}
	/* A node without sshd is worse than one without the cure. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
		fprintf(stderr, "stepfence-subreaper: cannot become a subreaper: %s\n", strerror(errno));
	execvp(argv[1], argv + 1);
	fprintf(stderr, "stepfence-subreaper: cannot run %s: %s\n", argv[1], strerror(errno));
	return 1;
}
