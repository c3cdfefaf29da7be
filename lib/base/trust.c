#include "lib/base/trust.h"

#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define MOST_LINKS 40
#define USERS_GID 100
#define FIRST_PERSONAL_GID 1000

/* Ubuntu's /var/log belongs to the group syslog, so only groups of people count. */
static bool is_group_of_people(gid_t gid)
{
	return (gid == USERS_GID || gid >= FIRST_PERSONAL_GID) && gid != getegid();
}

/* Call only if the mode has S_IWGRP. With an ACL that bit is the mask, and without the bit no entry can write. */
static bool group_class_has_writer(const char *path, gid_t owning_group)
{
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[128];
	} acl;
	ssize_t length = lgetxattr(path, "system.posix_acl_access", &acl, sizeof(acl));

	if (length < 0)
		return (errno != ENODATA && errno != ENOTSUP) || is_group_of_people(owning_group);
	for (size_t i = 0; i < (size_t)length / sizeof(*acl.entries); i++) {
		uint16_t tag = le16toh(acl.entries[i].e_tag);
		uint32_t id = le32toh(acl.entries[i].e_id);

		if ((le16toh(acl.entries[i].e_perm) & ACL_WRITE) &&
		    ((tag == ACL_USER && id != 0 && id != geteuid()) || (tag == ACL_GROUP && is_group_of_people(id)) ||
		     (tag == ACL_GROUP_OBJ && is_group_of_people(owning_group))))
			return true;
	}
	return false;
}

static int check_part(const char *path, const struct stat *about, bool last, struct sf_err *err)
{
	if (about->st_uid != 0 && about->st_uid != geteuid())
		return sf_fail(err, "%s belongs to uid %u, not to root", path, about->st_uid);
	/* In a sticky folder such as /tmp, others cannot replace the next part, whose owner is checked in its turn. */
	if (S_ISLNK(about->st_mode) || (!last && (about->st_mode & S_ISVTX)))
		return 0;
	if ((about->st_mode & S_IWOTH) || ((about->st_mode & S_IWGRP) && group_class_has_writer(path, about->st_gid)))
		return sf_fail(err, "%s can be written by others than root", path);
	return 0;
}

/* A mode of 0 makes nothing. */
static int find_or_make(const char *path, mode_t mode, struct stat *about, struct sf_err *err)
{
	if (lstat(path, about) == 0)
		return 0;
	if (errno != ENOENT || !mode)
		return sf_fail(err, "cannot use %s: %m", path);
	if (mkdir(path, mode) == 0 ? chmod(path, mode) < 0 : errno != EEXIST)
		return sf_fail(err, "cannot create %s: %m", path);
	return lstat(path, about) < 0 ? sf_fail(err, "cannot use %s: %m", path) : 0;
}

/* Resolves the path one name at a time, as the kernel does, so that every link is checked before it is followed. */
static int resolve(const char *path, mode_t mode, struct sf_err *err)
{
	char reached[PATH_MAX] = "", rest[PATH_MAX], target[PATH_MAX] = "";
	bool fits = (*path == '/' || getcwd(target, sizeof(target))) && SF_SET(rest, "%s/%s", target, path);
	struct stat about;
	int links = 0;

	for (const char *name = rest; fits && *(name += strspn(name, "/"));) {
		size_t parent = strlen(reached), length = strcspn(name, "/");

		fits = sf_format(reached + parent, sizeof(reached) - parent, "/%.*s", (int)length, name);
		name += length;

		bool last = !name[strspn(name, "/")];

		if (fits && (find_or_make(reached, mode && !last ? 0755 : mode, &about, err) < 0 ||
			     check_part(reached, &about, last, err) < 0))
			return -1;
		if (!fits || !S_ISLNK(about.st_mode))
			continue;

		ssize_t target_length = readlink(reached, target, sizeof(target) - 1);

		if (target_length <= 0 || ++links > MOST_LINKS)
			return sf_fail(err, "cannot follow the link %s", reached);
		reached[target[0] == '/' ? 0 : parent] = '\0';
		fits = sf_format(target + target_length, sizeof(target) - (size_t)target_length, "%s", name);
		SF_SET(rest, "%s", target);
		name = rest;
	}
	return fits ? 0 : sf_fail(err, "the path %.80s is too long", path);
}

int sf_path_trusted(const char *path, struct sf_err *err)
{
	return resolve(path, 0, err);
}

int sf_dir_ensure(const char *path, mode_t mode, struct sf_err *err)
{
	return resolve(path, mode, err);
}

bool sf_is_on_system_disk(const char *path)
{
	struct stat file, top;

	return stat(path, &file) == 0 && ((stat("/", &top) == 0 && top.st_dev == file.st_dev) ||
					  (stat("/usr/bin/env", &top) == 0 && top.st_dev == file.st_dev));
}
