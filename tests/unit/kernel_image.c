#include "tests/unit/kernel_image.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#define AT image_layout
#define WORD(address) image->words[((address)-IMAGE_BASE) / 8]

const struct sf_layout image_layout = {
	.task = { .state = 0,
		  .stack = 8,
		  .sp = 16,
		  .tasks = 24,
		  .mm = 40,
		  .pid = 48,
		  .tgid = 48,
		  .signal = 56,
		  .thread_node = 64,
		  .switches = 80,
		  .nameidata = 88,
		  .fs = 96,
		  .files = 104,
		  .nsproxy = 112 },
	.of_task = { .thread_head = 0, .pwd = 0, .fdt = 0, .fd = 8, .mnt_ns = 0 },
	.super = { .root = 0, .type = 8, .type_name = 0, .frozen = 16, .mounts = 24, .umount = 40 },
	.inode = { .super = 0, .mapping = 8, .dentries = 16, .data = 24, .host = 0, .rwsem = 32 },
	.dentry = { .parent = 0, .name = 8, .inode = 16, .super = 24, .count = 32, .alias = 40 },
	.file = { .path = 16, .inode = 32 },
	.mount = { .parent = 0,
		   .mountpoint = 8,
		   .vfsmount = 16,
		   .root = 16,
		   .super = 24,
		   .id = 32,
		   .ns = 40,
		   .instance = 48,
		   .next_for_super = SF_ABSENT },
	.lookup = { .path = 0, .filename = 16, .name = 0, .dfd = 24 },
	.page_wait = { .page = 0, .task = 8, .entry = 16, .mapping = 0 },
	.rwsem = { .count = 0, .owner = 8, .waiters = 24, .waiter_task = 16, .mmap_lock = 8 },
	.mutex = { .owner = 0, .waiters = 16, .waiter_task = 16 },
};

static uint64_t allocate(struct kernel_image *image, size_t words)
{
	image->used += words;
	if (image->used > IMAGE_OBJECT_WORDS)
		abort();
	return IMAGE_BASE + 8 * (image->used - words);
}

/* At most seven letters. */
static uint64_t text(struct kernel_image *image, const char *letters)
{
	uint64_t address = allocate(image, 1);

	memcpy(&WORD(address), letters, strlen(letters) + 1);
	return address;
}

static uint64_t pointer_to(struct kernel_image *image, uint64_t target)
{
	uint64_t address = allocate(image, 1);

	WORD(address) = target;
	return address;
}

static void link_after(struct kernel_image *image, uint64_t head, uint64_t entry)
{
	uint64_t next = WORD(head) ? WORD(head) : head;

	WORD(head) = WORD(next + 8) = entry;
	WORD(entry) = next;
	WORD(entry + 8) = head;
}

static uint64_t add_file(struct kernel_image *image, uint64_t super, uint64_t parent, const char *name)
{
	uint64_t dentry = allocate(image, 7), inode = allocate(image, 9);

	WORD(inode + AT.inode.super) = WORD(dentry + AT.dentry.super) = super;
	WORD(inode + AT.inode.mapping) = inode + AT.inode.data;
	WORD(inode + AT.inode.data) = WORD(dentry + AT.dentry.inode) = inode;
	WORD(inode + AT.inode.dentries) = dentry + AT.dentry.alias;
	WORD(dentry + AT.dentry.parent) = parent ? parent : dentry;
	WORD(dentry + AT.dentry.name) = text(image, name);
	WORD(dentry + AT.dentry.count) = 1;
	return dentry;
}

static uint64_t add_mount(struct kernel_image *image, const char *type, uint64_t id, uint64_t parent, const char *point)
{
	uint64_t super = allocate(image, 10), mount = allocate(image, 8);

	WORD(super + AT.super.type) = pointer_to(image, text(image, type));
	WORD(super + AT.super.root) = WORD(mount + AT.mount.root) = add_file(image, super, 0, "/");
	WORD(mount + AT.mount.super) = super;
	WORD(mount + AT.mount.id) = WORD(mount + AT.mount.ns) = id;
	WORD(mount + AT.mount.parent) = parent ? parent : mount;
	if (parent)
		WORD(mount + AT.mount.mountpoint) =
			add_file(image, WORD(parent + AT.mount.super), WORD(parent + AT.mount.root), point);
	link_after(image, super + AT.super.mounts, mount + AT.mount.instance);
	return mount;
}

static uint64_t stack_address(pid_t tid)
{
	return IMAGE_BASE + 4096 + (uint64_t)(tid - 100) * 16384 - 8UL * IMAGE_STACK_WORDS;
}

uint64_t *image_stack(struct kernel_image *image, pid_t tid)
{
	return &WORD(stack_address(tid));
}

static uint64_t add_task(struct kernel_image *image, pid_t tid)
{
	uint64_t task = allocate(image, 15), signal = allocate(image, 2);

	WORD(task + AT.task.state) = WORD(task + AT.task.switches) = 2;
	WORD(task + AT.task.pid) = (uint64_t)tid;
	WORD(task + AT.task.signal) = signal;
	WORD(task + AT.task.sp) = stack_address(tid);
	WORD(task + AT.task.stack) = stack_address(tid) + 8UL * IMAGE_STACK_WORDS - 16384;
	link_after(image, signal, task + AT.task.thread_node);
	link_after(image, image->init_task + AT.task.tasks, task + AT.task.tasks);
	return task;
}

static void add_waiter(struct kernel_image *image, uint64_t queue, uint64_t task)
{
	uint64_t entry = WORD(task + AT.task.sp) + 32;

	link_after(image, queue, entry);
	WORD(entry + AT.rwsem.waiter_task) = task;
}

void image_build(struct kernel_image *image)
{
	memset(image, 0, sizeof(*image));
	image->init_task = allocate(image, 15);

	uint64_t home = add_mount(image, "nfs4", 7, add_mount(image, "ext4", 1, 0, ""), "home"), tasks[IMAGE_TASKS];
	uint64_t super = WORD(home + AT.mount.super), run = add_file(image, super, WORD(home + AT.mount.root), "run");

	image->ckpt = add_file(image, super, run, "ckpt");
	image->log = add_file(image, super, run, "log");
	for (pid_t i = 0; i < IMAGE_TASKS; i++)
		tasks[i] = add_task(image, 101 + i);

	uint64_t inode = WORD(image->ckpt + AT.dentry.inode), rwsem = inode + AT.inode.rwsem,
		 page_wait = stack_address(101) + 16;

	WORD(page_wait + AT.page_wait.page) = pointer_to(image, WORD(image->log + AT.dentry.inode) + AT.inode.data);
	WORD(page_wait + AT.page_wait.task) = tasks[0];
	link_after(image, allocate(image, 2), page_wait + AT.page_wait.entry);
	image_stack(image, 101)[10] = inode;
	WORD(rwsem + AT.rwsem.count) = 3;
	WORD(rwsem + AT.rwsem.owner) = tasks[0];
	add_waiter(image, rwsem + AT.rwsem.waiters, tasks[1]);

	uint64_t lookup = allocate(image, 4);

	WORD(tasks[2] + AT.task.nameidata) = WORD(tasks[2] + AT.task.fs) = lookup;
	WORD(lookup) = home + AT.mount.vfsmount;
	WORD(lookup + 8) = run;
	WORD(lookup + AT.lookup.filename) = pointer_to(image, text(image, "./new"));
	WORD(lookup + AT.lookup.dfd) = (uint32_t)AT_FDCWD;
	for (int i = 0; i < 2; i++) {
		uint64_t mutex = allocate(image, 5) + 8;

		WORD(mutex + AT.mutex.owner) = tasks[4 - i] | 1;
		add_waiter(image, mutex + AT.mutex.waiters, tasks[3 + i]);
	}
	memcpy(image_stack(image, 106), (uint64_t[]){ run, inode, image->ckpt, 0, inode, image->log },
	       6 * sizeof(uint64_t));
}

void image_use_rings(struct kernel_image *image)
{
	static const pid_t waiters[] = { 102, 104, 105 };

	image->has_rings = true;
	for (size_t i = 0; i < SF_LEN(waiters); i++) {
		const uint64_t entry = stack_address(waiters[i]) + 32, queue = WORD(entry);

		WORD(entry) = WORD(entry + 8) = entry;
		WORD(queue + 8) = 0;
		image_stack(image, waiters[i])[12] = queue - (i ? AT.mutex.waiters : AT.rwsem.waiters);
	}
}

int image_attach(const struct kernel_image *image, struct sf_kcore *kcore)
{
	const struct {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
	} head = {
		{ .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64 },
		  .e_phoff = sizeof(Elf64_Ehdr),
		  .e_phnum = 1 },
		{ .p_type = PT_LOAD, .p_offset = sizeof(head), .p_vaddr = IMAGE_BASE, .p_filesz = sizeof(image->words) }
	};
	int fd = memfd_create("kcore", MFD_CLOEXEC);
	struct sf_layout layout = image_layout;

	layout.rwsem.first_waiter = image->has_rings ? layout.rwsem.waiters : SF_ABSENT;
	if (write(fd, &head, sizeof(head)) < 0 || write(fd, image->words, sizeof(image->words)) < 0)
		abort();
	return sf_kcore_attach(kcore, fd, &layout, image->init_task, NULL);
}
