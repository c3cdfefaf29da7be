/*
 * lab-block KIND:FILE...: one thread for each argument. Each prepares its file, and once /work/go exists uses two other
 * files in the same folder, so that its stack holds stale pointers, and then makes the call that is to block.
 * Prints "THREAD FILE KIND" for each, and then "ready".
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define PAGE 4096

struct work {
	const char *kind, *path;
	int fd;
	char *map;
};

static pthread_barrier_t prepared, released;
static char page[PAGE] __attribute__((aligned(PAGE)));

static long call_open(struct work *work)
{
	return open(work->path, O_RDONLY);
}

static long call_relative(struct work *work)
{
	return openat(work->fd, strrchr(work->path, '/') + 1, O_RDONLY);
}

static long call_create(struct work *work)
{
	return open(work->path, O_WRONLY | O_CREAT, 0666);
}

static long call_stat(struct work *work)
{
	return statx(AT_FDCWD, work->path, AT_STATX_FORCE_SYNC, STATX_ALL, &(struct statx){ 0 });
}

static long call_read(struct work *work)
{
	return pread(work->fd, page, 1, 0);
}

static long call_fault(struct work *work)
{
	return *(volatile char *)work->map;
}

static long call_close(struct work *work)
{
	return close(work->fd);
}

static long call_fsync(struct work *work)
{
	return fsync(work->fd);
}

static long call_exit(struct work *work)
{
	_exit(work->fd < 0);
}

static long call_chmod(struct work *work)
{
	return chmod(work->path, 0600);
}

static long call_truncate(struct work *work)
{
	return truncate(work->path, 1);
}

static long call_append(struct work *work)
{
	return fcntl(work->fd, F_SETFL, O_DIRECT | O_APPEND) + write(work->fd, page, PAGE);
}

static long call_mkdir(struct work *work)
{
	return mkdir(work->path, 0777);
}

enum preparation { NOTHING, FOLDER, CLOSED, CLEAN, DIRTY };

static const struct kind {
	const char *name;
	enum preparation preparation;
	long (*call)(struct work *);
} kinds[] = {
	{ "open", NOTHING, call_open },        { "relative", FOLDER, call_relative },
	{ "create", NOTHING, call_create },    { "stat", CLOSED, call_stat },
	{ "read", CLEAN, call_read },          { "fault", CLEAN, call_fault },
	{ "close", DIRTY, call_close },        { "fsync", DIRTY, call_fsync },
	{ "exit", DIRTY, call_exit },          { "chmod", CLOSED, call_chmod },
	{ "truncate", CLOSED, call_truncate }, { "append", CLEAN, call_append },
	{ "mkdir", NOTHING, call_mkdir },      { NULL, NOTHING, NULL },
};

static int make_file(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT, 0666);

	if (pwrite(fd, page, PAGE, 0) != PAGE || fsync(fd) < 0)
		perror(path);
	return fd;
}

static void prepare(struct work *work, enum preparation preparation, const char *folder)
{
	if (preparation == FOLDER)
		work->fd = open(folder, O_PATH);
	if (preparation <= FOLDER)
		return;
	work->fd = make_file(work->path);
	if (preparation == CLOSED) {
		close(work->fd);
	} else if (preparation == CLEAN) {
		posix_fadvise(work->fd, 0, 0, POSIX_FADV_DONTNEED);
		work->map = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, work->fd, 0);
	}
}

static void *run(void *argument)
{
	char *path = argument, other[2][512], folder[400];
	struct work work = { strsep(&path, ":"), path, -1, NULL };
	const struct kind *kind = kinds;
	int others[2];

	while (kind->name && strcmp(kind->name, work.kind) != 0)
		kind++;
	if (!kind->name || !path)
		abort();
	snprintf(folder, sizeof(folder), "%.*s", (int)(strrchr(path, '/') - path), path);
	for (int i = 0; i < 2; i++) {
		snprintf(other[i], sizeof(other[i]), "%s/other%d.%d", folder, i, getpid());
		others[i] = open(other[i], O_RDONLY | O_CREAT, 0666);
		stat(other[i], &(struct stat){ 0 });
	}
	prepare(&work, kind->preparation, folder);
	printf("%d %s %s\n", gettid(), path, work.kind);
	pthread_barrier_wait(&prepared);
	pthread_barrier_wait(&released);
	if (kind->preparation == DIRTY && pwrite(work.fd, page, PAGE, 0) < 0)
		perror(path);
	statx(others[0], "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_ALL, &(struct statx){ 0 });
	lseek(others[1], 0, SEEK_SET);
	if (kind->call(&work) < 0)
		perror(path);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	pthread_barrier_init(&prepared, NULL, argc);
	pthread_barrier_init(&released, NULL, argc);
	for (int i = 1; i < argc; i++)
		if (pthread_create(&thread, &small, run, argv[i]) != 0)
			abort();
	pthread_barrier_wait(&prepared);
	puts("ready");
	fflush(stdout);
	while (access("/work/go", F_OK) != 0)
		usleep(200000);
	pthread_barrier_wait(&released);
	pause();
}
