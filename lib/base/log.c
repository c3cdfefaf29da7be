#include "lib/base/log.h"

#include "lib/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define LOG_FILE_BYTES (1 << 20)

static sf_log_sink *current_sink = sf_log_to_syslog;

static const struct sockaddr_un syslog_address = { .sun_family = AF_UNIX, .sun_path = "/dev/log" };

/* Returns -1 if nothing listens there. syslog(3) would wait for a log daemon that a hung disk has held up. */
static int connect_to_syslog(void)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd >= 0 && connect(fd, (const struct sockaddr *)&syslog_address, sizeof(syslog_address)) < 0) {
		close(fd);
		return -1;
	}
	return fd;
}

bool sf_log_has_syslog(void)
{
	SF_CLOSE int fd = connect_to_syslog();

	return fd >= 0;
}

/* Only the writer that locks a full file renames it, and only if that file still has the name. */
static void rotate(int fd, const char *path)
{
	struct stat opened, named;
	char older[SF_PATH];

	SF_SET(older, "%s.1", path);
	if (fstat(fd, &opened) == 0 && opened.st_size > LOG_FILE_BYTES && flock(fd, LOCK_EX | LOCK_NB) == 0 &&
	    stat(path, &named) == 0 && named.st_ino == opened.st_ino)
		rename(path, older);
}

/* The run folder is the one place that we may write to without a deadline. */
void sf_log_to_run_folder(const char *line)
{
	char path[SF_PATH];

	SF_SET(path, "%s/" SF_LOG_FILE, sf_roots.run);

	SF_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (fd < 0)
		return;
	dprintf(fd, "%s stepfence[%d]: %s\n", sf_utc(sf_date(), SF_ISO_DATE).text, getpid(), line);
	rotate(fd, path);
}

void sf_log_to_syslog(int priority, const char *line)
{
	SF_CLOSE int fd = connect_to_syslog();
	char packet[1600];

	SF_SET(packet, "<%d>stepfence[%d]: %s", LOG_DAEMON | priority, getpid(), line);
	if (fd < 0 || send(fd, packet, strlen(packet), MSG_NOSIGNAL) < 0)
		sf_log_to_run_folder(line);
}

void sf_log_to_stderr(int priority, const char *line)
{
	(void)priority;
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}

void sf_log_use(sf_log_sink *sink)
{
	current_sink = sink;
}

void sf_log(int priority, const char *format, ...)
{
	int saved = errno;
	char line[1500];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	current_sink(priority, sf_plain(line));
	errno = saved;
}
