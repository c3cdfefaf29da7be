/* Processes as /proc shows them. Names come back as printable ASCII. */
#ifndef SF_PROCFS_H
#define SF_PROCFS_H

#include "lib/base/file.h"

#define SF_COMM 20

struct sf_task {
	pid_t tid, pid, parent;
	char state;
	char name[SF_COMM];
	int32_t threads;
	/* From status only: */
	uid_t uid;
	pid_t tracer; /* or 0 */
	bool dying;   /* it was killed, it dumps core, or it has let go of its memory */
	bool killed;  /* by a signal, as opposed to ending by itself */
	bool dumps_core;
	int64_t switches, resident_kb;
	/* From stat only: */
	int64_t started, cpu_ticks;
	bool kernel_thread, has_terminal;
};

bool sf_task_parse_stat(const char *text, struct sf_task *task);
bool sf_task_parse_status(const char *text, struct sf_task *task);

/* status takes no lock that a stuck process can hold. So this never blocks, and neither does wchan. */
bool sf_task_status(pid_t tid, struct sf_task *task);
/* stat, stack, io and syscall wait for a process that is stuck inside exec. */
bool sf_task_stat(pid_t tid, struct sf_task *task);
ssize_t sf_task_read(pid_t tid, const char *name, char *text, size_t size);

/* In seconds since boot. */
double sf_task_started_at(const struct sf_task *task);
/* From what status shows. */
bool sf_task_is_kernel_thread(const struct sf_task *task);
/*
 * Whether it is in state D, or waits for Lustre, which it does in state I or S. Those two add nothing to the node's
 * load. Never blocks.
 */
bool sf_task_is_blocked(const struct sf_task *task);
bool sf_node_has_lustre(void);

/*
 * Whether root runs a program whose name starts with that word. A process's name and uid do not prove this, because a
 * user can start a set-uid program such as passwd under any name.
 */
bool sf_task_is_daemon(const struct sf_task *task, const char *program);

/* Whether any thread of the process is left. */
enum sf_tristate sf_proc_exists(pid_t pid);
bool sf_proc_alive(pid_t pid);
/* Appends the children of all its threads. */
void sf_proc_children(pid_t parent, struct sf_pids *children);
int sf_proc_threads(pid_t pid, struct sf_pids *tids);

#endif
