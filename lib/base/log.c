#include "lib/base/log.h"

#include "lib/base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/un.h>

static sf_log_sink *current_sink = sf_log_to_syslog;

/* syslog(3) waits when the log daemon is behind, as it is on a node with a hung disk. */
void sf_log_to_syslog(int priority, const char *line)
{
	const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = "/dev/log" };
	SF_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	char packet[1600];

	SF_SET(packet, "<%d>stepfence[%d]: %s", LOG_DAEMON | priority, getpid(), line);
	if (fd >= 0)
		sendto(fd, packet, strlen(packet), MSG_NOSIGNAL, (const struct sockaddr *)&address, sizeof(address));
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
