#include "lib/base/file.h"

#include "lib/base/trust.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define DRAFT ".draft-"

struct path {
	char text[PATH_MAX];
};

static struct path join(const char *dir, const char *name)
{
	struct path path;

	if (!SF_SET(path.text, "%s%s%s", dir, name ? "/" : "", name ? name : ""))
		path.text[0] = '\0';
	return path;
}

ssize_t sf_file_read(const char *dir, const char *name, char *text, size_t size)
{
	SF_CLOSE int fd = open(name ? join(dir, name).text : dir, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	text[SF_MAX(length, 0)] = '\0';
	return length;
}

int64_t sf_file_number(const char *dir, const char *name)
{
	char text[64];

	sf_file_read(dir, name, text, sizeof(text));
	return isdigit((unsigned char)text[0]) ? strtoll(text, NULL, 10) : -1;
}

int64_t sf_file_field(const char *dir, const char *name, const char *key)
{
	char text[8192];

	sf_file_read(dir, name, text, sizeof(text));
	return sf_field_number(text, key);
}

int sf_file_load(const char *dir, const char *name, size_t limit, struct sf_buf *into, struct sf_err *err)
{
	struct path path = join(dir, name);
	SF_CLOSE int fd = open(path.text, O_RDONLY | O_CLOEXEC);
	ssize_t length = -1;

	for (size_t total = 0; fd >= 0 && (length = sf_buf_read(into, fd)) > 0;) {
		total += (size_t)length;
		if (total > limit) {
			errno = EFBIG;
			return sf_fail(err, "%s is larger than the limit of %s bytes", path.text,
				       sf_count((int64_t)limit).text);
		}
	}
	if (into->failed)
		errno = ENOMEM;
	return length < 0 || into->failed ? sf_fail(err, "cannot read %s: %m", path.text) : 0;
}

int sf_file_set(const char *dir, const char *name, const char *text, struct sf_err *err)
{
	struct path path = join(dir, name);
	SF_CLOSE int fd = open(path.text, O_WRONLY | O_TRUNC | O_CLOEXEC);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		return sf_fail(err, "cannot write \"%s\" to %s: %m", text, path.text);
	return 0;
}

bool sf_file_exists(const char *dir, const char *name)
{
	return access(join(dir, name).text, F_OK) == 0;
}

void sf_file_remove(const char *dir, const char *name)
{
	unlink(join(dir, name).text);
}

/* An ACL, because a file's owner could change it. Where there are no ACLs the file stays private. */
static void let_read(int fd, uid_t reader)
{
	const uint16_t tags[] = { ACL_USER_OBJ, ACL_USER, ACL_GROUP_OBJ, ACL_MASK, ACL_OTHER };
	const uint16_t rights[] = { ACL_READ | ACL_WRITE, ACL_READ, 0, ACL_READ, 0 };
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[SF_LEN(tags)];
	} acl = { .header.a_version = htole32(POSIX_ACL_XATTR_VERSION) };

	for (size_t i = 0; i < SF_LEN(tags); i++)
		acl.entries[i] = (struct posix_acl_xattr_entry){ htole16(tags[i]), htole16(rights[i]),
								 htole32(tags[i] == ACL_USER ? reader : UINT32_MAX) };
	fsetxattr(fd, "system.posix_acl_access", &acl, sizeof(acl), 0);
}

static bool write_all(int fd, const char *bytes, size_t length)
{
	while (length > 0) {
		ssize_t written = write(fd, bytes, length);

		if (written < 0)
			return false;
		bytes += written;
		length -= (size_t)written;
	}
	return true;
}

int sf_file_replace(const char *dir, const char *name, const void *bytes, size_t length, struct sf_file_style style,
		    struct sf_err *err)
{
	struct path path = join(dir, name), draft;
	const char *slash = strrchr(path.text, '/');
	int folder_length = slash ? (int)(slash - path.text) + 1 : 0;

	SF_SET(draft.text, "%.*s" DRAFT "%d-%lld", folder_length, path.text, getpid(), (long long)(sf_now() * 1e9));

	SF_CLOSE int fd = open(draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	bool written = fd >= 0 && fchmod(fd, style.mode) == 0 && write_all(fd, bytes, length);

	if (written && style.reader)
		let_read(fd, style.reader);
	if (!written || (style.durable && fsync(fd) < 0) ||
	    (style.exclusive ? link : rename)(draft.text, path.text) < 0) {
		sf_fail(err, "cannot write %s: %m", path.text);
		if (fd >= 0)
			unlink(draft.text);
		return -1;
	}
	if (style.exclusive)
		unlink(draft.text);
	if (style.durable) {
		SF_SET(draft.text, "%.*s.", folder_length, path.text);

		SF_CLOSE int folder = open(draft.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (folder >= 0)
			fsync(folder);
	}
	return 0;
}

int sf_publish(const char *name, const char *text, struct sf_err *err)
{
	SF_FREE struct sf_buf old = { 0 };

	if (sf_file_load(sf_roots.run, name, strlen(text), &old, NULL) == 0 && !strcmp(sf_buf_text(&old), text))
		return 0;
	if (sf_dir_ensure(sf_roots.run, 0755, err) < 0)
		return -1;
	return sf_file_replace(sf_roots.run, name, text, strlen(text), SF_FILE_PUBLIC, err);
}

void sf_dir_sweep(const char *path)
{
	SF_CLOSEDIR DIR *dir = opendir(path);

	for (struct dirent *entry; dir && (entry = readdir(dir));)
		if (sf_starts(entry->d_name, DRAFT) &&
		    kill((pid_t)strtol(entry->d_name + strlen(DRAFT), NULL, 10), 0) < 0)
			unlinkat(dirfd(dir), entry->d_name, 0);
}

void sf_dir_remove(const char *path)
{
	SF_CLOSEDIR DIR *dir = opendir(path);

	for (struct dirent *entry; dir && (entry = readdir(dir));)
		unlinkat(dirfd(dir), entry->d_name, 0);
	rmdir(path);
}

static int name_order(const void *a, const void *b)
{
	return strverscmp(a, b);
}

int sf_dir_list(const char *path, enum sf_entry_kind kind, struct sf_names *names)
{
	SF_CLOSEDIR DIR *dir = opendir(path);

	if (!dir)
		return -1;
	for (struct dirent *entry; (entry = readdir(dir));) {
		unsigned char type = entry->d_type;
		struct stat about;

		if (type == DT_UNKNOWN && fstatat(dirfd(dir), entry->d_name, &about, AT_SYMLINK_NOFOLLOW) == 0)
			type = (unsigned char)IFTODT(about.st_mode);
		if (entry->d_name[0] == '.' || type != (kind == SF_FOLDERS ? DT_DIR : DT_REG) ||
		    strlen(entry->d_name) >= SF_NAME)
			continue;

		struct sf_name *name = SF_PUSH(*names);

		if (!name)
			return -1;
		SF_SET(name->text, "%s", entry->d_name);
	}
	SF_SORT(*names, name_order);
	return 0;
}

int sf_dir_numbers(const char *dir, struct sf_pids *numbers)
{
	SF_CLOSEDIR DIR *list = opendir(dir);
	int64_t number;

	for (struct dirent *entry; list && (entry = readdir(list));)
		if (sf_parse_count(entry->d_name, INT32_MAX, &number))
			sf_pids_add(numbers, (pid_t)number);
	return list ? 0 : -1;
}

static void add_path(struct sf_paths *paths, const char *dir, const char *name)
{
	struct sf_path *path = SF_PUSH(*paths);

	if (path && !SF_SET(path->text, "%s%s%s", dir, *name ? "/" : "", name))
		paths->n--;
}

struct sf_path sf_path_join(const char *dir, const char *name)
{
	struct sf_path path;

	SF_SET(path.text, "%s%s%s", dir, *name ? "/" : "", name);
	return path;
}

struct sf_path sf_in_run(const char *name)
{
	return sf_path_join(sf_roots.run, name);
}

int sf_dir_folders(struct sf_path dir, struct sf_paths *paths)
{
	SF_FREE struct sf_names names = { 0 };
	int status = sf_dir_list(dir.text, SF_FOLDERS, &names);

	SF_EACH(name, names)
		add_path(paths, dir.text, name->text);
	return status;
}

void sf_dir_tree(const char *dir, struct sf_paths *dirs)
{
	size_t next = dirs->n;

	if (*dir)
		add_path(dirs, dir, "");
	for (; next < dirs->n; next++)
		sf_dir_folders(dirs->at[next], dirs);
}
