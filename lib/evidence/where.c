#include "lib/evidence/where.h"

#include "lib/kernel/mounts.h"

#include <sys/syscall.h>

#define MOUNTINFO_BYTES (32 << 20)

/* The descriptor in the thread's system call, or -1. A call that takes a path shows only a pointer. */
static long descriptor_in_use(pid_t tid)
{
	static const long calls[] = { SYS_read,   SYS_write,     SYS_pread64,   SYS_pwrite64,  SYS_readv,
				      SYS_writev, SYS_preadv,    SYS_pwritev,   SYS_preadv2,   SYS_pwritev2,
				      SYS_fsync,  SYS_fdatasync, SYS_ftruncate, SYS_fallocate, SYS_getdents64,
				      SYS_fstat,  SYS_fstatfs,   SYS_flock,     SYS_fcntl,     SYS_ioctl,
				      SYS_syncfs, SYS_fchmod,    SYS_fchown,    SYS_lseek };
	char text[256], *rest;

	if (sf_task_read(tid, "syscall", text, sizeof(text)) <= 0)
		return -1;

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

void sf_places_free(struct sf_places *places)
{
	free(places->ours.data);
	free(places->theirs.data);
	free(places->mounts.at);
}

static const char *our_mounts(struct sf_places *places)
{
	if (!places->ours.length)
		sf_file_load(sf_roots.proc, "self/mountinfo", MOUNTINFO_BYTES, &places->ours, NULL);
	return sf_buf_text(&places->ours);
}

/* A thread that is far enough into its exit has no mounts any more, and gets ours. */
static const char *their_mounts(struct sf_places *places, pid_t tid)
{
	char path[SF_PATH], namespace[sizeof(places->their_namespace)] = "";

	SF_SET(path, "%s/%d/ns/mnt", sf_roots.proc, tid);
	if (readlink(path, namespace, sizeof(namespace) - 1) <= 0 || strcmp(namespace, places->their_namespace) != 0) {
		SF_SET(places->their_namespace, "%s", namespace);
		SF_SET(path, "%d/mountinfo", tid);
		places->theirs.length = 0;
		sf_file_load(sf_roots.proc, path, MOUNTINFO_BYTES, &places->theirs, NULL);
	}
	return places->theirs.length ? places->theirs.data : our_mounts(places);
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
	else if (path && sf_matches("nfs nfs4", mount->type))
		sf_format(server, SF_NAME, "%.*s", (int)(path - source), source);
}

/* Below a -hosts map, the automounter mounts from whichever host a user names. /net is the usual place for that. */
static bool is_from_any_host(const char *mounts, const char *point)
{
	struct sf_mount map;

	while (sf_mount_next(&mounts, &map))
		if (strcmp(map.type, "autofs") == 0 && strcmp(map.source, "-hosts") == 0 &&
		    sf_starts(point, map.point) && point[strlen(map.point)] == '/')
			return true;
	return sf_starts(point, "/net/");
}

static bool made_by_user(const struct sf_mount *mount)
{
	const char *owner = strstr(mount->options, "user_id=");

	return (owner && !sf_starts(owner, "user_id=0")) || sf_starts(mount->point, "/media/") ||
	       sf_starts(mount->point, "/run/media/") || sf_starts(mount->point, "/run/user/");
}

/* A job can have mounts of its own, and its own names for the host's. We go by the host's. */
static void take_mount(struct sf_places *places, struct sf_mount mount, struct sf_where *where)
{
	struct sf_mount candidate, seen = mount;
	char sys_dir[SF_PATH];

	for (const char *at = our_mounts(places); sf_mount_next(&at, &candidate);) {
		if (strcmp(candidate.device, seen.device) != 0 ||
		    (where->public && strcmp(candidate.point, seen.point) != 0))
			continue;
		mount = candidate;
		where->public = true;
	}
	where->public = where->public && !made_by_user(&mount) && !is_from_any_host(our_mounts(places), mount.point);
	SF_SET(where->mount, "%s", mount.point);
	SF_SET(where->source, "%s", mount.source);
	SF_SET(where->type, "%s", mount.type);
	SF_SET(where->number, "%s", mount.device);
	find_server(&mount, where->server);
	SF_SET(sys_dir, "%s/dev/block/%s", sf_roots.sys, mount.device);
	name_device(sys_dir, mount.source, where);
}

bool sf_where_of_mount(struct sf_places *places, pid_t tid, int64_t id, struct sf_where *where)
{
	struct sf_mount mount;

	SF_EACH(known, places->mounts)
		if (known->id == id)
			return memcpy(where, &known->where, sizeof(*where));
	if (!find_mount(our_mounts(places), id, &mount) && !find_mount(their_mounts(places, tid), id, &mount))
		return false;
	/* A device's file is not what a read of the device waits for. */
	if (strcmp(mount.type, "devtmpfs") == 0)
		return false;
	take_mount(places, mount, where);

	struct sf_known_mount *known = SF_PUSH(places->mounts);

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
	if (!where->device[0] && sf_starts(file, "/dev/nvidia") && cause == sf_cause_named("nvidia") &&
	    sf_file_exists(file, NULL))
		SF_SET(where->device, "%s", file);
	where->public = where->device[0];
}

/* Returns whether the descriptor settles the matter. */
static bool by_descriptor(struct sf_places *places, pid_t tid, const struct sf_cause *cause, struct sf_where *where)
{
	long fd = descriptor_in_use(tid);
	char path[SF_PATH], text[SF_PATH] = "", file[SF_PATH] = "";
	struct sf_mount mount;

	SF_SET(path, "fdinfo/%ld", fd);
	if (fd < 0 || sf_task_read(tid, path, text, sizeof(text)) <= 0)
		return false;
	/* Its mount has been detached, and any that we could name would be the wrong one. */
	if (!find_mount(their_mounts(places, tid), sf_field_number(text, "mnt_id:"), &mount))
		return true;
	/* The kernel makes this link's text from what it has in memory, without asking the filesystem. */
	SF_SET(path, "%s/%d/fd/%ld", sf_roots.proc, tid, fd);
	if (readlink(path, file, sizeof(file) - 1) >= (ssize_t)sizeof(file) - 1)
		file[0] = '\0';
	if (strcmp(mount.type, "devtmpfs") == 0 && sf_starts(file, "/dev/"))
		take_device(file, cause, where);
	else if ((cause == sf_cause_named("pagecache") || sf_matches(sf_cause_filesystems(cause), mount.type)) &&
		 sf_where_of_mount(places, tid, mount.id, where))
		SF_SET(where->file, "%s", file);
	return sf_where_is_known(where);
}

/*
 * Whether the kernel's last word on this NFS server is that it does not answer. Only the start of a message counts:
 * further on, the kernel quotes names that users choose, such as that of a program that crashed.
 */
static bool is_silent(const char *log, const char *server)
{
	bool silent = false;
	char phrase[2 * SF_NAME];

	SF_SET(phrase, "] nfs: server %s ", server);
	for (const char *line = log; *line; line = strchrnul(line, '\n'), line += *line == '\n') {
		const char *message = line + strcspn(line, "]\n");

		if (sf_starts(message, phrase))
			silent = sf_starts(message + strlen(phrase), "not responding");
	}
	return silent;
}

/* Whether the mount shows trouble itself. */
static bool is_suspect(const struct sf_mount *mount, const char *log)
{
	char text[SF_PATH];

	if (sf_starts(mount->type, "fuse") && sf_starts(mount->device, "0:")) {
		SF_SET(text, "%s/fs/fuse/connections/%s", sf_roots.sys, mount->device + 2);
		return sf_file_number(text, "waiting") > 0;
	}
	find_server(mount, text);
	return text[0] && is_silent(log, text);
}

static bool is_public(struct sf_places *places, struct sf_mount mount)
{
	struct sf_where where = { 0 };

	take_mount(places, mount, &where);
	return where.public;
}

/* If the thread can see only one filesystem of the kind, or only one that is in trouble, that is the one. */
static bool by_elimination(struct sf_places *places, const struct sf_cause *cause, const char *mounts, const char *log,
			   struct sf_where *where)
{
	struct sf_mount mount, first = { .id = -1 };
	char server[SF_NAME], common[SF_NAME] = "";
	bool one_mount = true, one_server = true, all_public = true;

	while (sf_mount_next(&mounts, &mount)) {
		if (!sf_matches(cause->filesystems, mount.type) || (log && !is_suspect(&mount, log)))
			continue;
		find_server(&mount, server);
		if (first.id < 0) {
			first = mount;
			SF_SET(common, "%s", server);
		}
		one_mount = one_mount && strcmp(mount.device, first.device) == 0;
		one_server = one_server && strcmp(server, common) == 0;
		all_public = all_public && one_server && is_public(places, mount);
	}
	if (first.id >= 0 && one_mount) {
		take_mount(places, first, where);
	} else if (first.id >= 0 && one_server) {
		SF_SET(where->server, "%s", common);
		where->public = all_public && common[0];
	}
	return where->mount[0];
}

static bool is_mounted(const char *mounts, const char *device)
{
	struct sf_mount mount;

	while (sf_mount_next(&mounts, &mount))
		if (strcmp(mount.device, device) == 0)
			return true;
	return false;
}

/* After "umount -l", the kernel still lists the NFS volume, and its FUSE connection still shows who waits. */
static bool all_are_listed(const struct sf_cause *cause, const char *mounts)
{
	SF_FREE struct sf_buf volumes = { 0 };
	char device[24];

	if (cause == sf_cause_named("fuse"))
		return false;
	if (cause == sf_cause_named("nfs"))
		sf_file_load(sf_roots.proc, "fs/nfsfs/volumes", MOUNTINFO_BYTES, &volumes, NULL);
	/* NV SERVER PORT DEV FSID FSC */
	for (char *rest = volumes.data, *line; (line = strsep(&rest, "\n"));)
		if (sscanf(line, "v%*s %*s %*s %23s", device) == 1 && !is_mounted(mounts, device))
			return false;
	return true;
}

void sf_where_find(struct sf_places *places, pid_t tid, const struct sf_diagnosis *diagnosis, const char *log,
		   struct sf_where *where)
{
	const struct sf_cause *cause = diagnosis->cause;

	memset(where, 0, sizeof(*where));
	/* In a page fault, or reclaiming memory, the thread waits on some other file than that of its call. */
	if (diagnosis->activity != SF_ACTIVITY_FAULT && diagnosis->outer != sf_cause_named("memory") &&
	    by_descriptor(places, tid, cause, where))
		return;
	/* A mount that is still being made is not in the list, and the ones that are would take the blame. */
	if (!cause->filesystems || diagnosis->activity == SF_ACTIVITY_MOUNTING)
		return;

	const char *mounts = their_mounts(places, tid);

	if (!all_are_listed(cause, mounts) || !by_elimination(places, cause, mounts, NULL, where))
		by_elimination(places, cause, mounts, log, where);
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

void sf_where_correct(const struct sf_where *where, struct sf_diagnosis *diagnosis)
{
	bool vague = !diagnosis->module[0] && sf_matches("pagecache other", diagnosis->cause->name);
	const struct sf_cause *block = sf_cause_named("block");

	for (const struct sf_cause *cause = sf_causes; vague && cause->name; cause++) {
		if (sf_matches(cause->filesystems, where->type)) {
			diagnosis->cause = cause;
			diagnosis->weight = cause->weight;
		}
	}
	if (where->suspended && diagnosis->cause != block) {
		diagnosis->outer = diagnosis->cause->weight == SF_WEIGHT_SUBSYSTEM ? diagnosis->cause : NULL;
		diagnosis->cause = block;
		diagnosis->weight = block->weight;
		diagnosis->activity = SF_ACTIVITY_NONE;
	}
}
