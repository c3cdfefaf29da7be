/* Small files: the kernel's, which we read and set, and ours, which are replaced whole. */
#ifndef SF_FILE_H
#define SF_FILE_H

#include "lib/base/text.h"

/* Each of these takes a folder and a name inside it. A NULL name means the first argument is the file. */

/* Reads at most size - 1 bytes and ends them with NUL. Returns the length, or -1 and an empty string. */
ssize_t sf_file_read(const char *dir, const char *name, char *text, size_t size);
/* The number that the file starts with, or -1. */
int64_t sf_file_number(const char *dir, const char *name);
/* The number after key in the file's first 8 KiB, or -1. */
int64_t sf_file_field(const char *dir, const char *name, const char *key);
/* Appends the whole file. Fails with EFBIG past limit bytes. */
int sf_file_load(const char *dir, const char *name, size_t limit, struct sf_buf *into, struct sf_err *err);
/* Writes to a control file that exists. */
int sf_file_set(const char *dir, const char *name, const char *text, struct sf_err *err);
bool sf_file_exists(const char *dir, const char *name);
void sf_file_remove(const char *dir, const char *name);

struct sf_file_style {
	mode_t mode;
	bool durable;   /* on disk before the call returns */
	bool exclusive; /* fail with EEXIST if the file is there; this holds on NFS too */
	uid_t reader;   /* a user who may read it besides the owner, or 0 */
};

#define SF_FILE_PRIVATE ((struct sf_file_style){ .mode = 0600 })
#define SF_FILE_PUBLIC ((struct sf_file_style){ .mode = 0644 })
#define SF_FILE_DURABLE ((struct sf_file_style){ .mode = 0600, .durable = true })

/* Replaces the file so that a reader, or a crash, sees the old content or the new. */
int sf_file_replace(const char *dir, const char *name, const void *bytes, size_t length, struct sf_file_style style,
		    struct sf_err *err);

/* Writes a file that everyone may read in the run folder, unless it holds that text already. */
int sf_publish(const char *name, const char *text, struct sf_err *err);

/* Removes the drafts that sf_file_replace left there in processes of this host that have died. */
void sf_dir_sweep(const char *path);
/* Removes a folder and the files in it. */
void sf_dir_remove(const char *path);

struct sf_name {
	char text[SF_NAME];
};
struct sf_names SF_VEC(struct sf_name);

enum sf_entry_kind { SF_FILES, SF_FOLDERS };

/* Appends, sorted, the entries of one kind whose names start with no dot. */
int sf_dir_list(const char *path, enum sf_entry_kind kind, struct sf_names *names);

/* Appends the entries of a folder that are numbers. */
int sf_dir_numbers(const char *dir, struct sf_pids *numbers);

struct sf_path {
	char text[SF_PATH];
};
struct sf_paths SF_VEC(struct sf_path);

/* The path of that name in the run folder. */
struct sf_path sf_in_run(const char *name);
struct sf_path sf_path_join(const char *dir, const char *name);

/* Appends the folders in dir. */
int sf_dir_folders(struct sf_path dir, struct sf_paths *paths);
/* Appends dir and every folder below it. */
void sf_dir_tree(const char *dir, struct sf_paths *dirs);

#endif
