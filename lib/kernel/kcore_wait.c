#include "lib/kernel/kcore_wait.h"

#include "lib/base/text.h"

#include <fcntl.h>

#define MOST_CANDIDATES 32
#define MOST_DESCRIPTORS (1 << 24)

#define FIELD(address, member) sf_kcore_word(kcore, (address) + kcore->at.member)

/* The files and filesystems that the words of a stack point to, innermost first. */
struct candidates {
	size_t n;
	struct candidate {
		struct sf_vfs_object object;
		int words;
	} at[MOST_CANDIDATES];
};

static bool fits(struct sf_kcore *kcore, const struct sf_kernel_question *question, uint64_t super)
{
	char type[32];

	if (!super)
		return false;
	if (question->frozen)
		return sf_kcore_int(kcore, super + kcore->at.super.frozen) & 0xff;
	return sf_kcore_text(kcore, FIELD(FIELD(super, super.type), super.type_name), type, sizeof(type)) &&
	       sf_matches(question->types, type);
}

static void count(struct candidates *candidates, struct sf_vfs_object object)
{
	struct candidate *same = candidates->at;

	while (same < candidates->at + candidates->n &&
	       (same->object.super != object.super || same->object.inode != object.inode))
		same++;
	if (same == candidates->at + MOST_CANDIDATES)
		return;
	if (same == candidates->at + candidates->n)
		candidates->at[candidates->n++] = (struct candidate){ object, 0 };
	if (object.mount && !same->object.mount)
		same->object = object;
	same->words++;
}

static void find_candidates(struct sf_kcore *kcore, const struct sf_kernel_stack *stack, struct candidates *candidates)
{
	candidates->n = 0;
	for (size_t i = 0; i < stack->n; i++) {
		uint64_t word = stack->words[i];

		if (!(word >> 63) || word % 8 || word - stack->task->stack < SF_STACK_BYTES / 4)
			continue;

		struct sf_vfs_object object = sf_vfs_identify(kcore, word);

		if (object.dentry == word && i > 0)
			object = sf_vfs_of_path(kcore, stack->words[i - 1], word);
		/* A file that nobody holds any more is what an earlier call has left behind. */
		if (object.super && (object.dentry || !object.inode))
			count(candidates, object);
	}
}

/*
 * Earlier calls leave words behind in the unused parts of frames. The file that is being worked on is passed from
 * frame to frame, so it must be both the innermost and the commonest. The folders above it are no rivals.
 */
static struct sf_vfs_object choose(struct sf_kcore *kcore, const struct sf_kernel_question *question,
				   const struct candidates *candidates)
{
	const struct candidate *end = candidates->at + candidates->n, *first = NULL, *best = NULL;
	int own_words = 0, other_words = 0;

	for (const struct candidate *one = candidates->at; one < end; one++) {
		if (!fits(kcore, question, one->object.super))
			continue;
		first = first ? first : one;
		*(one->object.super == first->object.super ? &own_words : &other_words) += one->words;
		if (one->object.super == first->object.super && one->object.inode &&
		    (!best || one->words > best->words))
			best = one;
	}
	if (own_words <= other_words)
		return (struct sf_vfs_object){ 0 };

	bool sure = best && best->words > 1;

	for (const struct candidate *one = first; sure && one < end; one++)
		sure = one == best || !one->object.inode || one->object.super != best->object.super ||
		       (one > best && one->words < best->words) ||
		       (one->words < best->words && sf_vfs_is_below(kcore, best->object.dentry, one->object.dentry));
	if (sure)
		return best->object;
	/* Mounts of one NFS export share a superblock, and only a file tells them apart. */
	return (struct sf_vfs_object){ .super = first->object.super,
				       .mount = sf_vfs_mount(kcore, best ? &best->object : &first->object) };
}

/* A task that waits for a page has a wait_page_queue on its stack, which is linked for as long as it waits. */
static struct sf_vfs_object find_page(struct sf_kcore *kcore, const struct sf_kernel_stack *stack)
{
	const struct sf_layout *at = &kcore->at;

	for (size_t i = 0; i < stack->n && at->page_wait.task != SF_ABSENT; i++) {
		uint64_t queue = stack->address + 8 * i - at->page_wait.task;

		if (stack->words[i] != stack->task->address || !sf_kcore_is_linked(kcore, queue + at->page_wait.entry))
			continue;

		uint64_t mapping = FIELD(FIELD(queue, page_wait.page), page_wait.mapping);
		struct sf_vfs_object object = sf_vfs_of_inode(kcore, FIELD(mapping, inode.host));

		if (object.inode && FIELD(object.inode, inode.mapping) == mapping)
			return object;
	}
	return (struct sf_vfs_object){ 0 };
}

static void name_object(struct sf_kcore *kcore, const struct sf_vfs_object *object, struct sf_kernel_wait *wait)
{
	uint64_t mount = object->super ? sf_vfs_mount(kcore, object) : 0;

	wait->mount = mount ? sf_kcore_int(kcore, mount + kcore->at.mount.id) : -1;
	wait->unmounted = object->super && !mount;
	if (mount && object->dentry)
		sf_vfs_path(kcore, mount, object->dentry, wait->file);
}

/* Where a relative name starts from: the task's working folder, or a descriptor. */
static struct sf_vfs_object base_of(struct sf_kcore *kcore, uint64_t task, uint64_t lookup)
{
	int32_t fd = sf_kcore_int(kcore, lookup + kcore->at.lookup.dfd);

	if (fd == AT_FDCWD)
		return sf_vfs_path_at(kcore, FIELD(task, task.fs) + kcore->at.of_task.pwd);
	if (fd < 0 || fd >= MOST_DESCRIPTORS)
		return (struct sf_vfs_object){ 0 };

	uint64_t files = FIELD(FIELD(FIELD(task, task.files), of_task.fdt), of_task.fd);

	return sf_vfs_path_at(kcore, sf_kcore_word(kcore, files + 8 * (uint64_t)fd) + kcore->at.file.path);
}

/* The file is the name that was asked for, and the mount is the one that the lookup has reached. */
static bool name_lookup(struct sf_kcore *kcore, const struct sf_kernel_question *question, uint64_t task,
			struct sf_kernel_wait *wait)
{
	uint64_t lookup = FIELD(task, task.nameidata);
	struct sf_vfs_object reached = sf_vfs_path_at(kcore, lookup + kcore->at.lookup.path), base;
	char name[SF_PATH], folder[SF_PATH] = "";

	if (!reached.mount || !(question->any_lookup || fits(kcore, question, reached.super)))
		return false;
	name_object(kcore, &reached, wait);
	wait->file[0] = '\0';
	if (!sf_kcore_text(kcore, FIELD(FIELD(lookup, lookup.filename), lookup.name), name, sizeof(name)))
		return true;
	if (name[0] != '/' &&
	    !((base = base_of(kcore, task, lookup)).mount && sf_vfs_path(kcore, base.mount, base.dentry, folder)))
		return true;
	if (!SF_SET(wait->file, "%s%s%s", folder, folder[0] && folder[1] ? "/" : "",
		    name + (sf_starts(name, "./") ? 2 : 0)))
		wait->file[0] = '\0';
	return true;
}

static void name_file(struct sf_kcore *kcore, const struct sf_kernel_question *question,
		      const struct sf_kernel_stack *stack, struct sf_kernel_wait *wait)
{
	struct sf_vfs_object object = find_page(kcore, stack);
	struct sf_kernel_question about_lookup = *question;
	struct candidates candidates;

	about_lookup.any_lookup |= wait->lock.object.inode != 0;
	if (!object.dentry && name_lookup(kcore, &about_lookup, stack->task->address, wait))
		return;
	object = object.super ? object : wait->lock.object;
	if (!object.super && !question->types && !question->frozen)
		return;
	find_candidates(kcore, stack, &candidates);
	if (!object.super)
		object = choose(kcore, question, &candidates);
	/* An inode does not say through which mount it was reached. */
	for (size_t i = 0; i < candidates.n && !object.mount; i++)
		if (object.inode && candidates.at[i].object.inode == object.inode)
			object = candidates.at[i].object;
	name_object(kcore, &object, wait);
}

void sf_kcore_wait(struct sf_kcore *kcore, const struct sf_kernel_question *question, struct sf_kernel_wait *wait)
{
	struct sf_kernel_task *task = sf_kcore_task(kcore, question->tid);
	SF_FREE struct sf_kernel_stack *stack = malloc(sizeof(*stack));

	*wait = (struct sf_kernel_wait){ .mount = -1 };
	if (!task || !stack || !sf_kcore_stack(kcore, task, stack))
		return;
	wait->lock = sf_kcore_lock(kcore, stack);
	name_file(kcore, question, stack, wait);
	if (!sf_kcore_has_slept(kcore, stack))
		*wait = (struct sf_kernel_wait){ .mount = -1 };
}
