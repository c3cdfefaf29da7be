/* stepfence-unwind. The watcher starts it as root, with a socket as its input. It becomes the job's owner before it
 * reads a stack. */
#include "watch/unwind/unwind.h"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define CPU_SECONDS 20
#define DATA_BYTES (1UL << 30)

static bool limit(int resource, rlim_t most)
{
	return setrlimit(resource, &(struct rlimit){ most, most }) == 0;
}

/* The owner cannot trace a process that has root's saved uid, nor later one that is not dumpable. */
static bool become_owner(const struct sf_unwind_setup *setup)
{
	const gid_t group = setup->groups.own;

	sf_file_set("/proc/self", "oom_score_adj", "1000", NULL);
	if (geteuid() == 0 && (setgroups(setup->groups.n, setup->groups.others) < 0 ||
			       setresgid(group, group, group) < 0 || setresuid(setup->uid, setup->uid, 0) < 0))
		return false;
	return prctl(PR_SET_DUMPABLE, 0) == 0 && setresuid(setup->uid, setup->uid, setup->uid) == 0 &&
	       prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && limit(RLIMIT_CORE, 0) && limit(RLIMIT_FSIZE, 0) &&
	       limit(RLIMIT_CPU, CPU_SECONDS) && limit(RLIMIT_DATA, DATA_BYTES);
}

int main(void)
{
	static struct sf_unwind_setup setup;
	static struct sf_user_stack stack;
	static struct sf_unwound frames;

	if (recv(STDIN_FILENO, &setup, sizeof(setup), 0) != sizeof(setup)) {
		fprintf(stderr, "stepfence-unwind: only stepfence's watcher runs this program\n");
		return 2;
	}
	if (!become_owner(&setup))
		return 1;
	while (recv(STDIN_FILENO, &stack, sizeof(stack), 0) > 0) {
		sf_unwind_stack(&setup, &stack, &frames);
		frames.news = SF_UNWIND_DONE;
		send(STDIN_FILENO, &frames, offsetof(struct sf_unwound, at) + frames.n * sizeof(*frames.at),
		     MSG_NOSIGNAL);
	}
	_exit(0);
}
