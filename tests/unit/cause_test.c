/* Stacks made up from the subsystems' naming, innermost frame first. "@" gives a module, and "?" marks litter. */
#include "tests/unit/support.h"

#include "lib/pasted/saved_text.h"

static struct sf_diagnosis diagnose(const char *frames)
{
	SF_FREE char *copy = strdup(frames);
	SF_FREE struct sf_buf text = { 0 };
	struct sf_diagnosis diagnosis;
	struct sf_stack stack;

	for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
		const char *symbol = strsep(&word, "@");

		sf_buf_printf(&text, "[<0>] %s%s+0x1/0x2%s%s%s\n", *symbol == '?' ? "? " : "",
			      symbol + (*symbol == '?'), word ? " [" : "", word ? word : "", word ? "]" : "");
	}
	sf_stack_parse(text.data, &stack);
	sf_diagnose(&stack, "", &diagnosis);
	return diagnosis;
}

Test(cause, the_innermost_owned_frame_decides)
{
	static const char *const cases[][2] = {
		{ "schedule rpc_wait_bit_killable@sunrpc nfs4_do_open@nfsv4", "nfs" },
		{ "folio_wait_writeback __filemap_fdatawait_range nfs_wb_all.isra.0", "nfs" },
		{ "cxiWaitEventWait@mmfslinux _ZN6ThCond4waitEv@mmfs26", "gpfs" },
		{ "schedule_timeout Socket_waitForIncoming@beegfs FhgfsOps_read@beegfs", "beegfs" },
		{ "commit_blocking_request@wekafsgw read_page@wekafsio", "weka" },
		{ "schedule sdma_wait@hfi1 hfi1_file_close@hfi1", "rdma" },
		{ "io_schedule dm_wait_for_completion@dm_mod ext4_sync_file@ext4", "block" },
		{ "wait_on_page_bit ll_rw_block __bread_gfp", "pagecache" },
		{ "percpu_rwsem_wait __percpu_down_read vfs_write ksys_write", "localfs" },
		{ "percpu_rwsem_wait __percpu_down_read cgroup_can_fork copy_process", "cgroup" },
		{ "rwsem_down_write_slowpath down_write_killable __x64_sys_mprotect", "mmlock" },
		{ "rwsem_down_read_slowpath walk_component path_lookupat", "other" },
		{ "rwsem_down_read_slowpath os_lock_user_pages@nvidia", "nvidia" },
		{ "dma_fence_default_wait drm_sched_entity_flush@gpu_sched amdgpu_flush@amdgpu", "amdgpu" },
		{ "pipe_write __kernel_write dump_emit elf_core_dump do_coredump", "coredump" },
		{ "reclaim_throttle shrink_inactive_list __alloc_pages_slowpath nfs_readahead@nfs", "memory" },
		{ "folio_wait_bit_common filemap_fault ?nfs_readpage@nfs __do_fault", "pagecache" },
		{ "folio_wait_bit_common filemap_fault __do_fault __get_user_pages os_lock_user_pages@nvidia",
		  "pagecache" },
		{ "fanotify_handle_event fsnotify security_file_open nfs_atomic_open@nfs", "security" },
		{ "rwsem_down_read_failed __percpu_down_read copy_process", "cgroup" },
		{ "schedule __mutex_lock ?nfs_permission@nfs path_openat", "nfs" },
		{ "schedule ?blk_mq_sched_insert do_wait zap_pid_ns_processes", "pidns" },
		{ "schedule __mutex_lock kernfs_iop_permission inode_permission", "cgroup" },
		{ "schedule mlx5_cmd_exec@mlx5_core dev_attr_show kernfs_fop_read_iter", "rdma" },
		{ "down_read check_open@falcon_lsm_serviceable do_sys_open", "security" },
		{ "folio_wait_bit_common filemap_read vfs_read read_hook@gsch", "pagecache" },
		{ "futex_wait do_futex futex_hook@gsch", "other" },
		{ "wait_for_completion exit_aio mmput do_exit", "aio" },
		{ "io_wq_put_and_exit io_uring_clean_tctx io_uring_cancel_generic do_exit", "aio" },
		{ "io_cqring_wait __do_sys_io_uring_enter", "other" },
		{ "handle_userfault do_anonymous_page handle_mm_fault", "userfaultfd" },
		{ "dma_fence_default_wait xe_vm_close_and_put@xe", "intelgpu" },
		{ "schedule fuse_dev_do_read@fuse fuse_dev_read@fuse", "other" },
	};

	for (size_t i = 0; i < SF_LEN(cases); i++)
		cr_expect_str_eq(diagnose(cases[i][0]).cause->name, cases[i][1], "%s", cases[i][0]);
}

Test(cause, an_unknown_module_is_named_and_not_guessed_at)
{
	struct sf_diagnosis diagnosis = diagnose("wait_on_page_bit pan_read@panfs shrink_slab");

	cr_assert_str_eq(diagnosis.cause->name, "other");
	cr_assert_str_eq(diagnosis.module, "panfs");
	cr_assert_str_eq(diagnosis.outer->name, "memory");
}

Test(cause, every_row_is_whole_and_its_tag_fits_the_columns_of_sinfo)
{
	size_t downing = 0;

	SF_EACH_CAUSE(cause) {
		cr_assert(strlen(cause->tag) <= 3 && strlen(cause->name) < 16 && cause->place && cause->advice, "%s",
			  cause->name);
		cr_assert_eq(sf_cause_named(cause->name), cause);
		if (!cause->never_down)
			cr_assert_str_eq(sf_downing_causes[downing++], cause->name);
	}
	cr_assert_null(sf_downing_causes[downing]);
}

Test(cause, the_blame_follows_who_made_the_mount)
{
	assert_has(sf_cause_blame(sf_cause_named("nfs"), false), "A shared filesystem");
	assert_has(sf_cause_blame(sf_cause_named("fuse"), true), "the cluster's fault");
	assert_has(sf_cause_blame(sf_cause_named("fuse"), false), "If your job made that mount");
	assert_has(sf_cause_blame(sf_cause_named("pagecache"), false), "It is not known");
}

static void read_text(const char *text, struct sf_evidence *evidence)
{
	FILE *in = fmemopen((char *)text, strlen(text) + 1, "r");

	cr_assert_eq(sf_saved_text_read(in, evidence, NULL), 0);
	fclose(in);
}

Test(saved_text, one_culprit_outranks_a_crowd_of_victims)
{
	SF_AUTO(sf_evidence_free) struct sf_evidence evidence = { 0 };
	SF_FREE struct sf_buf text = { 0 };

	for (int i = 0; i < 3 * SF_MOST_GROUPS; i++)
		sf_buf_printf(&text, "task:ps state:D pid:%d\nCall Trace:\n schedule+0x1/0x2\n victim%d+0x1/0x2\n", i,
			      i);
	sf_buf_printf(&text, "task:a b state:I pid:7\nCall Trace:\n ptlrpc_set_wait+0x1/0x2 [ptlrpc 5c1b]\n");
	read_text(text.data, &evidence);
	cr_assert_str_eq(evidence.groups.at[0].diagnosis.cause->name, "lustre");
	cr_assert_str_eq(evidence.groups.at[0].name, "a b");
	cr_assert_eq(evidence.threads, 3 * SF_MOST_GROUPS + 1);
}

Test(saved_text, an_old_warning_and_a_sleeper_rank_below_the_task_that_hangs)
{
	SF_AUTO(sf_evidence_free) struct sf_evidence evidence = { 0 };

	read_text("WARNING: CPU: 1 PID: 2 at a.c:3 f+0x1/0x2 [nvidia]\nCall Trace:\n f+0x1/0x2 [nvidia]\n g+0x1/0x2\n"
		  "ll_ping         S ffff880036d8c000     0   100      2 0x00000080\nCall Trace:\n h+0x1/0x2 [ptlrpc]\n"
		  "python          D    0   101      1 0x00000080\nCall Trace:\n nfs_wb_all+0x1/0x2 [nfs]\n",
		  &evidence);
	cr_assert_str_eq(evidence.groups.at[0].diagnosis.cause->name, "nfs");
	cr_assert_str_eq(evidence.groups.at[0].name, "python");
}

Test(saved_text, hosts_whose_lines_are_mixed_keep_their_own_stacks)
{
	SF_AUTO(sf_evidence_free) struct sf_evidence evidence = { 0 };

	read_text("n1: [<0>] folio_wait_bit+0x1/0x2\nn2: [<0>] folio_wait_bit+0x1/0x2\n"
		  "n2: [<0>] nfs_wb_all+0x1/0x2 [nfs]\nn1: [<0>] nfs_wb_all+0x1/0x2 [nfs]\n",
		  &evidence);
	cr_assert(evidence.groups.n == 1 && evidence.groups.at[0].count == 2);
}

Test(saved_text, damaged_text_gives_plain_frames)
{
	for (int round = 0; round < 1000; round++) {
		SF_AUTO(sf_evidence_free) struct sf_evidence evidence = { 0 };
		char text[] =
			"n1: INFO: task x:1 blocked for more than 1\ntask:y state:D pid:2\n"
			"[<c1>] (a.isra.1+0x1/0x2 [m]) from [<c2>] (.b+0x3/0x4) (unreliable)\n\033[1m? c+0x5/0x6\n";

		mangle(text);
		read_text(text, &evidence);
		SF_EACH(group, evidence.groups)
			for (const char *at = group->frames; *at; at++)
				cr_assert(*at == '\n' || (*at >= ' ' && *at <= '~'));
	}
}
