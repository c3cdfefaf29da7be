/* The kernel's log, and sysrq-w's dump of the node's blocked tasks into it. */
#ifndef SF_KERNEL_LOG_H
#define SF_KERNEL_LOG_H

#include "lib/base/text.h"

/* A record is "LEVEL,SEQUENCE,MICROSECONDS,FLAGS;TEXT\n", with TEXT already escaped to printable ASCII. */
void sf_kernel_log_add(const char *record, struct sf_buf *log);
/* Appends the log as dmesg prints it; at most its last few megabytes. */
int sf_kernel_log_read(struct sf_buf *log, struct sf_err *err);

/* consoles is the text of /proc/consoles. Whether a dump would keep a serial line busy for minutes. */
bool sf_sysrq_would_flood(const char *consoles, int64_t console_level, int64_t blocked);

/* Appends a dump: a new one, or the last if it is under a minute old. On failure, what there is of it. */
int sf_sysrq_dump(int64_t blocked, double seconds, struct sf_buf *dump, struct sf_err *err);

#endif
