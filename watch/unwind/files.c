/* Opening the files that a rank has mapped, and naming addresses in them. */
#include "watch/unwind/unwind.h"

#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define VDSO_BYTES 65536

char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status); /* NOLINT: libstdc++ has it */

struct process {
	pid_t tid;
	Dwfl *files;
};

static struct SF_VEC(struct process) processes;
/* What is being unwound now. */
static const struct sf_unwind_setup *settings;
static pid_t current;

static uint64_t hash_of(const char *path)
{
	return sf_hash(path, strlen(path));
}

/* So that the watcher knows which file to leave out if this process hangs or crashes. */
static void announce(enum sf_unwind_news news, const char *path)
{
	const struct {
		uint32_t news, n;
		uint64_t path;
	} message = { news, 0, hash_of(path) };

	send(STDIN_FILENO, &message, sizeof(message), MSG_NOSIGNAL);
}

Elf *sf_own_vdso(void)
{
	static char image[VDSO_BYTES];
	const Elf64_Ehdr *header =
		(const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(performance-no-int-to-ptr) */
	const size_t size =
		header ? SF_MIN(header->e_shoff + (size_t)header->e_shnum * header->e_shentsize, sizeof(image)) : 0;

	return size ? elf_memory(memcpy(image, header, size), size) : NULL;
}

/* The path is the rank's own, which may be in a container. Only its program can still be read once it has been
 * replaced. */
static int open_file(const char *path)
{
	char program[PATH_MAX] = "", name[PATH_MAX + 32];

	SF_SET(name, "/proc/%d/exe", current);
	if (readlink(name, program, sizeof(program) - 1) < 0 || strcmp(program, path) != 0)
		SF_SET(name, "/proc/%d/root%s", current, path);
	return open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

/* A module's user data tells its file from all others. */
static int find_elf(Dwfl_Module *module, void **file_id, const char *path, Dwarf_Addr base, char **name, Elf **elf)
{
	struct stat about;

	(void)module, (void)base, (void)name;
	if (sf_starts(path, "[vdso"))
		*elf = sf_own_vdso();
	for (size_t i = 0; i < SF_LEN(settings->skipped); i++)
		if (*path != '/' || settings->skipped[i] == hash_of(path) || sf_starts(path, "/dev/"))
			return -1;
	announce(SF_UNWIND_OPENS, path);

	SF_CLOSE int fd = open_file(path);

	if (fstat(fd, &about) == 0 && S_ISREG(about.st_mode) && (*elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL))) {
		const uint64_t parts[] = { about.st_dev, about.st_ino };

		elf_cntl(*elf, ELF_C_FDDONE);
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): libdw keeps only a pointer for us */
		*file_id = (void *)(uintptr_t)sf_hash((const char *)parts, sizeof(parts));
	}
	announce(SF_UNWIND_READS, path);
	return -1;
}

/* Separate debugging files cost far more than they add, and libdw would ask the network for them. */
static int find_no_debuginfo(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr base, const char *file,
			     const char *link, GElf_Word checksum, char **name)
{
	(void)module, (void)data, (void)path, (void)base, (void)file, (void)link, (void)checksum, (void)name;
	return -1;
}

Dwfl *sf_files_of(const struct sf_unwind_setup *setup, pid_t tid)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = find_elf, .find_debuginfo = find_no_debuginfo };

	settings = setup;
	current = tid;
	SF_EACH(process, processes)
		if (process->tid == tid)
			return process->files;

	Dwfl *files = dwfl_begin(&callbacks);

	if (files && (dwfl_linux_proc_report(files, tid) != 0 || dwfl_report_end(files, NULL, NULL) != 0)) {
		dwfl_end(files);
		files = NULL;
	}
	if (SF_GROW(processes))
		SF_LAST(processes) = (struct process){ tid, files };
	return files;
}

/* "std::vector<int>::at(unsigned long) const" becomes "std::vector::at", and "step.isra.0" becomes "step". */
static void shorten(const char *name, char *out, size_t size)
{
	size_t used = 0;

	for (int depth = 0; *name && used + 1 < size && (depth || !strchr(".@", *name)); name++) {
		bool opens = strchr("<({[", *name), closes = strchr(">)}]", *name);

		if (!depth && *name == ' ' && name[-1] == ')')
			break;
		/* What stands before a space is the type that the function returns. */
		if (!depth && !opens && !closes)
			used = *name == ' ' ? 0 : (out[used] = *name, used + 1);
		depth = SF_MAX(depth + opens - closes, 0);
	}
	out[used] = '\0';
}

struct known_name {
	uint64_t file, offset;
	char text[sizeof(((struct sf_user_frame *)0)->function)];
};

static int name_order(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct known_name, text));
}

static void look_up(Dwfl_Module *module, const char *path, Dwarf_Addr address, struct known_name *known)
{
	GElf_Off offset;
	GElf_Sym symbol;

	announce(SF_UNWIND_READS, path);

	const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
	SF_FREE char *demangled = name && sf_starts(name, "_Z") ? __cxa_demangle(name, NULL, NULL, NULL) : NULL;

	/* MPI_Send is another name for PMPI_Send. */
	if (name && (symbol.st_size || !offset))
		shorten(demangled ? demangled : name + sf_starts(name, "PMPI_"), known->text, sizeof(known->text));
}

/* libdw goes through all of a file's symbols for each address, and the ranks have most addresses in common. */
void sf_files_name(Dwfl *files, Dwarf_Addr address, struct sf_user_frame *frame)
{
	static void *names;
	Dwfl_Module *module = dwfl_addrmodule(files, address);
	Dwarf_Addr start, bias;
	void **file_id;
	const char *path = dwfl_module_info(module, &file_id, &start, NULL, NULL, NULL, NULL, NULL);
	const bool is_open = dwfl_module_getelf(module, &bias);
	struct known_name wanted = { (uintptr_t)*file_id, .offset = address - start },
			  **found = tfind(&wanted, &names, name_order);

	if (is_open && !found) {
		struct known_name *kept = malloc(sizeof(wanted));

		look_up(module, path, address, &wanted);
		if (kept)
			tsearch(memcpy(kept, &wanted, sizeof(wanted)), &names, name_order);
	}
	SF_SET(frame->file, "%s", *path == '[' ? "vdso" : basename(path));
	if (!SF_SET(frame->function, "%s", is_open && found ? (*found)->text : wanted.text) || frame->function[0])
		return;
	SF_SET(frame->function, "%s+0x%llx", frame->file, (unsigned long long)wanted.offset);
}
