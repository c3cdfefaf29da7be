#include "lib/kernel/kcore.h"

#include "lib/base/file.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#define BLOCK_BYTES 512
#define BLOCKS 512
#define SMALLEST_STACK 16384
#define MOST_TASKS (1 << 20)
#define UNINTERRUPTIBLE 2
#define HOST_PID_NAMESPACE 0xEFFFFFFCU /* PROC_PID_INIT_INO */

struct sf_segment {
	uint64_t address, size, offset;
};

struct sf_block {
	uint64_t address, generation;
	unsigned char bytes[BLOCK_BYTES];
};

static bool read_bytes(const struct sf_kcore *kcore, uint64_t address, void *bytes, size_t length)
{
	SF_EACH(segment, kcore->segments)
		if (address - segment->address < segment->size)
			return pread(kcore->fd, bytes, length,
				     (off_t)(segment->offset + (address - segment->address))) == (ssize_t)length;
	return false;
}

/* Each test of an object reads a few fields that lie close together. */
static const unsigned char *bytes_at(struct sf_kcore *kcore, uint64_t address)
{
	struct sf_block *block = &kcore->blocks[address / BLOCK_BYTES % BLOCKS];
	uint64_t start = address - address % BLOCK_BYTES;

	if (block->address != start || block->generation != kcore->generation) {
		if (!read_bytes(kcore, start, block->bytes, BLOCK_BYTES))
			memset(block->bytes, 0, BLOCK_BYTES);
		block->address = start;
		block->generation = kcore->generation;
	}
	return block->bytes + address % BLOCK_BYTES;
}

/* Every 64-bit kernel lives in the upper half of the address space. */
static bool is_kernel_address(uint64_t address, size_t alignment)
{
	return address >> 63 && address % alignment == 0;
}

uint64_t sf_kcore_word(struct sf_kcore *kcore, uint64_t address)
{
	uint64_t word = 0;

	if (is_kernel_address(address, sizeof(word)))
		memcpy(&word, bytes_at(kcore, address), sizeof(word));
	return word;
}

int32_t sf_kcore_int(struct sf_kcore *kcore, uint64_t address)
{
	int32_t number = 0;

	if (is_kernel_address(address, sizeof(number)))
		memcpy(&number, bytes_at(kcore, address), sizeof(number));
	return number;
}

bool sf_kcore_text(struct sf_kcore *kcore, uint64_t address, char *text, size_t size)
{
	for (size_t i = 0; i < size && is_kernel_address(address + i, 1); i++)
		if (!(text[i] = (char)*bytes_at(kcore, address + i)))
			return i > 0;
	text[0] = '\0';
	return false;
}

bool sf_kcore_is_linked(struct sf_kcore *kcore, uint64_t entry)
{
	uint64_t next = sf_kcore_word(kcore, entry), previous = sf_kcore_word(kcore, entry + 8);

	return next != entry && sf_kcore_word(kcore, next + 8) == entry && sf_kcore_word(kcore, previous) == entry;
}

static int read_segments(struct sf_kcore *kcore, struct sf_err *err)
{
	Elf64_Ehdr file;
	Elf64_Phdr header;

	if (pread(kcore->fd, &file, sizeof(file), 0) != sizeof(file) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 ||
	    file.e_ident[EI_CLASS] != ELFCLASS64)
		return sf_fail(err, "/proc/kcore is not the image of a 64-bit kernel");
	for (size_t i = 0; i < file.e_phnum; i++) {
		if (pread(kcore->fd, &header, sizeof(header), (off_t)(file.e_phoff + i * sizeof(header))) !=
		    sizeof(header))
			break;

		struct sf_segment *segment = header.p_type == PT_LOAD ? SF_PUSH(kcore->segments) : NULL;

		if (segment)
			*segment = (struct sf_segment){ header.p_vaddr, header.p_filesz, header.p_offset };
	}
	return 0;
}

/* A walk through a list that may change, or be no list at all. */
struct walk {
	uint64_t head, entry, mark, steps;
};

/* Ends at the head, at a link that is none, and in a loop that misses the head, which the moving mark finds. */
static bool step(struct sf_kcore *kcore, struct walk *walk)
{
	if (!(walk->steps & (walk->steps - 1)))
		walk->mark = walk->entry;
	walk->steps++;
	walk->entry = sf_kcore_word(kcore, walk->entry);
	return walk->entry != walk->head && walk->entry != walk->mark && is_kernel_address(walk->entry, 8) &&
	       walk->steps < MOST_TASKS && kcore->tasks.n < MOST_TASKS;
}

static void add_threads(struct sf_kcore *kcore, uint64_t leader)
{
	const struct sf_layout *at = &kcore->at;
	uint64_t head = sf_kcore_word(kcore, leader + at->task.signal) + at->of_task.thread_head;

	for (struct walk walk = { head, head, 0, 0 }; step(kcore, &walk);) {
		uint64_t address = walk.entry - at->task.thread_node;
		struct sf_kernel_task *task = SF_PUSH(kcore->tasks);

		if (task)
			*task = (struct sf_kernel_task){
				.tid = sf_kcore_int(kcore, address + at->task.pid),
				.pid = sf_kcore_int(kcore, address + at->task.tgid),
				.blocked = sf_kcore_int(kcore, address + at->task.state) & UNINTERRUPTIBLE,
				.address = address,
				.stack = sf_kcore_word(kcore, address + at->task.stack),
				.mm = sf_kcore_word(kcore, address + at->task.mm),
			};
	}
}

static int address_order(const void *a, const void *b)
{
	return SF_ORDER((*(struct sf_kernel_task *const *)a)->address, (*(struct sf_kernel_task *const *)b)->address);
}

static void list_tasks(struct sf_kcore *kcore, uint64_t init_task)
{
	uint64_t head = init_task + kcore->at.task.tasks;

	for (struct walk walk = { head, head, 0, 0 }; step(kcore, &walk);)
		add_threads(kcore, walk.entry - kcore->at.task.tasks);
	SF_SORT(kcore->tasks, sf_pid_order);
	SF_EACH(task, kcore->tasks) {
		struct sf_kernel_task **slot = SF_PUSH(kcore->by_address);

		if (slot)
			*slot = task;
	}
	SF_SORT(kcore->by_address, address_order);
}

int sf_kcore_attach(struct sf_kcore *kcore, int fd, const struct sf_layout *layout, uint64_t init_task,
		    struct sf_err *err)
{
	*kcore = (struct sf_kcore){
		.fd = fd, .at = *layout, .blocks = calloc(BLOCKS, sizeof(*kcore->blocks)), .generation = 1
	};
	if (!kcore->blocks)
		return sf_fail(err, "no memory");
	if (read_segments(kcore, err) < 0)
		return -1;
	list_tasks(kcore, init_task);
	return kcore->tasks.n ? 0 : sf_fail(err, "/proc/kcore shows no list of tasks");
}

static int find_init_task(uint64_t *address, struct sf_err *err)
{
	char line[1024];

	SF_SET(line, "%s/kallsyms", sf_roots.proc);

	FILE *symbols = fopen(line, "re");
	bool found = false;

	if (!symbols)
		return sf_fail(err, "cannot read %s: %m", line);
	while (!found && fgets(line, sizeof(line), symbols))
		found = strstr(line, " init_task\n");
	fclose(symbols);
	if (!found)
		return sf_fail(err, "/proc/kallsyms lacks init_task, because the kernel has no CONFIG_KALLSYMS_ALL");
	*address = strtoull(line, NULL, 16);
	return *address ? 0 :
			  sf_fail(err, "/proc/kallsyms hides its addresses, as it does with kernel.kptr_restrict=2");
}

int sf_kcore_open(struct sf_kcore *kcore, struct sf_err *err)
{
	struct sf_layout layout;
	struct stat namespace;
	char path[SF_PATH], lockdown[128];
	uint64_t init_task = 0;

	*kcore = (struct sf_kcore){ .fd = -1 };
	SF_SET(path, "%s/self/ns/pid", sf_roots.proc);
	if (stat(path, &namespace) == 0 && namespace.st_ino != HOST_PID_NAMESPACE)
		return sf_fail(err, "in this PID namespace, process ids are not the kernel's");
	sf_file_read(sf_roots.sys, "kernel/security/lockdown", lockdown, sizeof(lockdown));
	SF_SET(path, "%s/kcore", sf_roots.proc);
	kcore->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (kcore->fd < 0)
		return strstr(lockdown, "[confidentiality]") ?
			       sf_fail(err, "lockdown=confidentiality forbids %s", path) :
			       sf_fail(err, "cannot read %s: %m", path);
	if (sf_layout_load(&layout, err) < 0 || find_init_task(&init_task, err) < 0)
		return -1;
	return sf_kcore_attach(kcore, kcore->fd, &layout, init_task, err);
}

void sf_kcore_close(struct sf_kcore *kcore)
{
	sf_cleanup_close(&kcore->fd);
	free(kcore->segments.at);
	free(kcore->tasks.at);
	free(kcore->by_address.at);
	free(kcore->blocks);
	*kcore = (struct sf_kcore){ .fd = -1 };
}

struct sf_kernel_task *sf_kcore_task(const struct sf_kcore *kcore, pid_t tid)
{
	return SF_FIND(kcore->tasks, &tid, sf_pid_order);
}

struct sf_kernel_task *sf_kcore_task_at(const struct sf_kcore *kcore, uint64_t address)
{
	const struct sf_kernel_task *key = &(struct sf_kernel_task){ .address = address };
	struct sf_kernel_task **found = SF_FIND(kcore->by_address, &key, address_order);

	return found ? *found : NULL;
}

/* Returns 0 unless the task is still the same one, and sleeps. A task that sleeps has switched at least once. */
static uint64_t switches_of_sleeper(struct sf_kcore *kcore, const struct sf_kernel_task *task)
{
	const struct sf_layout *at = &kcore->at;

	kcore->generation++;
	if (sf_kcore_int(kcore, task->address + at->task.pid) != task->tid ||
	    !sf_kcore_int(kcore, task->address + at->task.state))
		return 0;
	return sf_kcore_word(kcore, task->address + at->task.switches);
}

bool sf_kcore_stack(struct sf_kcore *kcore, struct sf_kernel_task *task, struct sf_kernel_stack *stack)
{
	uint64_t size = SMALLEST_STACK;

	stack->task = task;
	stack->switches = switches_of_sleeper(kcore, task);
	stack->address = sf_kcore_word(kcore, task->address + kcore->at.task.sp);

	/* The size depends on how the kernel was built. If a large stack is more than half full, its outer part is
	 * missed. */
	uint64_t unused = stack->address - task->stack;

	while (size <= unused && size < SF_STACK_BYTES)
		size *= 2;
	stack->n = unused < size ? (size - unused) / 8 : 0;
	return stack->switches && stack->n && is_kernel_address(stack->address, 8) &&
	       read_bytes(kcore, stack->address, stack->words, stack->n * 8);
}

bool sf_kcore_has_slept(struct sf_kcore *kcore, const struct sf_kernel_stack *stack)
{
	return switches_of_sleeper(kcore, stack->task) == stack->switches;
}
