#include "lib/base/lock.h"

#include "lib/base/file.h"
#include "lib/base/trust.h"

#include <errno.h>
#include <fcntl.h>

static int creating = O_CREAT;

static struct flock byte_of(enum sf_lock_kind kind, uint32_t number)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = ((off_t)kind << 32) + number, .l_len = 1 };
}

static int open_locks(int flags, struct sf_err *err)
{
	char path[SF_PATH];

	SF_SET(path, "%s/locks", sf_roots.run);

	int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (fd < 0 && errno == ENOENT && (flags & O_CREAT)) {
		if (sf_dir_ensure(sf_roots.run, 0755, err) < 0)
			return -1;
		fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
	}
	return fd < 0 ? sf_fail(err, "cannot open %s: %m", path) : fd;
}

int sf_lock(enum sf_lock_kind kind, uint32_t number, double wait, struct sf_err *err)
{
	struct flock byte = byte_of(kind, number);
	double deadline = sf_now() + wait, pause = 0.0005;
	int fd = open_locks(O_RDWR | creating, err);

	while (fd >= 0 && fcntl(fd, F_OFD_SETLK, &byte) < 0) {
		if (errno != EAGAIN || sf_now() >= deadline) {
			sf_fail(err, "cannot take lock %d.%u in %s: %m", kind, number, sf_roots.run);
			sf_cleanup_close(&fd);
			return -1;
		}
		sf_sleep(pause);
		pause = SF_MIN(pause * 2, 0.02);
	}
	return fd;
}

int sf_lock_shared(enum sf_lock_kind kind, uint32_t number)
{
	struct flock byte = byte_of(kind, number);
	int fd = open_locks(O_RDWR | creating, NULL);

	byte.l_type = F_RDLCK;
	if (fd >= 0 && fcntl(fd, F_OFD_SETLK, &byte) < 0)
		sf_unlock(&fd);
	return fd;
}

void sf_unlock(int *lock)
{
	sf_cleanup_close(lock);
	*lock = -1;
}

void sf_lock_create_nothing(void)
{
	creating = 0;
}

bool sf_lock_is_held(enum sf_lock_kind kind, uint32_t number)
{
	struct flock byte = byte_of(kind, number);
	SF_CLOSE int fd = open_locks(O_RDONLY, NULL);

	return fd >= 0 && fcntl(fd, F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
}
