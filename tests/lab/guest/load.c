/* Workloads for the lab. Each prints what it got, then holds until killed. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *path;

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void *spin(void *unused)
{
	/* Runnable all the time, but leaving an emulated CPU to the daemons. */
	if (nice(19) < 0)
		perror("nice");
	for (;;)
		__asm__ volatile("");
	return unused;
}

static void *write_file(void *unused)
{
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_APPEND, 0666) : 3;

	if (fd < 0 || write(fd, "x", 1) < 0)
		perror(path);
	return unused;
}

static void *read_file(void *unused)
{
	char byte;

	prctl(PR_SET_NAME, "pt_data_worker");
	if (pread(open(path, O_RDONLY), &byte, 1, getpid() % 200 * 262144L) < 0)
		perror(path);
	return idle(unused);
}

static int processes(int count, void *(*work)(void *), unsigned gap_us)
{
	int got = 0;

	for (int i = 0; i < count; i++) {
		pid_t pid = fork();

		if (pid == 0)
			_exit(work(NULL) != NULL);
		got += pid > 0;
		if (gap_us)
			usleep(gap_us);
	}
	return got;
}

static int threads(int count, void *(*work)(void *))
{
	pthread_attr_t small;
	pthread_t thread;
	int got = 0;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	for (int i = 0; i < count; i++)
		got += pthread_create(&thread, &small, work, NULL) == 0;
	return got;
}

static int churn(int count)
{
	int got = 0;

	for (int i = 0; i < count; i++) {
		pid_t pid = fork();

		if (pid == 0)
			_exit(0);
		got += pid > 0 && waitpid(pid, NULL, 0) == pid;
	}
	return got;
}

/* Every process forks for ever. It pauses after a refusal, or an emulated CPU would do nothing else. */
static void bomb(void)
{
	prctl(PR_SET_NAME, "bomb");
	if (nice(19) < 0)
		perror("nice");
	for (;;)
		if (fork() < 0)
			sleep(1);
}

static int pool_size;

static void *pool(void *unused)
{
	processes(pool_size, read_file, 0);
	return idle(unused);
}

/* Faults pages of a file that is larger than the job's memory, without end. */
static void thrash(void)
{
	int fd = open(path, O_RDONLY);
	size_t size = (size_t)lseek(fd, 0, SEEK_END);
	char *data = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	madvise(data, size, MADV_RANDOM);
	for (size_t at = 0;; at = (at + 7919UL * 4096) % size)
		(void)*(volatile char *)(data + at);
}

static void wait_for_file(const char *name)
{
	while (name && access(name, F_OK) != 0)
		usleep(50000);
}

static void announce_and_wait(void)
{
	puts("ready");
	fflush(stdout);
	wait_for_file("/work/go");
}

static void *dirty_page(void *page)
{
	*(volatile char *)page = 1;
	return NULL;
}

/* One thread faults on a frozen filesystem, and another queues behind it for the memory map, as ps then does. */
static void lock_memory_map(void)
{
	int fd = open(path, O_RDWR | O_CREAT, 0666);
	char *page = ftruncate(fd, 4096) == 0 ? mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, fd, 0) : NULL;
	pthread_t thread;

	announce_and_wait();
	pthread_create(&thread, NULL, dirty_page, page);
	for (;; usleep(200000))
		mprotect(page, 4096, PROT_WRITE | (random() % 2 ? PROT_READ : 0));
}

/* Leaves that many KiB unwritten, for the process's exit to flush. */
static int dirty(int kilobytes)
{
	static char block[1024];
	int fd = open(path, O_WRONLY | O_CREAT, 0666), got = 0;

	while (got < kilobytes && write(fd, block, sizeof(block)) > 0)
		got++;
	return got;
}

static void crash(int megabytes)
{
	size_t size = (size_t)megabytes << 20;
	char *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	memset(data, 1, size);
	abort();
}

/* Binds a socket for each line of the input, named after that line. */
static void bind_names(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = "\0\n" };

	while (fgets(address.sun_path + 2, sizeof(address.sun_path) - 2, stdin))
		if (bind(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof(address)) < 0)
			perror("bind");
}

/* Attaches as strace does and then never waits, like a strace whose output pipe is full. */
static int trace(pid_t pid)
{
	return ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACEEXIT) == 0;
}

int main(int argc, char **argv)
{
	const char *kind = argc > 2 ? argv[1] : "";
	int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0, got = 0;

	path = argc > 3 ? argv[3] : NULL;
	if (getenv("LOAD_NAME"))
		prctl(PR_SET_NAME, getenv("LOAD_NAME"));
	wait_for_file(getenv("LOAD_AFTER"));

	if (!strcmp(kind, "forks")) {
		got = processes(count, idle, 0);
	} else if (!strcmp(kind, "paced")) {
		got = processes(count, idle, 200000);
	} else if (!strcmp(kind, "threads")) {
		got = threads(count, idle);
	} else if (!strcmp(kind, "busy")) {
		got = processes(count, spin, 0);
	} else if (!strcmp(kind, "churn")) {
		got = churn(count);
	} else if (!strcmp(kind, "loader")) {
		pool_size = count;
		got = processes(8, pool, 0);
	} else if (!strcmp(kind, "bomb")) {
		bomb();
	} else if (!strcmp(kind, "thrash")) {
		thrash();
	} else if (!strcmp(kind, "dirty")) {
		got = dirty(count);
	} else if (!strcmp(kind, "mmlock")) {
		lock_memory_map();
	} else if (!strcmp(kind, "crash")) {
		crash(count);
	} else if (!strcmp(kind, "sockets")) {
		bind_names();
		write_file(NULL);
	} else if (!strcmp(kind, "trace")) {
		got = trace(count);
	} else if (!strcmp(kind, "needle")) {
		/* One writer among sleepers, under a leader that has already gone. */
		threads(count, idle);
		threads(1, write_file);
		pthread_exit(NULL);
	} else {
		fprintf(stderr, "usage: lab-load KIND COUNT [FILE]\n");
		return 2;
	}
	printf("%s got %d\n", kind, got);
	fflush(stdout);
	return getenv("LOAD_EXIT") ? 0 : idle(NULL) != NULL;
}
