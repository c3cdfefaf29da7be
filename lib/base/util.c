#include "lib/base/util.h"

#include <errno.h>
#include <stdarg.h>

struct sf_roots sf_roots = { "/proc", "/sys", "/run/stepfence", SF_SYSCONFDIR "/slurm/stepfence.conf", SF_LIBEXECDIR };

int sf_fail(struct sf_err *err, const char *format, ...)
{
	int saved = errno;
	va_list args;

	if (!err)
		return -1;
	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	errno = saved;
	return -1;
}

bool sf_format(char *out, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int length = vsnprintf(out, size, format, args);
	va_end(args);
	return length >= 0 && (size_t)length < size;
}

void sf_cleanup_free(void *pointer)
{
	void *memory;

	memcpy(&memory, pointer, sizeof(memory));
	free(memory);
}

void sf_cleanup_close(const int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

void sf_cleanup_closedir(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

bool sf_vec_grow(void *items, size_t *room, size_t used, size_t item_size)
{
	char *memory;

	memcpy(&memory, items, sizeof(memory));
	if (used == *room) {
		size_t wanted = used ? used * 2 : 8;

		memory = reallocarray(memory, wanted, item_size);
		if (!memory)
			return false;
		memcpy(items, &memory, sizeof(memory));
		*room = wanted;
	}
	memset(memory + used * item_size, 0, item_size);
	return true;
}

void sf_pids_add(struct sf_pids *pids, pid_t pid)
{
	pid_t *slot = SF_PUSH(*pids);

	if (slot)
		*slot = pid;
}

int sf_pid_order(const void *a, const void *b)
{
	return SF_ORDER(*(const pid_t *)a, *(const pid_t *)b);
}
