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
	char wchan[64]; /* empty until it has been read, and "0" where the kernel does not say */
};

struct sf_tasks SF_VEC(struct sf_task);

bool sf_task_parse_stat(const char *text, struct sf_task *task);
bool sf_task_parse_status(const char *text, struct sf_task *task);

/* status takes no lock that a stuck process can hold. So this never blocks. */
bool sf_task_status(pid_t tid, struct sf_task *task);
/* stat, stack, io, syscall and, on current kernels, wchan wait for a process that is stuck inside exec. */
bool sf_task_stat(pid_t tid, struct sf_task *task);
ssize_t sf_task_read(pid_t tid, const char *name, char *text, size_t size);

/* Has a child read the wchan that is still empty of each task in one of these states. A task may start a larger struct.
 */
void sf_wchans_read(void *tasks, size_t count, size_t size, const char *states, double seconds);
#define SF_READ_WCHANS(vec, states) sf_wchans_read((vec).at, (vec).n, sizeof(*(vec).at), states, 3)
#define SF_NOT_RUNNING "DSITtP"

/* In seconds since boot. */
double sf_task_started_at(const struct sf_task *task);
/* From what status shows. */
bool sf_task_is_kernel_thread(const struct sf_task *task);

/*
 * Whether root runs a program whose name starts with that word. A process's name and uid do not prove this, because a
 * user can start a set-uid program such as passwd under any name.
 */
bool sf_task_is_daemon(const struct sf_task *task, const char *program);
/* Appends the processes that have just that name, and pass that test. */
void sf_proc_named(const char *program, struct sf_pids *daemons);

/* Whether /proc is mounted with hidepid, so that users cannot see each other's processes. */
bool sf_proc_hides_users(void);
/* Whether any thread of the process is left. */
enum sf_tristate sf_proc_exists(pid_t pid);
bool sf_proc_alive(pid_t pid);
/* Appends the children of all its threads. */
void sf_proc_children(pid_t parent, struct sf_pids *children);
int sf_proc_threads(pid_t pid, struct sf_pids *tids);

#endif
