/* Reading /proc and cgroups, from trees written here. */
#include "tests/unit/support.h"

#include "lib/kernel/cgroup.h"
#include "lib/kernel/host.h"
#include "lib/kernel/kernel_log.h"
#include "lib/kernel/load.h"
#include "lib/kernel/mounts.h"
#include "lib/kernel/procfs.h"
#include "lib/slurm/slurmd.h"
#include "lib/slurm/stepd.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define STAT "41 (a) R 1 (\x1b\n) D 7 41 41 0 -1 4194304 9 0 0 0 3 4 0 0 20 0 12 0 5150 1 1"

Test(procfs, a_name_ends_at_the_last_parenthesis)
{
	struct sf_task task;

	cr_assert(sf_task_parse_stat(STAT, &task));
	cr_assert_str_eq(task.name, "a) R 1 (??");
	cr_assert(task.state == 'D' && task.parent == 7 && task.threads == 12 && task.started == 5150);
	cr_assert_eq(task.cpu_ticks, 7);
}

Test(procfs, damaged_text_gives_a_plain_name_or_nothing)
{
	for (int round = 0; round < 3000; round++) {
		char stat[] = STAT, status[] = "Name:\tx\\ny\nState:\tS (sleeping)\nTgid:\t4\nPid:\t4\nSigPnd:\t100\n";
		struct sf_task task = { 0 };

		mangle(stat);
		mangle(status);
		if (round % 2 ? sf_task_parse_stat(stat, &task) : sf_task_parse_status(status, &task))
			for (const char *at = task.name; *at; at++)
				cr_assert(*at >= ' ' && *at <= '~');
	}
}

Test(procfs, a_pending_kill_is_seen)
{
	struct sf_task task;

	cr_assert(sf_task_parse_status("Name:\tx\nState:\tD\nVmRSS:\t8 kB\nShdPnd:\t0000000000004100\n", &task));
	cr_assert(task.dying);
	cr_assert(sf_task_parse_status("Name:\tx\nState:\tD\nVmRSS:\t8 kB\nShdPnd:\t0000000000004000\n", &task));
	cr_assert_not(task.dying);
}

Test(procfs, mountinfo_is_unescaped)
{
	const char *text = "36 35 0:44 / /my\\040home rw shared:1 master:2 - nfs4 nfs3:/export rw,hard\nbroken\n";
	struct sf_mount mount;

	cr_assert(sf_mount_next(&text, &mount));
	cr_assert_str_eq(mount.point, "/my home");
	cr_assert_str_eq(mount.source, "nfs3:/export");
	cr_assert(sf_mount_next(&text, &mount) && !mount.type[0]);
	cr_assert_not(sf_mount_next(&text, &mount));
}

Test(cgroup, finds_the_job_on_v2_v1_and_under_any_name, .init = scratch_begin, .fini = scratch_end)
{
	struct sf_place place;
	struct sf_err err;

	put("proc/self/mountinfo",
	    "1 0 0:1 /box /cg rw - cgroup2 none rw\n2 0 0:2 / /v1 rw - cgroup none rw,freezer\n");
	put("proc/5/cgroup", "0::/box/system.slice/slurmstepd.scope/s8G5M22WGXB100/step_0/slurm\n");
	cr_assert_eq(sf_cgroup_locate(5, &place, &err), 0);
	cr_assert_str_eq(place.job, "/cg/system.slice/slurmstepd.scope/s8G5M22WGXB100");
	cr_assert(sf_cgroup_is_daemons(&place, "/cg/system.slice/slurmstepd.scope/s8G5M22WGXB100/step_0/slurm"));
	cr_assert_not(
		sf_cgroup_is_daemons(&place, "/cg/system.slice/slurmstepd.scope/s8G5M22WGXB100/step_0/user/slurm"));

	put("proc/5/cgroup", "2:freezer:/slurm/uid_9/job_12\n0::/system.slice/slurmd.service\n");
	cr_assert_eq(sf_cgroup_locate(5, &place, &err), 0);
	cr_assert_str_eq(sf_cgroup_user(&place, SF_STEP_EXTERN).text, "/v1/slurm/uid_9/job_12/step_extern");

	put("proc/5/cgroup", "0::/box/system.slice/slurmd.service\n");
	cr_assert_eq(sf_cgroup_locate(5, &place, &err), -1);
	assert_has(err.text, "proctrack/cgroup");
}

Test(stepd, a_node_name_may_hold_underscores_and_dots)
{
	struct sf_stepd_identity identity;

	cr_assert(sf_stepd_parse_socket("/var/spool/gpu_a.04_812.4294967291.1", &identity));
	cr_assert_str_eq(identity.node, "gpu_a.04");
	cr_assert(identity.job == 812 && identity.step == SF_STEP_BATCH);
	cr_assert_not(sf_stepd_parse_socket("/run/munge/munge.socket.2", &identity));
}

Test(stepd, a_set_uid_program_under_its_name_is_not_slurmd, .init = scratch_begin, .fini = scratch_end)
{
	put("run/slurmd", "9\n");
	put("proc/9/status", "Name:\tslurmd\nState:\tS\nTgid:\t9\nPid:\t9\nUid:\t0\n");
	cr_assert_eq(symlink("/usr/bin/passwd", scratch("proc/9/exe")), 0);
	cr_assert_eq(sf_slurmd_pid(), 0);
	unlink(scratch("proc/9/exe"));
	cr_assert_eq(symlink("/usr/sbin/slurmd (deleted)", scratch("proc/9/exe")), 0);
	cr_assert_eq(sf_slurmd_pid(), 9);
}

/* A name that starts with '@' is abstract, and may hold any byte. */
static int bound_socket(const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	SF_SET(address.sun_path, "%s", name);
	address.sun_path[0] = (char)(name[0] == '@' ? '\0' : name[0]);
	cr_assert_eq(bind(fd, (struct sockaddr *)&address, offsetof(struct sockaddr_un, sun_path) + strlen(name)), 0);
	return fd;
}

Test(stepd, a_socket_name_that_looks_like_a_line_of_proc_net_unix_names_no_node, .init = scratch_begin,
     .fini = scratch_end)
{
	struct sf_stepd_identity identity;
	struct stat about;
	char forged[108];

	sf_roots.proc = "/proc";
	put("other_1.0", "%s", "");
	cr_assert_eq(fstat(socket(AF_INET, SOCK_STREAM, 0), &about), 0);
	SF_SET(forged, "@\n0: 2 0 0 1 1 %lu %s\n", (unsigned long)about.st_ino, scratch("other_1.0"));
	bound_socket(forged);
	cr_assert_not(sf_stepd_identify(getpid(), &identity), "took the name %s", identity.node);
}

Test(text, ranges_of_cores)
{
	cr_assert_eq(sf_range_size("0-3,8,10-11"), 7);
	cr_assert_eq(sf_range_size("5"), 1);
	cr_assert_eq(sf_range_size("3-1"), -1);
	cr_assert_eq(sf_range_size(""), -1);
}

Test(sysrq, is_skipped_only_for_many_stacks_on_a_loud_serial_console)
{
	const char *serial = "tty0  -WU (EC p  ) 4:1\nttyS0  -W- (E  p a) 4:64\n";

	cr_assert(sf_sysrq_would_flood(serial, 7, 300));
	cr_assert_not(sf_sysrq_would_flood(serial, 4, 300));
	cr_assert_not(sf_sysrq_would_flood(serial, 7, 20));
	cr_assert_not(sf_sysrq_would_flood("tty0  -WU (EC p  ) 4:1\n", 7, 300));
}

Test(cgroup_memory, has_the_limit_at_which_the_job_is_throttled, .init = scratch_begin, .fini = scratch_end)
{
	struct sf_place place = { .version = 2 };

	SF_SET(place.job, "%s", scratch("job"));
	put("job/memory.max", "2000\n");
	put("job/memory.high", "max\n");
	cr_assert_eq(sf_cgroup_memory((struct sf_counters){ .place = &place }).limit, 2000);
	put("job/memory.high", "1000\n");
	cr_assert_eq(sf_cgroup_memory((struct sf_counters){ .place = &place }).limit, 1000);
}
