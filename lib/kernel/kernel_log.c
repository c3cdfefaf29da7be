#include "lib/kernel/kernel_log.h"

#include "lib/base/child.h"
#include "lib/base/file.h"
#include "lib/base/lock.h"

#include <errno.h>
#include <fcntl.h>

#define KEPT_BYTES ((size_t)4 << 20)
#define DUMP_BYTES (3 * KEPT_BYTES)
#define READ_SECONDS 2
#define REUSE_SECONDS 60
#define FLOOD_STACKS 200

static int open_log(struct sf_err *err)
{
	int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? sf_fail(err, "cannot read the kernel log: %m") : fd;
}

void sf_kernel_log_add(const char *record, struct sf_buf *log)
{
	const char *text = strchr(record, ';'), *comma = strchr(record, ',');

	if (!text || !comma || !(comma = strchr(comma + 1, ',')))
		return;

	long long micros = strtoll(comma + 1, NULL, 10);

	sf_buf_printf(log, "[%5lld.%06lld] %.*s\n", micros / 1000000, micros % 1000000, (int)strcspn(text + 1, "\n"),
		      text + 1);
}

static void read_records(int fd, struct sf_buf *log)
{
	char record[8192];

	/* A kernel that floods its log never lets us reach the end. */
	for (double deadline = sf_now() + READ_SECONDS; sf_now() < deadline;) {
		ssize_t length = read(fd, record, sizeof(record) - 1);

		if (length < 0 && errno == EPIPE) {
			sf_buf_printf(log, "(lines were overwritten before they could be read)\n");
			continue;
		}
		if (length <= 0)
			break;
		record[length] = '\0';
		sf_kernel_log_add(record, log);
		if (log->length > 2 * KEPT_BYTES) {
			const char *kept = strchrnul(log->data + log->length - KEPT_BYTES, '\n');

			log->length -= (size_t)(kept - log->data);
			memmove(log->data, kept, log->length + 1);
		}
	}
}

int sf_kernel_log_read(struct sf_buf *log, struct sf_err *err)
{
	SF_CLOSE int fd = open_log(err);

	if (fd < 0)
		return -1;
	read_records(fd, log);
	return 0;
}

bool sf_sysrq_would_flood(const char *consoles, int64_t console_level, int64_t blocked)
{
	/* Stacks are logged at level 6 since Linux 5.8 and at 4 before, and shown if the console's level is higher. */
	if (blocked < FLOOD_STACKS || (console_level >= 0 && console_level <= 4))
		return false;
	for (const char *line = consoles; *line; line += strcspn(line, "\n"), line += *line == '\n') {
		bool screen = sf_starts(line, "tty") && line[3] >= '0' && line[3] <= '9';

		if (!screen && (sf_starts(line, "tty") || sf_starts(line, "hvc") || sf_starts(line, "uart")))
			return true;
	}
	return false;
}

static int trigger(void *unused, struct sf_err *err)
{
	(void)unused;
	return sf_file_set(sf_roots.proc, "sysrq-trigger", "w", err);
}

static bool reuse(struct sf_buf *dump)
{
	int64_t taken = sf_file_number(sf_roots.run, "sysrq-time");

	if (taken < 0 || sf_now() - (double)taken > REUSE_SECONDS + 1)
		return false;
	sf_buf_printf(dump, "(taken %s earlier, for another incident or step)\n",
		      sf_span(sf_now() - (double)taken).text);
	sf_file_load(sf_roots.run, "sysrq-w", DUMP_BYTES, dump, NULL);
	return true;
}

int sf_sysrq_dump(int64_t blocked, double seconds, struct sf_buf *dump, struct sf_err *err)
{
	double deadline = sf_now() + seconds;
	SF_CLOSE int lock = sf_lock(SF_LOCK_SYSRQ, 0, seconds, NULL);
	char text[1024];

	if (lock < 0 && errno == EAGAIN)
		return sf_fail(err, "another incident's stack dump is still running");
	if (reuse(dump))
		return 0;
	sf_file_read(sf_roots.proc, "consoles", text, sizeof(text));
	if (sf_sysrq_would_flood(text, sf_file_number(sf_roots.proc, "sys/kernel/printk"), blocked))
		return sf_fail(err, "skipped, because it would print %s to a serial console",
			       sf_counted(blocked, "stack").text);

	SF_CLOSE int log = open_log(err);

	if (log < 0)
		return -1;
	lseek(log, 0, SEEK_END);
	SF_SET(text, "%.0f\n", sf_now());
	sf_file_remove(sf_roots.run, "sysrq-w");
	sf_file_replace(sf_roots.run, "sysrq-time", text, strlen(text), SF_FILE_PRIVATE, NULL);

	int status = sf_child_run(SF_POOL_SYSRQ, SF_MAX(deadline - sf_now(), 0.5), trigger, NULL, 0, err);

	read_records(log, dump);
	sf_file_replace(sf_roots.run, "sysrq-w", dump->data, dump->length, SF_FILE_PRIVATE, NULL);
	return status;
}
