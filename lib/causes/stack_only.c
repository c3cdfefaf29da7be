/* The causes that have no code of their own. */
#include "lib/causes/cause.h"

const struct sf_cause sf_cause_gpfs = {
	"gpfs",
	"GPF",
	SF_WEIGHT_SUBSYSTEM,
	"GPFS",
	.advice = "Check mmfsd here, and the cluster's waiters (mmdiag --waiters).",
	.modules = "mmfs* tracedev",
	.symbols = "!cxi_* cxi* gpfs* kxLocalIO",
	.filesystems = "gpfs",
	.log_words = "GPFS|mmfs",
	.fault = SF_FAULT_SERVER,
	.plain_symbols = "cxi*",
	.sleeps = "!cxi_* !cxiFcntl* cxi*",
	.sign = "module/mmfslinux",
	.polls = "mmfs*",
	.log_patterns = SF_LOG_PATTERNS(
		{ "GPFS Deadman", NULL, sf_clue_is_grave }, { "GPFS: ", "6027-|rror|unmount|ssert|xpel", NULL },
		{ "mmfs: ", "[E]|[X]|Error=|xpel|unmount|eadlock|ong waiter", sf_clue_is_grave },
		{ "mmfs[", "[E]|[X]|Error=|xpel|unmount|eadlock|ong waiter", sf_clue_is_grave },
		{ ": [A] ", "Deadlock", sf_clue_is_grave }, { ": [E] ", "<c0n|<c1n|cluster|unmount|isk lease", NULL },
		{ "] ",
		  "lease renewal is overdue|isk lease period expired|Lost membership in cluster|is being expelled|"
		  "Expelling",
		  sf_clue_is_grave },
		{ "aiting ", "on ThCond|on ThMutex", sf_clue_is_grave }),
};

const struct sf_cause sf_cause_zfs = {
	"zfs",
	"ZFS",
	SF_WEIGHT_SUBSYSTEM,
	"ZFS",
	.advice = "Check the pool and its disks (zpool status).",
	.modules = "zfs spl zcommon znvpair zavl zunicode zlua icp",
	.symbols =
		"zfs_* zfsdev_* zpl_* zil_* zio_* zvol_* txg_* dmu_* dbuf_* dnode_* dsl_* spa_* arc_* cv_wait_common cv_timedwait_common taskq_wait*",
	.filesystems = "zfs",
	.log_words = "ZFS|zio |Pool '|I/O error",
	.fault = SF_FAULT_DISK,
	.blame = "A filesystem or disk stopped answering. That is not your job's fault, unless the job mounted it.",
	.at_rest = "taskq_thread txg_thread_wait",
	.logs_any_disk = true,
	.log_patterns = SF_LOG_PATTERNS({ "WARNING: Pool '", "suspended", sf_clue_is_grave }),
};

const struct sf_cause sf_cause_intelgpu = {
	"intelgpu",
	"GPU",
	SF_WEIGHT_SUBSYSTEM,
	"the Intel GPU driver",
	.advice = "Look for a GPU hang or a failed reset in the kernel log. The node usually needs a reboot.",
	.modules = "i915* xe",
	.symbols = "i915_* intel_gt_* intel_guc_* intel_engine_* intel_context_* intel_uncore_* xe_*",
	.log_words = "i915|xe 0000|AER: ",
	.fault = SF_FAULT_DEVICE,
	.log_patterns = SF_LOG_PATTERNS({ "i915 ", "GPU HANG|Resetting|timed out", sf_clue_is_grave },
					{ "xe 0000:", "imedout|wedged", sf_clue_is_grave }),
};

const struct sf_cause sf_cause_rdma = {
	"rdma",
	"IB",
	SF_WEIGHT_SUBSYSTEM,
	"the RDMA stack",
	.advice = "Check the adapter and its link, and the kernel log for firmware errors.",
	.modules =
		"ib_* rdma* iw_* mlx4_ib mlx5_ib mlx4_core mlx5_core hfi1 irdma i40iw bnxt_re efa siw qedr hns_roce* erdma cxi_*",
	.symbols = "ib_* uverbs_* rdma_* ucma_* ipoib_* mlx4_ib_* mlx5_ib_* mlx5r_* hfi1_* rvt_* rxe_* irdma_*",
	.log_words = "mlx5_|mlx4_|infiniband|hfi1|irdma",
	.fault = SF_FAULT_DEVICE,
	.at_rest = "ib_uverbs_event_read ib_umad_read ucma_get_event",
	.log_patterns = SF_LOG_PATTERNS(
		{ "mlx5_", "imeout|imed out|No done completion|ealth|internal error|atal error|slot is unavailable",
		  sf_clue_is_grave },
		{ "mlx5", "error cqe|error CQE|Completion with error", NULL },
		{ "mlx4_", "timed out|nternal error|going to be reset", sf_clue_is_grave },
		{ "hfi1 ", "timeout|timed out|freeze", NULL }),
};

const struct sf_cause sf_cause_mmlock = {
	"mmlock",
	"MM",
	SF_WEIGHT_VICTIM,
	"the lock on a process's memory map",
	.advice = "Look for the other thread that holds the lock. Do not run ps, which would block too.",
	.symbols = "vma_start_write mmap_read_lock* mmap_write_lock* lock_mm_and_find_vma",
};

const struct sf_cause sf_cause_coredump = {
	"coredump",
	"COR",
	SF_WEIGHT_KERNEL,
	"a core dump",
	.advice = "Check where kernel.core_pattern sends core dumps, or limit core files.",
	.symbols = "do_coredump vfs_coredump coredump_* elf_core_dump dump_emit* dump_user_range wait_for_dump_helpers",
	.log_words = "core_pattern|coredump|Core dump",
	.blame = "Your program crashed, and its core dump took a long time. 'ulimit -c 0' avoids the dump.",
};

const struct sf_cause sf_cause_freezer = {
	"freezer",
	"FRZ",
	SF_WEIGHT_KERNEL,
	"the cgroup freezer",
	.advice = "The tasks' cgroup is frozen. Thaw the cgroup: freezer.state on v1, cgroup.freeze on v2.",
	.symbols = "refrigerator do_freezer_trap",
	.log_words = "Freezing",
};

const struct sf_cause sf_cause_cgroup = {
	"cgroup",
	"CGR",
	SF_WEIGHT_KERNEL,
	"the cgroup or kernfs locks",
	.advice =
		"Every job's start and end needs these locks. Find their holder among the other blocked tasks, or reboot.",
	.symbols = "cgroup_* cgroup1_* css_* cpuset_* proc_cgroup_show proc_cpuset_show rebind_subsystems kernfs_*",
	.wraps = true,
	.fault = SF_FAULT_SOFTWARE,
};

const struct sf_cause sf_cause_security = {
	"security",
	"SEC",
	SF_WEIGHT_KERNEL,
	"a security agent's check",
	.advice =
		"A virus scanner or another agent has not answered. Restart or stop the agent; that usually frees the tasks.",
	.modules =
		"falcon_* talpa_* sisevt* sisap* symev* symap* gsch redirfs tmhook bmhook dsa_filter acdc mfe* fileaccess_mod* "
		"linuxshield lshook cbsensor* cbproxy* event_collector* eset_* kav4fs* klflt* traps seos twnotify* dazuko* avflt",
	.symbols = "fanotify_* fsnotify_mark_destroy* fsnotify_wait_marks_destroyed",
	.wraps = true,
	.fault = SF_FAULT_SOFTWARE,
	.at_rest = "fanotify_read",
	.any_lookup = true,
};

const struct sf_cause sf_cause_pidns = {
	"pidns",
	"PID",
	SF_WEIGHT_KERNEL,
	"the end of a PID namespace",
	.advice =
		"The namespace's first process waits for the others to end. Look there for a blocked process, or for a zombie that its parent outside the namespace has not reaped.",
	.symbols = "zap_pid_ns_processes",
};

const struct sf_cause sf_cause_aio = {
	"aio",
	"AIO",
	SF_WEIGHT_KERNEL,
	"asynchronous I/O",
	.advice =
		"The process cannot end until its io_uring or AIO requests complete. Check the device or server that the requests went to.",
	.symbols = "io_uring_* io_ring_* io_wq_* io_sq_* io_sqpoll_* io_rsrc_* io_put_sq_data exit_aio kill_ioctx "
		   "wait_for_all_aios x64_sys_io_destroy arm64_sys_io_destroy SyS_io_destroy sys_io_destroy",
	.log_words = "I/O error",
	.wraps = true,
	.at_rest = "io_cqring_wait* io_wq_worker io_wqe_worker io_sq_thread",
	.logs_any_disk = true,
};

const struct sf_cause sf_cause_userfaultfd = {
	"userfaultfd",
	"UFD",
	SF_WEIGHT_KERNEL,
	"userfaultfd",
	.advice = "The process that handles these page faults does not answer. Ending that process frees the tasks.",
	.symbols = "handle_userfault userfaultfd_* dup_userfaultfd* mremap_userfaultfd*",
	.blame = "Your job waited for its own userfaultfd handler, so the fault is in the job.",
	.at_rest = "userfaultfd_read* userfaultfd_ctx_read",
};

const struct sf_cause sf_cause_slurmstepd = {
	"slurmstepd",
	"STP",
	SF_WEIGHT_NOTHING,
	"slurmstepd",
	.advice = "Read slurmd's log for this step. If slurmstepd is stopped, SIGCONT lets the job end.",
	.fault = SF_FAULT_SOFTWARE,
};

const struct sf_cause sf_cause_epilog = {
	"epilog",
	"EPI",
	SF_WEIGHT_NOTHING,
	"the epilog",
	.advice = "Look at what the epilog's processes wait for.",
	.never_down = "only the epilog holds the job",
	.fault = SF_FAULT_SOFTWARE,
	.log_patterns = SF_LOG_PATTERNS({ "epilog", ": timeout after|timed out", NULL }),
};

const struct sf_cause sf_cause_ptrace = {
	"ptrace",
	"TRC",
	SF_WEIGHT_NOTHING,
	"a tracer's hold",
	.advice = "End the tracer, such as strace or gdb. The node is healthy and needs no reboot.",
	.never_down = "only a tracer holds the job",
	.blame =
		"A tracer, such as strace or gdb, did not let go of your job. Whoever started the tracer caused the hang.",
};
