#include "lib/kernel/kcore_vfs.h"

#include <limits.h>

#define DEEPEST 256
#define MOST_LINKS 64
#define MOST_MOUNTS 4096

#define FIELD(address, member) sf_kcore_word(kcore, (address) + kcore->at.member)

bool sf_vfs_is_super(struct sf_kcore *kcore, uint64_t address)
{
	uint64_t root = FIELD(address, super.root);

	return root && FIELD(root, dentry.super) == address && FIELD(root, dentry.parent) == root;
}

static bool is_inode(struct sf_kcore *kcore, uint64_t address)
{
	return address && FIELD(address + kcore->at.inode.data, inode.host) == address &&
	       sf_vfs_is_super(kcore, FIELD(address, inode.super));
}

static bool is_held(struct sf_kcore *kcore, uint64_t dentry)
{
	return sf_kcore_int(kcore, dentry + kcore->at.dentry.count) > 0;
}

struct sf_vfs_object sf_vfs_of_inode(struct sf_kcore *kcore, uint64_t inode)
{
	struct sf_vfs_object object = { 0 };

	if (!is_inode(kcore, inode))
		return object;
	object = (struct sf_vfs_object){ .super = FIELD(inode, inode.super), .inode = inode };

	uint64_t alias = FIELD(inode, inode.dentries);

	for (int i = 0; alias && i < MOST_LINKS && !object.dentry; i++, alias = sf_kcore_word(kcore, alias)) {
		uint64_t dentry = alias - kcore->at.dentry.alias;

		if (FIELD(dentry, dentry.inode) == inode && is_held(kcore, dentry))
			object.dentry = dentry;
	}
	return object;
}

static struct sf_vfs_object of_dentry(struct sf_kcore *kcore, uint64_t dentry)
{
	uint64_t super = FIELD(dentry, dentry.super), inode = FIELD(dentry, dentry.inode);

	if (!super || FIELD(FIELD(dentry, dentry.parent), dentry.super) != super || !is_inode(kcore, inode) ||
	    FIELD(inode, inode.super) != super)
		return (struct sf_vfs_object){ 0 };
	return (struct sf_vfs_object){ super, inode, is_held(kcore, dentry) ? dentry : 0, 0 };
}

static struct sf_vfs_object of_vfsmount(struct sf_kcore *kcore, uint64_t vfsmount)
{
	uint64_t mount = vfsmount - kcore->at.mount.vfsmount, super = FIELD(mount, mount.super);

	if (!super || FIELD(FIELD(mount, mount.root), dentry.super) != super || !sf_vfs_is_super(kcore, super) ||
	    sf_kcore_int(kcore, mount + kcore->at.mount.id) <= 0 || !FIELD(FIELD(mount, mount.parent), mount.root))
		return (struct sf_vfs_object){ 0 };
	return (struct sf_vfs_object){ .super = super, .mount = mount };
}

struct sf_vfs_object sf_vfs_of_path(struct sf_kcore *kcore, uint64_t vfsmount, uint64_t dentry)
{
	struct sf_vfs_object object = of_dentry(kcore, dentry);

	if (object.super && of_vfsmount(kcore, vfsmount).super == object.super)
		object.mount = vfsmount - kcore->at.mount.vfsmount;
	return object;
}

struct sf_vfs_object sf_vfs_path_at(struct sf_kcore *kcore, uint64_t address)
{
	return sf_vfs_of_path(kcore, sf_kcore_word(kcore, address), sf_kcore_word(kcore, address + 8));
}

struct sf_vfs_object sf_vfs_identify(struct sf_kcore *kcore, uint64_t address)
{
	struct sf_vfs_object object = sf_vfs_path_at(kcore, address + kcore->at.file.path);

	if (object.mount && FIELD(address, file.inode) == object.inode)
		return object;
	if ((object = of_dentry(kcore, address)).super || (object = sf_vfs_of_inode(kcore, address)).super ||
	    (object = sf_vfs_of_inode(kcore, address - kcore->at.inode.data)).super ||
	    (object = of_vfsmount(kcore, address)).super)
		return object;
	return (struct sf_vfs_object){ .super = sf_vfs_is_super(kcore, address) ? address : 0 };
}

bool sf_vfs_is_below(struct sf_kcore *kcore, uint64_t dentry, uint64_t top)
{
	for (uint64_t depth = 0, parent; dentry && dentry != top && depth < DEEPEST; depth++, dentry = parent)
		if ((parent = FIELD(dentry, dentry.parent)) == dentry)
			return false;
	return dentry && dentry == top;
}

/* After 0, the superblock's first mount. Newer kernels have a plain chain in place of the list. */
static uint64_t next_mount(struct sf_kcore *kcore, uint64_t super, uint64_t mount)
{
	const struct sf_layout *at = &kcore->at;

	if (at->mount.instance == SF_ABSENT)
		return mount ? FIELD(mount, mount.next_for_super) : FIELD(super, super.mounts);

	uint64_t entry = mount ? FIELD(mount, mount.instance) : FIELD(super, super.mounts);

	return entry && entry != super + at->super.mounts ? entry - at->mount.instance : 0;
}

static bool reaches(struct sf_kcore *kcore, uint64_t mount, const struct sf_vfs_object *object)
{
	return FIELD(mount, mount.super) == object->super && FIELD(mount, mount.ns) &&
	       (!object->dentry || sf_vfs_is_below(kcore, object->dentry, FIELD(mount, mount.root)));
}

uint64_t sf_vfs_mount(struct sf_kcore *kcore, const struct sf_vfs_object *object)
{
	const struct sf_kernel_task *self = sf_kcore_task(kcore, getpid());
	uint64_t ours = self ? FIELD(FIELD(self->address, task.nsproxy), of_task.mnt_ns) : 0, mount = 0, other = 0;

	/* The mounts below an overlay belong to no namespace, or to none that anyone can list. */
	if (object->mount && reaches(kcore, object->mount, object) &&
	    FIELD(object->mount, mount.parent) != object->mount)
		return object->mount;
	for (int i = 0; i < MOST_MOUNTS && (mount = next_mount(kcore, object->super, mount)); i++) {
		if (!reaches(kcore, mount, object))
			continue;
		if (FIELD(mount, mount.ns) == ours)
			return mount;
		other = other ? other : mount;
	}
	return other;
}

bool sf_vfs_path(struct sf_kcore *kcore, uint64_t mount, uint64_t dentry, char path[SF_PATH])
{
	char name[NAME_MAX + 1], *start = path + SF_PATH - 1;

	*start = '\0';
	for (int depth = 0; depth < DEEPEST; depth++) {
		if (dentry == FIELD(mount, mount.root) && mount == FIELD(mount, mount.parent)) {
			if (!*start)
				*--start = '/';
			memmove(path, start, strlen(start) + 1);
			return true;
		}
		if (dentry == FIELD(mount, mount.root)) {
			dentry = FIELD(mount, mount.mountpoint);
			mount = FIELD(mount, mount.parent);
			continue;
		}
		if (!sf_kcore_text(kcore, FIELD(dentry, dentry.name), name, sizeof(name)) ||
		    strlen(name) >= (size_t)(start - path) || FIELD(dentry, dentry.parent) == dentry)
			break;
		start -= strlen(name);
		memcpy(start, name,
		       strlen(name)); /* NOLINT(bugprone-not-null-terminated-result): it goes before the rest */
		*--start = '/';
		dentry = FIELD(dentry, dentry.parent);
	}
	path[0] = '\0';
	return false;
}
