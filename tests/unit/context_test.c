/* What the lab cannot make: several servers, a user's own mount, Weka and GPUs. */
#include "tests/unit/support.h"

#include "lib/causes/log_lines.h"
#include "lib/evidence/surroundings.h"
#include "lib/evidence/verdict.h"
#include "lib/evidence/wait.h"
#include "lib/evidence/wait_read.h"
#include "lib/evidence/where.h"
#include "lib/incident/prune.h"
#include "lib/jobs/census.h"

#include <dlfcn.h>
#include <sys/syscall.h>

TestSuite(context, .init = scratch_begin, .fini = scratch_end);

#define MOUNTS                                               \
	"20 1 0:40 / /home rw - nfs4 nfs3:/export/home rw\n" \
	"21 1 0:41 / /apps rw - nfs nfs4:/apps rw\n"         \
	"22 1 0:42 / /home/alice/secret rw - fuse.sshfs a@b: rw,user_id=1000\n"

static void find_for(const struct sf_diagnosis *diagnosis, const char *log, struct sf_where *where)
{
	SF_AUTO(sf_mount_tables_free) struct sf_mount_tables tables = { 0 };

	sf_where_find(&tables, 9, diagnosis, log, where);
}

static struct sf_where find(const char *cause, enum sf_activity activity, const char *log)
{
	struct sf_where where;

	put("proc/self/mountinfo", MOUNTS);
	put("proc/9/mountinfo", MOUNTS);
	find_for(&(struct sf_diagnosis){ .cause = sf_cause_named(cause), .activity = activity }, log, &where);
	return where;
}

Test(context, a_mount_is_named_only_on_evidence)
{
	cr_assert_str_empty(find("nfs", SF_ACTIVITY_NONE, "").mount);
	cr_assert_str_eq(find("nfs", SF_ACTIVITY_NONE, "[1.0] nfs: server nfs3 not responding, still trying\n").mount,
			 "/home");
	cr_assert_str_empty(
		find("nfs", SF_ACTIVITY_NONE, "[1.0] nfs: server nfs3 not responding\n[2.0] nfs: server nfs3 OK\n")
			.mount);

	put("proc/9/syscall", "%d 0x5 0x0 0x0\n", SYS_write);
	put("proc/9/fdinfo/5", "pos:\t0\nmnt_id:\t21\n");
	cr_assert_str_eq(find("nfs", SF_ACTIVITY_NONE, "").server, "nfs4");
	cr_assert_str_empty(find("nfs", SF_ACTIVITY_FAULT, "").mount);
	cr_assert_str_empty(find("lustre", SF_ACTIVITY_NONE, "").mount);
	put("proc/9/fdinfo/5", "mnt_id:\t99\n");
	cr_assert_str_empty(find("nfs", SF_ACTIVITY_NONE, "[1.0] nfs: server nfs3 not responding\n").mount);
}

static struct sf_path mount_of_thread(char state, bool dying)
{
	SF_AUTO(sf_sample_free) struct sf_sample sample = { .deadline = sf_now() + 60 };
	SF_FREE struct sf_lines missing = { 0 };
	struct sf_path mount;

	put("proc/9/status", "Name:\tx\nState:\t%c\nTgid:\t9\nPid:\t9\nThreads:\t1\n", state);
	put("proc/9/stack", "[<0>] folio_wait_bit_common+0x1/0x2\n[<0>] nfs_wb_all+0x1/0x2 [nfs]\n");
	put("proc/9/mountinfo", MOUNTS);
	sf_sample_process(&sample, 9, SF_ROLE_SUBJECT);
	cr_assert_eq(sample.threads.n, 1);
	sample.threads.at->task.dying = dying;
	sf_sample_read(&sample, false);
	sf_waits_read(&sample, &(struct sf_wait_search){ .log = "[1.0] nfs: server nfs3 not responding\n",
							 .deadline = sf_now() + 60,
							 .missing = &missing });
	SF_SET(mount.text, "%s", sf_wait_place(sample.threads.at->wait)->mount);
	return mount;
}

Test(context, a_killed_thread_that_is_seen_between_two_waits_gets_its_mount)
{
	put("proc/9/syscall", "%d 0x5 0x0 0x0\n", SYS_fsync);
	put("proc/9/fdinfo/5", "mnt_id:\t21\n");
	cr_assert(strcmp(mount_of_thread('R', true).text, "/apps") == 0);
	cr_assert(!mount_of_thread('R', false).text[0]);
}

Test(context, a_dead_server_is_not_blamed_for_a_thread_that_runs)
{
	cr_assert(strcmp(mount_of_thread('D', true).text, "/home") == 0);
	cr_assert(!mount_of_thread('R', true).text[0]);
	put("proc/9/syscall", "running\n");
	cr_assert(!mount_of_thread('D', true).text[0], "it has woken since it was listed");
}

Test(context, a_name_that_the_kernel_quotes_blames_no_server)
{
	cr_assert_str_empty(
		find("nfs", SF_ACTIVITY_NONE, "[1.0] a[7]: segfault at 0 in ] nfs: server nfs3 not responding[1+2]\n")
			.mount);
}

Test(context, the_source_of_a_users_mount_cannot_hide_a_detached_volume)
{
	struct sf_where where;

	put("proc/9/mountinfo", "20 1 0:40 / /home rw - nfs4 nfs3:/home rw\n22 1 0:42 / /x rw - fuse.x 0:41 rw\n");
	put("proc/fs/nfsfs/volumes", "v4 7f000001 801 0:40 0:0 no\nv4 7f000001 801 0:41 0:0 no\n");
	find_for(&(struct sf_diagnosis){ .cause = sf_cause_named("nfs") }, "", &where);
	cr_assert_str_empty(where.mount);
}

Test(context, a_path_that_a_job_gave_a_device_is_not_shown)
{
	struct sf_where where;

	put("proc/9/mountinfo", "5 1 0:5 / /dev/nvidia-pay-alice rw - devtmpfs udev rw\n");
	put("proc/9/syscall", "%d 0x5 0x0 0x0\n", SYS_ioctl);
	put("proc/9/fdinfo/5", "mnt_id:\t5\n");
	put("proc/9/fd/0", "%s", "");
	cr_assert_eq(symlink("/dev/nvidia-pay-alice", scratch("proc/9/fd/5")), 0);
	find_for(&(struct sf_diagnosis){ .cause = sf_cause_named("nvidia") }, "", &where);
	cr_assert_str_empty(where.device);
}

Test(context, a_users_mount_is_in_the_report_and_not_in_the_reason)
{
	struct sf_evidence evidence = { .taken = true, .diagnosis.cause = sf_cause_named("fuse") };

	put("sys/fs/fuse/connections/42/waiting", "1\n");
	evidence.where = find("fuse", SF_ACTIVITY_NONE, "");
	assert_has(sf_verdict(&evidence).text, "/home/alice/secret");
	cr_assert_null(strstr(sf_verdict_brief(&evidence).text, "secret"));
}

Test(context, log_lines_bear_on_the_cause_and_do_not_repeat)
{
	SF_FREE struct sf_lines lines = { 0 };
	char log[512];
	double now = sf_now();

	SF_SET(log,
	       "[%f] nfs: server a not responding\n[%f] LustreError: evicted\n[%f] nfs: server a not responding\n"
	       "[%f] NVRM: Xid 79\n[%f] usb 1-1: new device\n",
	       now, now, now, now, now);
	sf_log_lines_choose(log, sf_cause_named("nfs"), &(struct sf_where){ 0 }, 0, &lines);
	cr_assert_eq(lines.n, 2);
	assert_has(lines.at[0].text, "server a");
	assert_has(lines.at[1].text, "Xid 79");
}

Test(context, a_log_line_about_a_disk_must_name_this_one_or_be_from_this_time)
{
	SF_FREE struct sf_lines named = { 0 };
	SF_FREE struct sf_lines unnamed = { 0 };
	const struct sf_where disk = { .device = "/dev/mapper/data", .number = "253:1" };
	char log[512];
	double now = sf_now();

	put("sys/block/sda/sda1/partition", "1\n");
	put("sys/block/dm-1/slaves/.keep", "%s", "");
	put("sys/dev/block/.keep", "%s", "");
	cr_assert_eq(symlink(scratch("sys/block/dm-1"), scratch("sys/dev/block/253:1")), 0);
	cr_assert_eq(symlink(scratch("sys/block/sda/sda1"), scratch("sys/block/dm-1/slaves/sda1")), 0);
	SF_SET(log,
	       "[%f] I/O error, dev fd0, sector 0\n[%f] I/O error, dev sda, sector 8\n[%f] I/O error, dev dm-12, sector 8\n",
	       now - 2, now - 2, now);
	sf_log_lines_choose(log, sf_cause_named("block"), &disk, now - 1, &named);
	cr_assert(named.n == 1 && strstr(named.at->text, "dev sda,"));
	sf_log_lines_choose(log, sf_cause_named("localfs"), &(struct sf_where){ 0 }, now - 1, &unnamed);
	cr_assert(unnamed.n == 1 && strstr(unnamed.at->text, "dev dm-12,"));
}

Test(context, threads_that_wait_for_lustre_are_blocked_in_state_s_and_i)
{
	SF_AUTO(sf_sample_free) struct sf_sample sample = { .deadline = sf_now() + 60 };
	SF_FREE struct sf_tasks tasks = { 0 };
	static const char *const threads[][3] = { { "S", "1", "wait_woken" },
						  { "I", "1", "cl_sync_io_wait" },
						  { "S", "1", "do_sys_poll" },
						  { "I", "2", "ptlrpcd" },
						  { "S", "1", "ldlm_flock_completion_ast" } };
	struct sf_census census;
	char name[32];

	put("sys/fs/lustre/version", "2.15\n");
	put("proc/10/stack", "[<0>] wait_woken+0x52/0x60\n[<0>] ptlrpc_set_wait+0x257/0x690 [ptlrpc]\n");
	for (size_t i = 0; i < SF_LEN(threads); i++) {
		SF_SET(name, "proc/%zu/status", 10 + i);
		put(name, "Name:\tx\nState:\t%s\nTgid:\t%zu\nPid:\t%zu\nPPid:\t%s\nThreads:\t1\n", threads[i][0],
		    10 + i, 10 + i, threads[i][1]);
		SF_SET(name, "proc/%zu/wchan", 10 + i);
		put(name, "%s", threads[i][2]);
		cr_assert(sf_task_status((pid_t)(10 + i), SF_PUSH(tasks)));
	}
	sf_sample_blocked(&sample, SF_ROLE_ELSEWHERE);
	cr_assert(sample.threads.n == 2 && sample.threads.at[0].task.tid + sample.threads.at[1].task.tid == 21);
	SF_READ_WCHANS(tasks, "S");
	sf_census_count(&tasks, &census);
	cr_assert_eq(census.blocked, 2);
	cr_assert(sf_node_may_have_sleepers(true));
}

Test(context, a_weka_client_without_rdma_is_noted)
{
	for (int reads = 0; reads < 2; reads++) {
		SF_AUTO(sf_evidence_free)
		struct sf_evidence evidence = { .taken = true, .diagnosis.cause = &sf_cause_other };

		put("proc/wekafs/stat", "read: 9 9\nrdma_read:    %d    0 (0 IOPS)\n", reads);
		sf_surroundings_add(&evidence, "", 0, sf_now() + 60);
		cr_assert_eq(evidence.notes.n, !reads);
	}
}

Test(context, only_a_full_and_unused_gpu_is_idle)
{
	SF_AUTO(sf_evidence_free) struct sf_evidence evidence = { .taken = true, .diagnosis.cause = &sf_cause_other };

	/* The double has NVML's soname, so the loader then takes it for NVML. */
	cr_assert(dlopen(NVML_DOUBLE, RTLD_NOW));
	put("proc/driver/nvidia/version", "1\n");
	sf_surroundings_add(&evidence, "", 0, sf_now() + 60);
	cr_assert(evidence.notes.n == 1 && !evidence.missing.n);
	cr_assert_str_eq(evidence.notes.at->text, "1 of the node's 4 GPUs holds 70,000 MB at 0% use");
	evidence.diagnosis.cause = sf_cause_named("nvidia");
	sf_surroundings_add(&evidence, "", 0, sf_now() + 60);
	cr_assert_str_eq(evidence.missing.at->text, "GPU use: not read, because the GPU driver hangs");
}

Test(context, pruning_takes_the_oldest_and_never_an_open_incident)
{
	struct sf_config config = { .report_mb = 1 };
	char name[64];

	SF_SET(config.report_dir, "%s", scratch("r"));
	for (int i = 0; i < 4; i++) {
		SF_SET(name, "r/2026010%dT000000-1/incident.json", i);
		put(name, "{\"format\":1,\"cleared\":%d,\"working\":{\"settled\":true}}%400000s", i, "");
	}
	cr_assert_eq(sf_prune(&config, NULL), 0);
	cr_assert(sf_file_exists(scratch("r/20260100T000000-1"), NULL));
	cr_assert_not(sf_file_exists(scratch("r/20260101T000000-1"), NULL));
	cr_assert(sf_file_exists(scratch("r/20260102T000000-1"), NULL));
}

Test(context, a_kernel_whose_wchan_reads_0_is_asked_for_the_stack)
{
	struct sf_task task = { .tid = 10, .state = 'S' };

	put("proc/10/wchan", "0");
	put("proc/10/stack", "[<0>] __ceph_get_caps+0x1/0x2 [ceph]\n[<0>] ceph_write_iter+0x1/0x2 [ceph]\n");
	sf_wchans_read(&task, 1, sizeof(task), "S", 30);
	cr_assert(sf_task_is_blocked(&task), "%s", task.wchan);
}

Test(context, a_fresh_xid_outranks_an_old_one_on_another_gpu)
{
	struct sf_evidence evidence = { .diagnosis.cause = sf_cause_named("nvidia") };
	const char *log =
		"[100.0] NVRM: Xid (PCI:0000:05:00): 79, gone\n[900.0] NVRM: Xid (PCI:0000:06:00): 119, timeout\n";

	sf_surroundings_add(&evidence, log, 800, sf_now() + 30);
	cr_assert_eq(evidence.xid, 119);
	sf_surroundings_add(&evidence, log, 1000, sf_now() + 30);
	cr_assert_eq(evidence.xid, 79);
	sf_evidence_free(&evidence);
}
