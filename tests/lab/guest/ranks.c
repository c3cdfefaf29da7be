/*
 * lab-ranks WORKLOAD: ranks that work and meet, until /work/control says "end", or names a fault and a rank.
 * They meet through MPI if it is built with -DWITH_MPI, and otherwise through sockets, where EINTR is fatal.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

static int rank, size;
static const volatile char *control;

static void require(int holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	exit(70);
}

#if defined(WITH_MPI)
#include <mpi.h>

static void join(void)
{
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
}

static FRAME long sum_of_all(long own)
{
	long sum;

	MPI_Allreduce(&own, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
	return sum;
}

static void leave(void)
{
	MPI_Finalize();
}
#else
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>

static int peers[64], events;

static int setting(const char *name)
{
	const char *text = getenv(name);

	return text ? (int)strtol(text, NULL, 10) : 0;
}

static void join(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int hub = socket(AF_UNIX, SOCK_STREAM, 0);

	rank = setting("SLURM_PROCID");
	size = setting("SLURM_STEP_NUM_TASKS");
	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%d.%d", setting("LAB_RUN"),
		 setting("SLURM_STEP_ID"));
	peers[0] = hub;
	while (rank && connect(hub, (struct sockaddr *)&address, sizeof(address)) < 0)
		usleep(100000);
	if (rank)
		return;
	require(bind(hub, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(hub, 64) == 0, "bind");
	events = epoll_create1(0);
	for (int i = 1; i < size; i++) {
		peers[i] = accept(hub, NULL, NULL);
		epoll_ctl(events, EPOLL_CTL_ADD, peers[i], &(struct epoll_event){ EPOLLIN, { .fd = peers[i] } });
	}
}

static FRAME long sum_of_all(long own)
{
	struct epoll_event event;
	long sum = own;

	if (rank)
		require(write(peers[0], &own, sizeof(own)) > 0 && read(peers[0], &sum, sizeof(sum)) > 0, "meet");
	for (int i = 1; !rank && i < size; i++, sum += own)
		require(epoll_wait(events, &event, 1, -1) == 1 && read(event.data.fd, &own, sizeof(own)) > 0, "gather");
	for (int i = 1; !rank && i < size; i++)
		require(write(peers[i], &sum, sizeof(sum)) > 0, "scatter");
	return sum;
}

static void leave(void)
{
}
#endif

static int told(const char *word)
{
	char own[32];
	int length = snprintf(own, sizeof(own), "%s %d\n", word, rank);

	__sync_synchronize();
	return memcmp((const char *)control, own, (size_t)length) == 0;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static FRAME void compute(double seconds)
{
	for (double end = now() + seconds; now() < end;)
		for (volatile int i = 0; i < 10000; i++)
			;
}

static FRAME void save_checkpoint(const char *path, double seconds)
{
	static char block[65536];
	int file = open(path, O_WRONLY | O_CREAT, 0666);
	double end = now() + seconds;

	do
		require(pwrite(file, block, sizeof(block), 0) > 0 && fsync(file) == 0, path);
	while (now() < end);
	close(file);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *hold_lock(void *unused)
{
	pthread_mutex_lock(&lock);
	while (told("deadlock"))
		usleep(200000);
	pthread_mutex_unlock(&lock);
	return unused;
}

static FRAME void take_lock(void)
{
	pthread_t holder;

	pthread_create(&holder, NULL, hold_lock, NULL);
	usleep(300000);
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	pthread_join(holder, NULL);
}

static FRAME void endless_loop(void)
{
	while (told("loop"))
		for (volatile int i = 0; i < 10000; i++)
			;
	__sync_synchronize();
}

/* A child keeps the rank's connections open, as a data loader does. Otherwise some libraries end the whole job. */
static void end_early(int signal)
{
	if (fork() == 0)
		pause();
	kill(getpid(), signal);
	_exit(0);
}

static void obey(void)
{
	if (told("stop"))
		raise(SIGSTOP);
	if (told("deadlock"))
		take_lock();
	if (told("loop"))
		endless_loop();
	if (told("block"))
		save_checkpoint("/work/hangs/checkpoint", 0);
	if (told("kill") || told("exit"))
		end_early(told("kill") ? SIGKILL : 0);
	if (told("allocate") && fork() == 0)
		pause();
	while (told("allocate"))
		require(mmap(NULL, 1 << 22, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
			     0) != MAP_FAILED,
			"mmap");
}

static FRAME void work(const char *workload)
{
	if (strcmp(workload, "uneven") == 0)
		compute(rank == size - 1 ? 2 : 0.02 * rank);
	else if (strcmp(workload, "sleepy") == 0)
		usleep(rank == 1 ? 1500000 : 1000);
	else if (strcmp(workload, "checkpoint") == 0 && rank == 0)
		save_checkpoint("/work/checkpoint", 8);
	else if (strcmp(workload, "master") == 0)
		compute(rank ? 6 : 0);
	else
		compute(0.02);
	obey();
}

int main(int argc, char **argv)
{
	const long stop = 1L << 40;
	long sum = 0;

	control = mmap(NULL, 32, PROT_READ, MAP_SHARED, open("/work/control", O_RDONLY), 0);
	require(argc > 1 && control != MAP_FAILED, "/work/control");
	join();
	for (long round = 0; sum < stop; round++) {
		sum = sum_of_all(rank + round + (control[0] == 'e' && control[1] == 'n' ? stop : 0));
		require(sum % stop == size * round + size * (size - 1L) / 2, "the sum");
		if (round == 0 && rank == 0)
			dprintf(STDOUT_FILENO, "started\n");
		work(argv[1]);
	}
	leave();
	if (rank == 0)
		puts("every sum was right");
	return 0;
}
