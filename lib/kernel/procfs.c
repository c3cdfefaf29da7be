#include "lib/kernel/procfs.h"

#include "lib/base/child.h"
#include "lib/kernel/mounts.h"
#include "lib/kernel/stack.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>

#define KERNEL_THREAD_FLAG 0x00200000 /* PF_KTHREAD */
#define KTHREADD 2
#define CHILDREN_BYTES (64 << 20)
#define WCHAN_PATIENCE 0.5

/* Field numbers as in proc(5). */
enum { PARENT = 4, TERMINAL = 7, FLAGS = 9, USER_TIME = 14, SYSTEM_TIME, THREADS = 20, START_TIME = 22 };

static void set_name(struct sf_task *task, const char *name, size_t length)
{
	length = SF_MIN(length, sizeof(task->name) - 1);
	memcpy(task->name, name, length);
	task->name[length] = '\0';
	sf_plain(task->name);
}

bool sf_task_parse_stat(const char *text, struct sf_task *task)
{
	const char *open = strchr(text, '('), *close = strrchr(text, ')');
	uint64_t fields[START_TIME + 1];

	if (!open || !close || close < open || close[1] != ' ' || close[2] <= ' ' || close[2] > '~')
		return false;

	const char *at = close + 3;

	for (int field = PARENT; field <= START_TIME; field++) {
		if (*at++ != ' ')
			return false;
		/* strtoull would cost as much as the read itself. */
		for (fields[field] = 0; *at && *at != ' '; at++)
			fields[field] = fields[field] * 10 + (uint64_t)(*at - '0');
	}
	*task = (struct sf_task){
		.tid = (pid_t)strtol(text, NULL, 10),
		.parent = (pid_t)fields[PARENT],
		.state = close[2],
		.threads = (int32_t)fields[THREADS],
		.started = (int64_t)fields[START_TIME],
		.cpu_ticks = (int64_t)(fields[USER_TIME] + fields[SYSTEM_TIME]),
		.has_terminal = fields[TERMINAL],
		.kernel_thread = fields[FLAGS] & KERNEL_THREAD_FLAG,
	};
	task->pid = task->tid;
	set_name(task, open + 1, (size_t)(close - open - 1));
	return true;
}

static bool is_pending(const char *mask, int signal)
{
	return mask && (strtoull(mask, NULL, 16) >> (signal - 1) & 1);
}

bool sf_task_parse_status(const char *text, struct sf_task *task)
{
	const char *name = sf_field(text, "Name:"), *state = sf_field(text, "State:");

	if (!name || !state || *state <= ' ' || *state > '~')
		return false;

	/* The lines come in a fixed order, so each search starts from an earlier line. */
	const char *threads = sf_field(state, "Threads:"), *rest = threads ? threads : state;
	int64_t resident = sf_field_number(state, "VmRSS:");
	const char *own = sf_field(rest, "SigPnd:"), *shared = sf_field(rest, "ShdPnd:");
	bool exiting = resident < 0 && *state != 'Z';
	bool dumps_core = sf_field_number(text, "CoreDumping:") > 0;
	/* The signal that ended a process stays pending while it exits. */
	bool killed =
		is_pending(own, SIGKILL) || is_pending(shared, SIGKILL) || (exiting && is_pending(shared, SIGTERM));

	*task = (struct sf_task){
		.tid = (pid_t)sf_field_number(text, "Pid:"),
		.pid = (pid_t)sf_field_number(text, "Tgid:"),
		.parent = (pid_t)sf_field_number(text, "PPid:"),
		.state = *state,
		.threads = threads ? (int32_t)strtol(threads, NULL, 10) : -1,
		.uid = (uid_t)sf_field_number(text, "Uid:"),
		.tracer = (pid_t)sf_field_number(text, "TracerPid:"),
		.dying = killed || exiting || dumps_core,
		.dumps_core = dumps_core,
		.killed = killed,
		.switches = sf_field_number(rest, "voluntary_ctxt_switches:"),
		.resident_kb = SF_MAX(resident, 0),
	};
	set_name(task, name, strcspn(name, "\n"));
	return true;
}

ssize_t sf_task_read(pid_t tid, const char *name, char *text, size_t size)
{
	char path[SF_PATH];

	SF_SET(path, "%s/%d/%s", sf_roots.proc, tid, name);
	return sf_file_read(path, NULL, text, size);
}

bool sf_task_status(pid_t tid, struct sf_task *task)
{
	/* A user's groups come before the signal masks, and there can be thousands. */
	char text[32768];

	return sf_task_read(tid, "status", text, sizeof(text)) > 0 && sf_task_parse_status(text, task);
}

bool sf_task_stat(pid_t tid, struct sf_task *task)
{
	char text[1024];

	return sf_task_read(tid, "stat", text, sizeof(text)) > 0 && sf_task_parse_stat(text, task);
}

struct wchan {
	struct sf_task *task;
	char text[sizeof(((struct sf_task *)0)->wchan)];
};

/* Up to Linux 5.15, x86 kernels that unwind with ORC give "0" for every thread. */
static void read_wchan(size_t index, void *wchans)
{
	struct wchan *wchan = (struct wchan *)wchans + index;
	struct sf_frame frame;
	char stack[1024];

	if (sf_task_read(wchan->task->tid, "wchan", wchan->text, sizeof(wchan->text)) <= 0)
		SF_SET(wchan->text, "0");
	if (sf_matches("0 wait_woken", wchan->text) &&
	    sf_task_read(wchan->task->tid, "stack", stack, sizeof(stack)) > 0 && sf_stack_innermost(stack, &frame))
		SF_SET(wchan->text, "%s", frame.symbol);
}

void sf_wchans_read(void *tasks, size_t count, size_t size, const char *states, double seconds)
{
	struct wchan *wchans = sf_shared_new(count * sizeof(*wchans));
	struct sf_child_reads reads = { 0, sf_now() + seconds, WCHAN_PATIENCE, read_wchan, NULL, wchans };

	if (!wchans)
		return;
	for (size_t i = 0; i < count; i++) {
		struct sf_task *task = (struct sf_task *)((char *)tasks + i * size);

		if (!task->wchan[0] && strchr(states, task->state))
			wchans[reads.count++].task = task;
	}
	sf_child_read_each(SF_POOL_WCHAN, &reads);
	for (size_t i = 0; i < reads.count && wchans[i].task; i++)
		SF_SET(wchans[i].task->wchan, "%.*s", (int)strcspn(sf_plain(wchans[i].text), "."), wchans[i].text);
	sf_shared_free(wchans, count * sizeof(*wchans));
}

double sf_task_started_at(const struct sf_task *task)
{
	return (double)task->started / (double)sysconf(_SC_CLK_TCK);
}

bool sf_task_is_kernel_thread(const struct sf_task *task)
{
	return task->parent == KTHREADD || task->pid == KTHREADD;
}

bool sf_task_is_daemon(const struct sf_task *task, const char *program)
{
	char link[SF_PATH], file[PATH_MAX] = "";

	if (task->uid != 0 || !sf_starts(task->name, program))
		return false;
	SF_SET(link, "%s/%d/exe", sf_roots.proc, task->pid);
	/* An ordinary user may not read the link, and a process that is exiting has none. */
	return readlink(link, file, sizeof(file) - 1) < 0 || sf_starts(basename(file), program);
}

void sf_proc_named(const char *program, struct sf_pids *daemons)
{
	SF_FREE struct sf_pids pids = { 0 };
	struct sf_task task;
	char name[SF_COMM];

	sf_dir_numbers(sf_roots.proc, &pids);
	SF_EACH(pid, pids)
		if (sf_task_read(*pid, "comm", name, sizeof(name)) > 0 && sf_starts(name, program) &&
		    name[strlen(program)] == '\n' && sf_task_status(*pid, &task) && sf_task_is_daemon(&task, program))
			sf_pids_add(daemons, *pid);
}

enum sf_tristate sf_proc_exists(pid_t pid)
{
	struct sf_task task;

	errno = 0;
	if (pid > 0 && sf_task_status(pid, &task))
		return task.state != 'Z' || task.threads > 1 ? SF_YES : SF_NO;
	return pid <= 0 || errno == ENOENT || errno == ESRCH ? SF_NO : SF_UNKNOWN;
}

bool sf_proc_hides_users(void)
{
	SF_FREE struct sf_buf mounts = { 0 };
	struct sf_mount mount;
	bool hides = sf_mounts_load(0, &mounts) < 0;

	for (const char *at = sf_buf_text(&mounts); sf_mount_next(&at, &mount);)
		hides |= strcmp(mount.point, "/proc") == 0 && strstr(mount.options, "hidepid=");
	return hides;
}

bool sf_proc_alive(pid_t pid)
{
	return sf_proc_exists(pid) == SF_YES;
}

int sf_proc_threads(pid_t pid, struct sf_pids *tids)
{
	char dir[SF_PATH];

	SF_SET(dir, "%s/%d/task", sf_roots.proc, pid);
	return sf_dir_numbers(dir, tids);
}

void sf_proc_children(pid_t parent, struct sf_pids *children)
{
	SF_FREE struct sf_pids tids = { 0 };
	char name[64];

	sf_proc_threads(parent, &tids);
	SF_EACH(tid, tids) {
		SF_FREE struct sf_buf text = { 0 };

		SF_SET(name, "%d/task/%d/children", parent, *tid);
		sf_file_load(sf_roots.proc, name, CHILDREN_BYTES, &text, NULL);
		for (char *at = text.data; at && *at >= '0' && *at <= '9'; at += *at == ' ')
			sf_pids_add(children, (pid_t)strtol(at, &at, 10));
	}
}
