#include "lib/evidence/where.h"

#include <sys/syscall.h>

/* The descriptor in the text of /proc/TID/syscall, or -1. A call that takes a path shows only a pointer. */
static long descriptor_in_use(const char *text)
{
	static const long calls[] = { SYS_read,   SYS_write,     SYS_pread64,   SYS_pwrite64,  SYS_readv,
				      SYS_writev, SYS_preadv,    SYS_pwritev,   SYS_preadv2,   SYS_pwritev2,
				      SYS_fsync,  SYS_fdatasync, SYS_ftruncate, SYS_fallocate, SYS_getdents64,
				      SYS_fstat,  SYS_fstatfs,   SYS_flock,     SYS_fcntl,     SYS_ioctl,
				      SYS_syncfs, SYS_fchmod,    SYS_fchown,    SYS_lseek };
	char *rest;
	long call = strtol(text, &rest, 10);

	for (size_t i = 0; rest != text && i < SF_LEN(calls); i++)
		if (calls[i] == call)
			return strtol(rest, NULL, 16);
	return -1;
}

struct sf_known_mount {
	int64_t id;
	struct sf_where where;
};

void sf_mount_tables_free(struct sf_mount_tables *tables)
{
	free(tables->ours.data);
	free(tables->theirs.data);
	free(tables->mounts.at);
}

static const char *our_mounts(struct sf_mount_tables *tables)
{
	if (!tables->ours.length)
		sf_mounts_load(0, &tables->ours);
	return sf_buf_text(&tables->ours);
}

/* A thread that is far enough into its exit has no mounts any more, and gets ours. */
static const char *their_mounts(struct sf_mount_tables *tables, pid_t tid)
{
	char path[SF_PATH], namespace[sizeof(tables->their_namespace)] = "";

	SF_SET(path, "%s/%d/ns/mnt", sf_roots.proc, tid);
	if (readlink(path, namespace, sizeof(namespace) - 1) <= 0 || strcmp(namespace, tables->their_namespace) != 0) {
		SF_SET(tables->their_namespace, "%s", namespace);
		tables->theirs.length = 0;
		sf_mounts_load(tid, &tables->theirs);
	}
	return tables->theirs.length ? tables->theirs.data : our_mounts(tables);
}

static bool find_mount(const char *mounts, int64_t id, struct sf_mount *mount)
{
	while (sf_mount_next(&mounts, mount))
		if (mount->id == id)
			return true;
	return false;
}

static void name_device(const char *sys_dir, const char *fallback, struct sf_where *where)
{
	char name[SF_NAME];

	if (sf_file_read(sys_dir, "dm/name", name, sizeof(name)) > 0)
		SF_SET(where->device, "/dev/mapper/%.*s", (int)strcspn(name, "\n"), name);
	else if (sf_file_exists(sys_dir, NULL))
		SF_SET(where->device, "%s", fallback);
	where->suspended = sf_file_number(sys_dir, "dm/suspended") == 1;
}

static void find_server(const struct sf_mount *mount, char server[SF_NAME])
{
	const char *source = mount->source, *path = strstr(source, ":/");

	server[0] = '\0';
	if (sf_starts(source, "//"))
		sf_format(server, SF_NAME, "%.*s", (int)strcspn(source + 2, "/"), source + 2);
	else if (path && sf_cause_of_mount(mount->type)->source_has_host)
		sf_format(server, SF_NAME, "%.*s", (int)(path - source), source);
}

static bool is_users(const struct sf_mount *mount, const char *mounts)
{
	SF_EACH_CAUSE(cause)
		if (cause->is_users && cause->is_users(mount, mounts))
			return true;
	return sf_matches("/media/* /run/media/* /run/user/*", mount->point);
}

/* A job can have mounts of its own, and its own names for the host's. We go by the host's. */
static void take_mount(struct sf_mount_tables *tables, struct sf_mount mount, struct sf_where *where)
{
	struct sf_mount candidate, seen = mount;
	char sys_dir[SF_PATH];

	for (const char *at = our_mounts(tables); sf_mount_next(&at, &candidate);) {
		if (strcmp(candidate.device, seen.device) != 0 ||
		    (where->public && strcmp(candidate.point, seen.point) != 0))
			continue;
		mount = candidate;
		where->public = true;
	}
	where->public = where->public && !is_users(&mount, our_mounts(tables));
	SF_SET(where->mount, "%s", mount.point);
	SF_SET(where->source, "%s", mount.source);
	SF_SET(where->type, "%s", mount.type);
	SF_SET(where->number, "%s", mount.device);
	find_server(&mount, where->server);
	SF_SET(sys_dir, "%s/dev/block/%s", sf_roots.sys, mount.device);
	name_device(sys_dir, mount.source, where);
}

bool sf_where_of_mount(struct sf_mount_tables *tables, pid_t tid, int64_t id, struct sf_where *where)
{
	struct sf_mount mount;

	SF_EACH(known, tables->mounts)
		if (known->id == id)
			return memcpy(where, &known->where, sizeof(*where));
	if (!find_mount(our_mounts(tables), id, &mount) && !find_mount(their_mounts(tables, tid), id, &mount))
		return false;
	/* A device's file is not what a read of the device waits for. */
	if (strcmp(mount.type, "devtmpfs") == 0)
		return false;
	take_mount(tables, mount, where);

	struct sf_known_mount *known = SF_PUSH(tables->mounts);

	if (known)
		*known = (struct sf_known_mount){ id, *where };
	return true;
}

static void take_device(const char *file, const struct sf_cause *cause, struct sf_where *where)
{
	char sys_dir[SF_PATH];

	SF_SET(sys_dir, "%s/class/block/%s", sf_roots.sys, file + strlen("/dev/"));
	name_device(sys_dir, file, where);
	sf_file_read(sys_dir, "dev", where->number, sizeof(where->number));
	*strchrnul(where->number, '\n') = '\0';
	/* In a mount namespace of its own, a job can give a device any path. Only the host's names are shown. */
	if (!where->device[0] && cause->device_files && sf_starts(file, cause->device_files) &&
	    sf_file_exists(file, NULL))
		SF_SET(where->device, "%s", file);
	where->public = where->device[0];
}

/* Returns whether the descriptor settles the matter. */
static bool by_descriptor(struct sf_mount_tables *tables, pid_t tid, long fd, const struct sf_cause *cause,
			  struct sf_where *where)
{
	char path[SF_PATH], text[SF_PATH] = "", file[SF_PATH] = "";
	struct sf_mount mount;

	SF_SET(path, "fdinfo/%ld", fd);
	if (fd < 0 || sf_task_read(tid, path, text, sizeof(text)) <= 0)
		return false;
	/* Its mount has been detached, and any that we could name would be the wrong one. */
	if (!find_mount(their_mounts(tables, tid), sf_field_number(text, "mnt_id:"), &mount))
		return true;
	/* The kernel makes this link's text from what it has in memory, without asking the filesystem. */
	SF_SET(path, "%s/%d/fd/%ld", sf_roots.proc, tid, fd);
	if (readlink(path, file, sizeof(file) - 1) >= (ssize_t)sizeof(file) - 1)
		file[0] = '\0';
	if (strcmp(mount.type, "devtmpfs") == 0 && sf_starts(file, "/dev/"))
		take_device(file, cause, where);
	else if ((cause->any_filesystem || sf_matches(sf_cause_filesystems(cause), mount.type)) &&
		 sf_where_of_mount(tables, tid, mount.id, where))
		SF_SET(where->file, "%s", file);
	return sf_where_is_known(where);
}

static bool is_public(struct sf_mount_tables *tables, struct sf_mount mount)
{
	struct sf_where where = { 0 };

	take_mount(tables, mount, &where);
	return where.public;
}

/* If the thread can see only one filesystem of the kind, or only one that is in trouble, that is the one. */
static bool by_elimination(struct sf_mount_tables *tables, const struct sf_cause *cause, const char *mounts,
			   const char *log, struct sf_where *where)
{
	struct sf_mount mount, first = { .id = -1 };
	char server[SF_NAME], common[SF_NAME] = "";
	bool one_mount = true, one_server = true, all_public = true;

	while (sf_mount_next(&mounts, &mount)) {
		find_server(&mount, server);
		if (!sf_matches(cause->filesystems, mount.type) || (log && !cause->is_suspect(&mount, server, log)))
			continue;
		if (first.id < 0) {
			first = mount;
			SF_SET(common, "%s", server);
		}
		one_mount = one_mount && strcmp(mount.device, first.device) == 0;
		one_server = one_server && strcmp(server, common) == 0;
		all_public = all_public && one_server && is_public(tables, mount);
	}
	if (first.id >= 0 && one_mount) {
		take_mount(tables, first, where);
	} else if (first.id >= 0 && one_server) {
		SF_SET(where->server, "%s", common);
		where->public = all_public && common[0];
	}
	return where->mount[0];
}

void sf_where_find(struct sf_mount_tables *tables, pid_t tid, const struct sf_diagnosis *diagnosis, const char *log,
		   struct sf_where *where)
{
	const struct sf_cause *cause = diagnosis->cause;
	char call[256] = "";

	memset(where, 0, sizeof(*where));
	sf_task_read(tid, "syscall", call, sizeof(call));
	/* In a page fault, or reclaiming memory, the thread waits on some other file than that of its call. */
	if (diagnosis->activity != SF_ACTIVITY_FAULT && !sf_diagnosis_is_reclaim(diagnosis) &&
	    by_descriptor(tables, tid, descriptor_in_use(call), cause, where))
		return;
	/* A mount that is still being made is not in the list, and the ones that are would take the blame. */
	if (!cause->filesystems || diagnosis->activity == SF_ACTIVITY_MOUNTING)
		return;

	const char *mounts = their_mounts(tables, tid);
	bool all_listed = !cause->may_be_unlisted || !cause->may_be_unlisted(mounts);

	if (!(all_listed && by_elimination(tables, cause, mounts, NULL, where)) && cause->is_suspect && log &&
	    !sf_starts(call, "running"))
		by_elimination(tables, cause, mounts, log, where);
}

bool sf_where_is_known(const struct sf_where *where)
{
	return where->mount[0] || where->device[0] || where->server[0];
}

void sf_where_remove_private(struct sf_where *where)
{
	where->file[0] = '\0';
	if (!where->public)
		where->mount[0] = where->source[0] = where->server[0] = where->device[0] = '\0';
}
