/*
 * A FUSE server in which every name is a file. It reads, and never answers, a lookup of "hang", and every flush
 * while /work/hang exists. Once a server has read a request, the kernel waits for the answer unkillably.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static int device;

static void answer(const struct fuse_in_header *request, int error, const void *body, size_t size)
{
	struct fuse_out_header header = { .len = sizeof(header) + size, .error = -error, .unique = request->unique };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)body, size } };

	if (writev(device, parts, 2) < 0)
		perror("answer");
}

#define ANSWER(type, ...) answer(request, 0, &(type){ __VA_ARGS__ }, sizeof(type))

static void serve(const struct fuse_in_header *request)
{
	const void *body = request + 1;
	struct fuse_attr file = { .ino = 2, .mode = S_IFREG | 0666, .nlink = 1 };
	struct fuse_attr root = { .ino = 1, .mode = S_IFDIR | 0777, .nlink = 2 };

	switch (request->opcode) {
	case FUSE_INIT:
		ANSWER(struct fuse_init_out, .major = 7, .minor = 31, .max_write = 4096, .flags = FUSE_PARALLEL_DIROPS);
		break;
	case FUSE_LOOKUP:
		if (strcmp(body, "hang") != 0)
			ANSWER(struct fuse_entry_out, .nodeid = 2, .attr = file);
		break;
	case FUSE_GETATTR:
	case FUSE_SETATTR:
		ANSWER(struct fuse_attr_out, .attr = request->nodeid == 1 ? root : file);
		break;
	case FUSE_OPEN:
		ANSWER(struct fuse_open_out, .open_flags = FOPEN_DIRECT_IO);
		break;
	case FUSE_WRITE:
		ANSWER(struct fuse_write_out, .size = ((const struct fuse_write_in *)body)->size);
		break;
	case FUSE_FLUSH:
		if (access("/work/hang", F_OK) != 0)
			answer(request, 0, NULL, 0);
		break;
	case FUSE_INTERRUPT:
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
		break;
	default:
		answer(request, ENOSYS, NULL, 0);
	}
}

static void *serve_all(void *unused)
{
	static struct fuse_in_header request[4096];

	while (read(device, request, sizeof(request)) > 0 || errno == EINTR || errno == ENOENT)
		serve(request);
	return unused;
}

/* Once it is killed, its exit waits for a flush that only it could have answered. */
static int serve_itself(void)
{
	pthread_t server;

	if (pthread_create(&server, NULL, serve_all, NULL) != 0 || open("/mnt/fuse/file", O_RDWR) < 0) {
		perror("lab-fuse");
		return 1;
	}
	puts("serving");
	fflush(stdout);
	return pthread_join(server, NULL);
}

/*
 * With a uid, the mount looks as if that user had made it with fusermount. With "self", which a user runs under
 * "unshare -Urm", a thread serves a file that the program holds open.
 */
int main(int argc, char **argv)
{
	int self = argc > 1 && strcmp(argv[1], "self") == 0;
	char options[128];

	device = open("/dev/fuse", O_RDWR);
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=%s,group_id=0,allow_other", device,
		 argc > 1 && !self ? argv[1] : "0");
	if (mount(argc > 1 ? "//chosen/name" : "lab", "/mnt/fuse", "fuse.lab", 0, options) < 0 ||
	    (!self && daemon(0, 0) < 0)) {
		perror("lab-fuse");
		return 1;
	}
	if (self)
		return serve_itself();
	serve_all(NULL);
	return 0;
}
