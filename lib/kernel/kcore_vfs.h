/*
 * Telling superblocks, inodes and dentries from other memory, and finding their paths. Each test compares pointers
 * that must agree, so chance matches are rare.
 */
#ifndef SF_KCORE_VFS_H
#define SF_KCORE_VFS_H

#include "lib/kernel/kcore.h"

/* What is not known is 0. mount is a struct mount. */
struct sf_vfs_object {
	uint64_t super, inode, dentry, mount;
};

bool sf_vfs_is_super(struct sf_kcore *kcore, uint64_t address);

/* These give the dentry only if someone holds it, as a task does with the file that it works on. */
struct sf_vfs_object sf_vfs_of_inode(struct sf_kcore *kcore, uint64_t inode);
/* The two words of a struct path. */
struct sf_vfs_object sf_vfs_of_path(struct sf_kcore *kcore, uint64_t vfsmount, uint64_t dentry);
struct sf_vfs_object sf_vfs_path_at(struct sf_kcore *kcore, uint64_t address);
/* Whatever the address is: a file, a dentry, an inode, its page cache, a mount or a superblock. */
struct sf_vfs_object sf_vfs_identify(struct sf_kcore *kcore, uint64_t address);

/* Whether dentry is top, or is below it. */
bool sf_vfs_is_below(struct sf_kcore *kcore, uint64_t dentry, uint64_t top);
/* The object's own mount, or else one through which it can be reached, if possible in our own namespace; or 0. */
uint64_t sf_vfs_mount(struct sf_kcore *kcore, const struct sf_vfs_object *object);
/* The path from the top of the mount's namespace. Fails if it does not fit. */
bool sf_vfs_path(struct sf_kcore *kcore, uint64_t mount, uint64_t dentry, char path[SF_PATH]);

#endif
