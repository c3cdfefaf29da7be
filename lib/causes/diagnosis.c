/*
 * Reading a stack. The top frames are only the way of waiting, so the cause is the innermost frame that a subsystem
 * owns. Two waits have no frame of their own, and are known by who calls them.
 */
#include "lib/causes/diagnosis.h"

#include "lib/causes/block.h"

#define SHORTEST_WCHAN 6

extern const struct sf_cause sf_cause_cgroup, sf_cause_mmlock, sf_cause_coredump;

static const char scheduler[] =
	"switch_to* wait_woken schedule schedule_timeout* schedule_preempt_disabled schedule_hrtimeout* "
	"context_switch io_schedule* preempt_schedule* cond_resched finish_task_switch";
static const char rwsem_waits[] = "rwsem_* call_rwsem_* down_read* down_write* rwbase_*";
static const char other_waits[] = "mutex_lock* wait_for_common* wait_for_completion* wait_on_bit* bit_wait* "
				  "out_of_line_wait_on_bit* down down_* msleep* percpu_*";

/* These take a process's mmap_lock, and no other rwsem. */
static const char mmap_lock_takers[] =
	"do_user_addr_fault do_page_fault exc_page_fault page_fault do_translation_fault do_exception vm_mmap_pgoff "
	"vm_munmap vm_brk* do_mprotect_pkey do_madvise madvise_lock do_mlock mm_populate dup_mmap dup_mm copy_process "
	"access_remote_vm access_process_vm process_vm_rw* proc_pid_cmdline* get_mm_cmdline environ_read m_start "
	"show_smaps_rollup pagemap_read exit_mm do_exit acct_collect khugepaged* collapse_huge_page ksm_exit "
	"ksm_scan_thread task_numa_work get_user_pages* gup_longterm_locked get_futex_key do_mbind";
static const char mmap_lock_calls[] = "mmap mmap_pgoff munmap brk mprotect mremap madvise msync mlock munlock";

/* These wait in percpu_rwsem_wait only while their filesystem is frozen. */
static const char freeze_waiters[] =
	"mnt_want_write* vfs_write* vfs_iter_write vfs_fallocate vfs_truncate vfs_copy_file_range do_iter_write "
	"do_writev kernel_write aio_write io_write do_splice* do_sendfile do_sys_ftruncate do_ftruncate path_openat "
	"open_last_lookups filename_create do_unlinkat touch_atime ksys_write do_coredump iomap_page_mkwrite ext4_* "
	"xfs_* btrfs_* f2fs_*";

/* These wait in percpu_rwsem_wait only while some task is being moved between cgroups. */
static const char cgroup_waiters[] = "exit_signals copy_process begin_new_exec flush_old_exec de_thread";

/* Modules that several subsystems use, and that so say nothing. */
static const char shared_modules[] = "drm* ttm gpu_sched netfs fscache overlay virtio_ring virtio_pci mbcache kvm*";

static const char writeback[] =
	"folio_wait_writeback* wait_on_page_writeback* filemap_fdatawait* filemap_write_and_wait* "
	"balance_dirty_pages* do_writepages vfs_fsync* do_fsync filp_flush";

static const char mounting[] = "vfs_get_tree mount_fs vfs_kern_mount path_mount do_mount cleanup_mnt deactivate_super";

static const char *bare(const char *symbol)
{
	return symbol + strspn(symbol, "_");
}

bool sf_is_scheduler_frame(const char *symbol)
{
	return sf_matches(scheduler, bare(symbol));
}

static bool is_wait(const char *symbol)
{
	return sf_matches(scheduler, symbol) || sf_matches(rwsem_waits, symbol) || sf_matches(other_waits, symbol);
}

bool sf_is_wait_frame(const char *symbol)
{
	return is_wait(bare(symbol));
}

static bool takes_mmap_lock(const char *symbol)
{
	const char *call = strcasestr(symbol, "sys_");

	return sf_matches(mmap_lock_takers, symbol) || (call && sf_matches(mmap_lock_calls, call + strlen("sys_")));
}

/* A module's tag outranks a symbol's name. Built-in code has no tag, and a cut line may have lost it. */
static const struct sf_cause *owner_of(const struct sf_frame *frame)
{
	SF_EACH_CAUSE(cause)
		if (frame->module[0] ? sf_matches(cause->modules, frame->module) :
				       sf_matches(cause->symbols, bare(frame->symbol)))
			return cause;
	return NULL;
}

static void choose(struct sf_diagnosis *diagnosis, const struct sf_cause *cause, const struct sf_frame *frame)
{
	diagnosis->cause = cause;
	diagnosis->weight = cause->weight;
	SF_SET(diagnosis->frame, "%s", frame->symbol);
}

/* What the first frame below the waits says about them. */
static void read_caller(const struct sf_frame *frame, bool rwsem, bool percpu, struct sf_diagnosis *diagnosis)
{
	const char *symbol = bare(frame->symbol);

	if (sf_starts(symbol, "sb_start_") || (percpu && sf_matches(freeze_waiters, symbol))) {
		choose(diagnosis, &sf_cause_localfs, frame);
		diagnosis->activity = SF_ACTIVITY_FREEZE;
	} else if (percpu && sf_matches(cgroup_waiters, symbol)) {
		choose(diagnosis, &sf_cause_cgroup, frame);
	} else if (rwsem && !percpu && !frame->module[0] && takes_mmap_lock(symbol)) {
		choose(diagnosis, &sf_cause_mmlock, frame);
	} else if (!rwsem && strcmp(symbol, "exit_mm") == 0) {
		/* Before Linux 5.16, where the other threads wait for one that dumps core. */
		choose(diagnosis, &sf_cause_coredump, frame);
		diagnosis->weight = SF_WEIGHT_VICTIM;
	}
}

static void read_owner(const struct sf_frame *frame, const struct sf_cause *owner, bool final,
		       struct sf_diagnosis *diagnosis)
{
	/* A page wait, or a module that we do not know, gives way to a filesystem or driver further out. */
	bool open = !final && (diagnosis->cause == &sf_cause_other || diagnosis->weight == SF_WEIGHT_HINT);

	if (!owner) {
		if (open && frame->module[0] && !diagnosis->module[0] && !sf_matches(shared_modules, frame->module)) {
			choose(diagnosis, &sf_cause_other, frame);
			diagnosis->weight = SF_WEIGHT_KERNEL;
			SF_SET(diagnosis->module, "%s", frame->module);
		}
	} else if (owner->wraps && diagnosis->frame[0] && (diagnosis->weight || frame->module[0])) {
		return;
	} else if (open && (owner->weight > diagnosis->weight || !diagnosis->frame[0])) {
		choose(diagnosis, owner, frame);
	} else if (!diagnosis->outer && owner != diagnosis->cause && owner->weight >= SF_WEIGHT_KERNEL) {
		diagnosis->outer = owner;
	}
}

/* Returns whether any reliable frame is more than a wait. */
static bool read_reliable(const struct sf_stack *stack, struct sf_diagnosis *diagnosis)
{
	bool waiting = true, final = false, rwsem = false, percpu = false;

	for (const struct sf_frame *frame = stack->at; frame < stack->at + stack->n; frame++) {
		const char *symbol = bare(frame->symbol);

		if (frame->doubtful)
			continue;
		if (waiting && !frame->module[0] && is_wait(symbol)) {
			rwsem = rwsem || sf_matches(rwsem_waits, symbol);
			percpu = percpu || sf_starts(symbol, "percpu_");
			continue;
		}
		if (waiting)
			read_caller(frame, rwsem, percpu, diagnosis);
		waiting = false;

		const struct sf_cause *owner = owner_of(frame);

		read_owner(frame, owner, final, diagnosis);
		for (const struct sf_excuse *one = owner ? owner->excuses : NULL; one && one->name; one++)
			if (!diagnosis->excuse && owner == diagnosis->cause && sf_matches(one->frames, symbol))
				diagnosis->excuse = one;
		/* Whoever touched the page is not what is waited for. */
		final = final ||
			(diagnosis->weight == SF_WEIGHT_HINT && sf_matches("do_fault handle_mm_fault", symbol));
		if (sf_matches(mounting, symbol))
			diagnosis->activity = SF_ACTIVITY_MOUNTING;
		else if (!diagnosis->activity &&
			 (sf_matches(writeback, symbol) || (owner && sf_matches(owner->writeback, symbol))))
			diagnosis->activity = SF_ACTIVITY_WRITEBACK;
		else if (!diagnosis->activity && strstr(symbol, "_fault"))
			diagnosis->activity = SF_ACTIVITY_FAULT;
	}
	return !waiting;
}

/* Block and memory frames lie about on every stack, so as litter they count only if there is nothing else at all. */
static void read_litter(const struct sf_stack *stack, bool strict, struct sf_diagnosis *diagnosis)
{
	for (const struct sf_frame *frame = stack->at; frame < stack->at + stack->n; frame++) {
		const struct sf_cause *owner = frame->doubtful ? owner_of(frame) : NULL;

		if (!owner || owner->wraps || owner->weight <= diagnosis->weight ||
		    (strict && (owner->weight < SF_WEIGHT_SUBSYSTEM || owner == &sf_cause_block)))
			continue;
		choose(diagnosis, owner, frame);
		if (owner->weight > SF_WEIGHT_HINT)
			break;
	}
	diagnosis->weight = SF_MIN(diagnosis->weight, SF_WEIGHT_HINT);
}

static bool rests(const struct sf_stack *stack)
{
	const struct sf_frame *frame = stack->at, *end = stack->at + stack->n;

	while (frame < end &&
	       (frame->doubtful || is_wait(bare(frame->symbol)) || sf_starts(bare(frame->symbol), "cv_")))
		frame++;
	SF_EACH_CAUSE(cause)
		if (frame < end && sf_matches(cause->at_rest, bare(frame->symbol)))
			return true;
	return false;
}

static bool may_continue(const char *list, const char *start)
{
	for (const char *at = list; at && (at = strstr(at, start)); at++)
		if (at == list || at[-1] == ' ')
			return true;
	return false;
}

const struct sf_cause *sf_cause_of_wchan(const char *wchan)
{
	struct sf_frame frame = { 0 };
	const struct sf_cause *found = NULL;

	SF_SET(frame.symbol, "%s", wchan);
	if (owner_of(&frame) || strlen(wchan) < SHORTEST_WCHAN)
		return owner_of(&frame) ? owner_of(&frame) : &sf_cause_other;
	SF_EACH_CAUSE(cause)
		if (may_continue(cause->symbols, bare(wchan)) && (!found || cause->weight <= found->weight))
			found = found && cause->weight == found->weight ? &sf_cause_other : cause;
	return found ? found : &sf_cause_other;
}

void sf_diagnose(const struct sf_stack *stack, const char *wchan, struct sf_diagnosis *diagnosis)
{
	struct sf_stack single;

	*diagnosis = (struct sf_diagnosis){ .cause = &sf_cause_other };
	if (!stack->n) {
		single.n = 1;
		single.at[0] = (struct sf_frame){ 0 };
		SF_SET(single.at[0].symbol, "%s", wchan);
		stack = &single;
	}
	if (rests(stack))
		return;

	bool reliable = read_reliable(stack, diagnosis);

	if (!diagnosis->frame[0] && stack == &single && sf_cause_of_wchan(wchan) != &sf_cause_other)
		choose(diagnosis, sf_cause_of_wchan(wchan), single.at);
	if (!diagnosis->frame[0])
		read_litter(stack, reliable, diagnosis);
	if (diagnosis->cause != &sf_cause_other)
		diagnosis->module[0] = '\0';
}

void sf_diagnosis_correct(const struct sf_where *where, struct sf_diagnosis *diagnosis)
{
	const struct sf_cause *mounted = sf_cause_of_mount(where->type);

	if (!diagnosis->module[0] && diagnosis->cause->vague && mounted->filesystems) {
		diagnosis->cause = mounted;
		diagnosis->weight = mounted->weight;
	}
	if (where->suspended && diagnosis->cause != &sf_cause_block) {
		diagnosis->outer = diagnosis->cause->weight == SF_WEIGHT_SUBSYSTEM ? diagnosis->cause : NULL;
		diagnosis->cause = &sf_cause_block;
		diagnosis->weight = sf_cause_block.weight;
		diagnosis->activity = SF_ACTIVITY_NONE;
	}
}

bool sf_diagnosis_is_reclaim(const struct sf_diagnosis *diagnosis)
{
	return diagnosis->outer && diagnosis->outer->reclaims;
}
