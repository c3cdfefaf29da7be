#include "lib/kernel/layout.h"

#include "lib/base/text.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#define DEEPEST 8

#define NEEDED(member, type, paths)                                   \
	{                                                             \
		offsetof(struct sf_layout, member), type, paths, true \
	}
#define WANTED(member, type, paths)                                    \
	{                                                              \
		offsetof(struct sf_layout, member), type, paths, false \
	}

/* Of the paths, which have spaces between them, the first that this kernel has is taken. */
static const struct field {
	size_t member;
	const char *type, *paths;
	bool needed;
} fields[] = {
	NEEDED(task.state, "task_struct", "__state state"),
	NEEDED(task.stack, "task_struct", "stack"),
	NEEDED(task.sp, "task_struct", "thread.sp thread.cpu_context.sp thread.ksp"),
	NEEDED(task.tasks, "task_struct", "tasks"),
	NEEDED(task.mm, "task_struct", "mm"),
	NEEDED(task.pid, "task_struct", "pid"),
	NEEDED(task.tgid, "task_struct", "tgid"),
	NEEDED(task.signal, "task_struct", "signal"),
	NEEDED(task.thread_node, "task_struct", "thread_node"),
	NEEDED(task.switches, "task_struct", "nvcsw"),
	NEEDED(task.nameidata, "task_struct", "nameidata"),
	NEEDED(task.fs, "task_struct", "fs"),
	NEEDED(task.files, "task_struct", "files"),
	NEEDED(task.nsproxy, "task_struct", "nsproxy"),
	NEEDED(of_task.thread_head, "signal_struct", "thread_head"),
	NEEDED(of_task.pwd, "fs_struct", "pwd"),
	NEEDED(of_task.fdt, "files_struct", "fdt"),
	NEEDED(of_task.fd, "fdtable", "fd"),
	NEEDED(of_task.mnt_ns, "nsproxy", "mnt_ns"),
	NEEDED(super.root, "super_block", "s_root"),
	NEEDED(super.type, "super_block", "s_type"),
	NEEDED(super.type_name, "file_system_type", "name"),
	NEEDED(super.frozen, "super_block", "s_writers.frozen"),
	NEEDED(super.mounts, "super_block", "s_mounts"),
	NEEDED(super.umount, "super_block", "s_umount"),
	NEEDED(inode.super, "inode", "i_sb"),
	NEEDED(inode.mapping, "inode", "i_mapping"),
	NEEDED(inode.data, "inode", "i_data"),
	NEEDED(inode.host, "address_space", "host"),
	NEEDED(inode.dentries, "inode", "i_dentry"),
	NEEDED(inode.rwsem, "inode", "i_rwsem"),
	NEEDED(dentry.parent, "dentry", "d_parent"),
	NEEDED(dentry.name, "dentry", "d_name.name"),
	NEEDED(dentry.inode, "dentry", "d_inode"),
	NEEDED(dentry.super, "dentry", "d_sb"),
	NEEDED(dentry.count, "dentry", "d_lockref.count"),
	NEEDED(dentry.alias, "dentry", "d_u.d_alias d_alias"),
	NEEDED(file.path, "file", "f_path"),
	NEEDED(file.inode, "file", "f_inode"),
	WANTED(held.count, "files_struct", "count"),
	WANTED(held.own_fd, "files_struct", "fdtab.fd"),
	WANTED(held.own_array, "files_struct", "fd_array"),
	WANTED(held.most_fds, "fdtable", "max_fds"),
	WANTED(held.task_works, "task_struct", "task_works"),
	WANTED(held.file_work, "file", "f_task_work f_rcuhead f_u.fu_rcuhead"),
	WANTED(held.private_data, "file", "private_data"),
	WANTED(held.rdev, "inode", "i_rdev"),
	WANTED(held.inode_private, "inode", "i_private"),
	NEEDED(mount.parent, "mount", "mnt_parent"),
	NEEDED(mount.mountpoint, "mount", "mnt_mountpoint"),
	NEEDED(mount.vfsmount, "mount", "mnt"),
	NEEDED(mount.root, "mount", "mnt.mnt_root"),
	NEEDED(mount.super, "mount", "mnt.mnt_sb"),
	NEEDED(mount.id, "mount", "mnt_id"),
	NEEDED(mount.ns, "mount", "mnt_ns"),
	WANTED(mount.instance, "mount", "mnt_instance"),
	WANTED(mount.next_for_super, "mount", "mnt_next_for_sb"),
	NEEDED(lookup.path, "nameidata", "path"),
	NEEDED(lookup.filename, "nameidata", "name"),
	NEEDED(lookup.dfd, "nameidata", "dfd"),
	NEEDED(lookup.name, "filename", "name"),
	WANTED(page_wait.page, "wait_page_queue", "folio page"),
	WANTED(page_wait.task, "wait_page_queue", "wait.private"),
	WANTED(page_wait.entry, "wait_page_queue", "wait.entry"),
	NEEDED(page_wait.mapping, "page", "mapping"),
	WANTED(rwsem.count, "rw_semaphore", "count"),
	WANTED(rwsem.owner, "rw_semaphore", "owner"),
	WANTED(rwsem.waiters, "rw_semaphore", "wait_list first_waiter"),
	WANTED(rwsem.first_waiter, "rw_semaphore", "first_waiter"),
	WANTED(rwsem.waiter_task, "rwsem_waiter", "task"),
	NEEDED(rwsem.mmap_lock, "mm_struct", "mmap_lock mmap_sem"),
	WANTED(mutex.owner, "mutex", "owner"),
	WANTED(mutex.waiters, "mutex", "wait_list first_waiter"),
	WANTED(mutex.waiter_task, "mutex_waiter", "task"),
};

static const struct btf_type *type_of(const struct btf *btf, const struct btf_member *member)
{
	int id = btf__resolve_type(btf, member->type);

	return id < 0 ? NULL : btf__type_by_id(btf, (uint32_t)id);
}

/* The offset of a path such as "d_u.d_alias". As in C, the members of a member without a name count as the type's. */
static uint64_t offset_of(const struct btf *btf, const struct btf_type *type, const char *path, int depth)
{
	size_t length = strcspn(path, ". ");

	for (uint16_t i = 0; type && depth < DEEPEST && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		const char *name = btf__name_by_offset(btf, member->name_off);
		uint64_t inside = SF_ABSENT;

		if (!name || !*name)
			inside = offset_of(btf, type_of(btf, member), path, depth + 1);
		else if (strlen(name) == length && strncmp(name, path, length) == 0)
			inside = path[length] == '.' ?
					 offset_of(btf, type_of(btf, member), path + length + 1, depth + 1) :
					 0;
		if (inside != SF_ABSENT)
			return btf_member_bit_offset(type, i) / 8 + inside;
	}
	return SF_ABSENT;
}

static uint64_t *slot_of(struct sf_layout *layout, const struct field *field)
{
	return (uint64_t *)((char *)layout + field->member);
}

static void take_struct(const struct btf *btf, const struct btf_type *type, struct sf_layout *layout)
{
	const char *name = btf__name_by_offset(btf, type->name_off);

	for (const struct field *field = fields; name && field < fields + SF_LEN(fields); field++) {
		uint64_t *slot = slot_of(layout, field);

		if (*name != *field->type || strcmp(name, field->type) != 0)
			continue;
		for (const char *path = field->paths; *path && *slot == SF_ABSENT; path += *path == ' ') {
			*slot = offset_of(btf, type, path, 0);
			path = strchrnul(path, ' ');
		}
	}
}

int sf_layout_load(struct sf_layout *layout, struct sf_err *err)
{
	const struct btf_type *type;
	char path[SF_PATH];

	SF_SET(path, "%s/kernel/btf/vmlinux", sf_roots.sys);
	if (access(path, R_OK) < 0)
		return sf_fail(err, "the kernel has no type information in %s: %m", path);
	libbpf_set_print(NULL);

	struct btf *btf = btf__parse_raw(path);

	if (libbpf_get_error(btf))
		return sf_fail(err, "libbpf cannot read %s", path);
	memset(layout, 0xff, sizeof(*layout));
	/* One pass, because a search by name goes through all 100,000 types each time. */
	for (uint32_t id = 1; (type = btf__type_by_id(btf, id)); id++)
		if (btf_is_struct(type))
			take_struct(btf, type, layout);
	btf__free(btf);
	for (const struct field *field = fields; field < fields + SF_LEN(fields); field++)
		if (field->needed && *slot_of(layout, field) == SF_ABSENT)
			return sf_fail(err, "this kernel's struct %s has no field %s", field->type, field->paths);
	return 0;
}
