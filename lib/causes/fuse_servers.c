#include "lib/causes/fuse_servers.h"

#define FUSE_DEVICE (10 << 20 | 229)
/* struct fuse_dev points to its connection in one of its first words. */
#define DEVICE_WORDS 4
#define MOST_FILES (1 << 22)

struct search {
	struct sf_kcore *kcore;
	uint64_t connection;
	bool incomplete;
};

static bool has_layout(const struct sf_layout *at)
{
	const uint64_t needed[] = { at->held.count,        at->held.own_fd,     at->held.own_array,
				    at->held.most_fds,     at->held.task_works, at->held.file_work,
				    at->held.private_data, at->held.rdev,       at->held.inode_private };

	for (size_t i = 0; i < SF_LEN(needed); i++)
		if (needed[i] == SF_ABSENT)
			return false;
	return true;
}

/* 0 if that is no file. */
static uint64_t inode_of(struct sf_kcore *kcore, uint64_t file)
{
	uint64_t inode = sf_kcore_word(kcore, file + kcore->at.file.inode);
	uint64_t dentry = sf_kcore_word(kcore, file + kcore->at.file.path + sizeof(uint64_t));

	return sf_kcore_word(kcore, dentry + kcore->at.dentry.inode) == inode ? inode : 0;
}

static bool is_device(const struct search *search, uint64_t file)
{
	struct sf_kcore *kcore = search->kcore;

	if (!file ||
	    sf_kcore_int(kcore, sf_kcore_word(kcore, file + kcore->at.file.inode) + kcore->at.held.rdev) != FUSE_DEVICE)
		return false;

	uint64_t device = sf_kcore_word(kcore, file + kcore->at.held.private_data);

	for (uint64_t i = 0; i < DEVICE_WORDS; i++)
		if (sf_kcore_word(kcore, device + 8 * i) == search->connection)
			return true;
	return false;
}

static uint64_t table_of(struct sf_kcore *kcore, uint64_t files)
{
	return sf_kcore_word(kcore, files + kcore->at.of_task.fdt);
}

static uint64_t file_at(struct sf_kcore *kcore, uint64_t table, int32_t fd)
{
	return sf_kcore_word(kcore, sf_kcore_word(kcore, table + kcore->at.of_task.fd) + 8 * (uint64_t)fd);
}

static bool table_has_device(struct search *search, uint64_t files)
{
	struct sf_kcore *kcore = search->kcore;
	uint64_t table = table_of(kcore, files);
	int32_t count = sf_kcore_int(kcore, table + kcore->at.held.most_fds);

	search->incomplete |= count > MOST_FILES;
	for (int32_t fd = 0; fd < SF_MIN(count, MOST_FILES); fd++)
		if (is_device(search, file_at(kcore, table, fd)))
			return true;
	return false;
}

/* A files_struct points to an array inside itself. One that its last task is closing has a count of 0. */
static bool is_table_being_closed(struct sf_kcore *kcore, uint64_t address)
{
	const struct sf_layout *at = &kcore->at;

	return sf_kcore_word(kcore, address + at->held.own_fd) == address + at->held.own_array &&
	       sf_kcore_int(kcore, address + at->held.count) == 0;
}

/* A closed file is released only at the end of the exit, and waits for that in a list of work. */
static bool work_has_device(const struct search *search, uint64_t work, bool only_files)
{
	struct sf_kcore *kcore = search->kcore;

	for (int steps = 0; work && steps < MOST_FILES; steps++, work = sf_kcore_word(kcore, work)) {
		uint64_t file = work - kcore->at.held.file_work;

		if (only_files && !inode_of(kcore, file))
			return false;
		if (is_device(search, file))
			return true;
	}
	return false;
}

/* The task has let go of its table, and perhaps of its list of work, so only its stack still leads to them. */
static bool exiting_task_has_device(struct search *search, struct sf_kernel_task *task, struct sf_kernel_stack *stack)
{
	struct sf_kcore *kcore = search->kcore;

	if (!sf_kcore_stack(kcore, task, stack))
		return false;
	for (const uint64_t *word = stack->words; word < stack->words + stack->n; word++)
		if ((is_table_being_closed(kcore, *word) && table_has_device(search, *word)) ||
		    work_has_device(search, *word, true))
			return true;
	return work_has_device(search, sf_kcore_word(kcore, task->address + kcore->at.held.task_works), false);
}

uint64_t sf_fuse_connection(struct sf_kcore *kcore, pid_t tid, int control_fd)
{
	const struct sf_kernel_task *task = sf_kcore_task(kcore, tid);

	if (!task || !has_layout(&kcore->at))
		return 0;
	kcore->generation++;

	uint64_t files = sf_kcore_word(kcore, task->address + kcore->at.task.files);
	uint64_t inode = inode_of(kcore, file_at(kcore, table_of(kcore, files), control_fd));

	return sf_kcore_word(kcore, inode + kcore->at.held.inode_private);
}

bool sf_fuse_servers(struct sf_kcore *kcore, uint64_t connection, struct sf_pids *tids)
{
	SF_FREE struct sf_kernel_stack *stack = malloc(sizeof(*stack));
	struct search search = { kcore, connection, !stack };
	uint64_t last_files = 0;
	bool holds = false;

	SF_EACH(task, kcore->tasks) {
		uint64_t files = sf_kcore_word(kcore, task->address + kcore->at.task.files);

		/* The threads of a process share a table, and mostly follow each other. */
		if (!files)
			holds = stack && exiting_task_has_device(&search, task, stack);
		else if (files != last_files)
			holds = table_has_device(&search, files);
		last_files = files;
		if (holds && SF_GROW(*tids))
			SF_LAST(*tids) = task->tid;
		else
			search.incomplete |= holds;
	}
	return !search.incomplete;
}
