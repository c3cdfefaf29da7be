#include "lib/kernel/kcore_lock.h"

#define MOST_WAITERS 65536
#define MOST_SUSPECTS 256
#define FLAGS 7U
/* From kernel/locking/rwsem.c and mutex.h. */
enum {
	WRITER_LOCKED = 1,
	RWSEM_WAITERS = 2,
	RWSEM_UNUSED = 0xf8,
	READER_SHIFT = 8,
	READER_OWNED = 1,
	MUTEX_WAITERS = 1
};

/* A waiter's entry is on its own stack, and names it. The entries of both kinds of lock have the same layout. */
static struct sf_kernel_task *waiter_at(struct sf_kcore *kcore, uint64_t entry)
{
	struct sf_kernel_task *task =
		sf_kcore_task_at(kcore, sf_kcore_word(kcore, entry + kcore->at.rwsem.waiter_task));

	return task && entry - task->stack < SF_STACK_BYTES ? task : NULL;
}

/* Returns the one entry of that list that is no waiter's, which is in the lock; or 0. Every waiter learns of it. */
static uint64_t find_head(struct sf_kcore *kcore, uint64_t own)
{
	SF_FREE struct SF_VEC(struct sf_kernel_task *) waiters = { 0 };
	uint64_t entry = own, head = 0;

	for (int i = 0; !i || entry != own; i++, entry = sf_kcore_word(kcore, entry)) {
		struct sf_kernel_task *task = waiter_at(kcore, entry), **slot = task ? SF_PUSH(waiters) : NULL;

		if (i == MOST_WAITERS || (!task && head) || !entry)
			return 0;
		if (slot)
			*slot = task;
		head = task ? head : entry;
	}
	SF_EACH(waiter, waiters)
		(*waiter)->queue = head;
	return head;
}

static bool is_in_ring(struct sf_kcore *kcore, uint64_t own, uint64_t wanted)
{
	uint64_t entry = own;

	for (int i = 0; i < MOST_WAITERS && entry != wanted && waiter_at(kcore, entry); i++)
		if ((entry = sf_kcore_word(kcore, entry)) == own)
			break;
	return entry == wanted;
}

/*
 * Where a lock has first_waiter, its waiters form a ring without a head, and nothing in the ring leads to the lock. But
 * a waiter needs the lock's address when it wakes, so that is on its stack. Returns the address of first_waiter, or 0.
 */
static uint64_t find_first_waiter(struct sf_kcore *kcore, const struct sf_kernel_stack *stack, uint64_t own)
{
	const uint64_t offsets[] = { kcore->at.rwsem.waiters, kcore->at.mutex.waiters };

	for (size_t i = 0; i < stack->n * SF_LEN(offsets); i++) {
		const uint64_t field = stack->words[i / SF_LEN(offsets)] + offsets[i % SF_LEN(offsets)];
		const uint64_t first = field - stack->task->stack < SF_STACK_BYTES ? 0 : sf_kcore_word(kcore, field);

		/* The ring's own links point to its entries too. */
		if (first && waiter_at(kcore, first) && !waiter_at(kcore, field) && !waiter_at(kcore, field - 8) &&
		    is_in_ring(kcore, own, first))
			return field;
	}
	return 0;
}

/* Every waiter learns of it, as in find_head. */
static uint64_t find_lock_of_ring(struct sf_kcore *kcore, const struct sf_kernel_stack *stack, uint64_t own)
{
	const uint64_t field = find_first_waiter(kcore, stack, own);
	struct sf_kernel_task *task;

	for (uint64_t entry = own; field && (task = waiter_at(kcore, entry)) && task->queue != field;
	     entry = sf_kcore_word(kcore, entry))
		task->queue = field;
	return field;
}

static uint64_t find_queue(struct sf_kcore *kcore, const struct sf_kernel_stack *stack)
{
	const bool is_ring = kcore->at.rwsem.first_waiter == kcore->at.rwsem.waiters;
	size_t distance = kcore->at.rwsem.waiter_task / 8;

	for (size_t i = distance; i < stack->n; i++) {
		uint64_t entry = stack->address + 8 * (i - distance);

		if (stack->words[i] != stack->task->address ||
		    !(sf_kcore_is_linked(kcore, entry) || (is_ring && stack->words[i - distance] == entry)))
			continue;

		uint64_t head = stack->task->queue ? stack->task->queue :
				is_ring            ? find_lock_of_ring(kcore, stack, entry) :
						     find_head(kcore, entry);

		if (head)
			return head;
	}
	return 0;
}

static bool is_memory_map(const struct sf_kcore *kcore, uint64_t address)
{
	SF_EACH(task, kcore->tasks)
		if (task->mm == address)
			return true;
	return false;
}

static bool mentions(struct sf_kcore *kcore, struct sf_kernel_task *task, uint64_t address)
{
	SF_FREE struct sf_kernel_stack *stack = malloc(sizeof(*stack));

	if (!address || !stack || !sf_kcore_stack(kcore, task, stack))
		return false;
	for (size_t i = 0; i < stack->n; i++)
		if (stack->words[i] == address)
			return true;
	return false;
}

/*
 * The owner of a reader's rwsem is only the last reader to have taken it, which may have let go since. A reader that
 * holds others up is itself held up, and works on the inode, or in the memory map, that the lock is part of.
 */
static const struct sf_kernel_task *guess_reader(struct sf_kcore *kcore, struct sf_kernel_task *last, uint64_t queue,
						 uint64_t inode, uint64_t mm)
{
	int suspects = 0;

	if (last && last->queue != queue && ((last->blocked && !inode) || mentions(kcore, last, inode)))
		return last;
	SF_EACH(task, kcore->tasks)
		if (task->blocked && task->mm && task->queue != queue && suspects++ < MOST_SUSPECTS &&
		    (task->mm == mm || mentions(kcore, task, inode)))
			return task;
	return NULL;
}

static bool take_rwsem(struct sf_kcore *kcore, uint64_t queue, struct sf_kernel_lock *lock)
{
	const struct sf_layout *at = &kcore->at;
	uint64_t rwsem = queue - at->rwsem.waiters, mm = rwsem - at->rwsem.mmap_lock;
	uint64_t count = sf_kcore_word(kcore, rwsem + at->rwsem.count),
		 owner = sf_kcore_word(kcore, rwsem + at->rwsem.owner);
	struct sf_kernel_task *last = sf_kcore_task_at(kcore, owner & ~(uint64_t)FLAGS);
	bool read = owner & READER_OWNED, written = count & WRITER_LOCKED;

	if (!(count & RWSEM_WAITERS) || count & RWSEM_UNUSED || count >> READER_SHIFT > MOST_WAITERS ||
	    read == written || (read && !(count >> READER_SHIFT)))
		return false;
	lock->object = sf_vfs_of_inode(kcore, rwsem - at->inode.rwsem);
	if (!lock->object.inode && sf_vfs_is_super(kcore, rwsem - at->super.umount))
		lock->object.super = rwsem - at->super.umount;
	mm = !lock->object.super && is_memory_map(kcore, mm) ? mm : 0;
	lock->kind = lock->object.inode ? "inode" : lock->object.super ? "superblock" : mm ? "mmap_lock" : "rwsem";
	lock->probably = read;

	const struct sf_kernel_task *holder = read ? guess_reader(kcore, last, queue, lock->object.inode, mm) : last;

	lock->holder = holder ? holder->tid : 0;
	return true;
}

struct sf_kernel_lock sf_kcore_lock(struct sf_kcore *kcore, const struct sf_kernel_stack *stack)
{
	const struct sf_layout *at = &kcore->at;
	struct sf_kernel_lock lock = { 0 };
	uint64_t queue = sf_kcore_shows_locks(kcore) ? find_queue(kcore, stack) : 0;

	if (!queue || take_rwsem(kcore, queue, &lock))
		return lock;

	uint64_t owner = sf_kcore_word(kcore, queue - at->mutex.waiters + at->mutex.owner);
	const struct sf_kernel_task *holder =
		owner & MUTEX_WAITERS ? sf_kcore_task_at(kcore, owner & ~(uint64_t)FLAGS) : NULL;

	return holder ? (struct sf_kernel_lock){ .kind = "mutex", .holder = holder->tid } : lock;
}

bool sf_kcore_shows_locks(const struct sf_kcore *kcore)
{
	const struct sf_layout *at = &kcore->at;

	return (at->rwsem.count | at->rwsem.owner | at->rwsem.waiters | at->rwsem.waiter_task | at->mutex.owner |
		at->mutex.waiters) != SF_ABSENT &&
	       at->mutex.waiter_task == at->rwsem.waiter_task;
}
