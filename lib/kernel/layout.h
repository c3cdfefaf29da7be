/* Where the running kernel keeps the fields that we read, by its own type information (BTF). */
#ifndef SF_LAYOUT_H
#define SF_LAYOUT_H

#include "lib/base/util.h"

#define SF_ABSENT UINT64_MAX /* this kernel lacks the field, and we do without what needs it */

/* Offsets in bytes. */
struct sf_layout {
	struct {
		uint64_t state, stack, sp, tasks, mm, pid, tgid, signal, thread_node, switches, nameidata, fs, files,
			nsproxy;
	} task;
	struct {
		uint64_t thread_head, pwd, fdt, fd, mnt_ns;
	} of_task; /* in the structures that a task points to */
	struct {
		uint64_t root, type, type_name, frozen, mounts, umount;
	} super;
	struct {
		uint64_t super, mapping, data, host, dentries, rwsem;
	} inode;
	struct {
		uint64_t parent, name, inode, super, count, alias;
	} dentry;
	struct {
		uint64_t path, inode;
	} file;
	struct {
		uint64_t count, own_fd, own_array, most_fds, task_works, file_work, private_data, rdev, inode_private;
	} held; /* for finding the files that a task holds, even in its exit */
	struct {
		uint64_t parent, mountpoint, vfsmount, root, super, id, ns, instance, next_for_super;
	} mount;
	struct {
		uint64_t path, filename, name, dfd;
	} lookup;
	struct {
		uint64_t page, task, entry, mapping;
	} page_wait;
	struct {
		uint64_t count, owner, waiters, first_waiter, waiter_task, mmap_lock;
	} rwsem;
	struct {
		uint64_t owner, waiters, waiter_task;
	} mutex;
};

int sf_layout_load(struct sf_layout *layout, struct sf_err *err);

#endif
