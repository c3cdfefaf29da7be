/* Finding stored incidents and job records, for the commands that read them. */
#include "cli/cli.h"

#include "lib/incident/incident_json.h"

#include <errno.h>
#include <limits.h>
#include <search.h>
#include <sys/stat.h>

/* Room for a folder per cluster, rack and node, with var/log/stepfence below. */
#define DEEPEST 16

struct search {
	sf_incident_taker *take_incident;
	sf_records_taker *take_records;
	void *data;
	json_object *skipped;
	void *seen; /* a search tree of the folders and files */
	struct sf_err *err;
};

struct identity {
	dev_t device;
	ino_t inode;
};

static int identity_order(const void *a, const void *b)
{
	const struct identity *x = a, *y = b;

	return x->device != y->device ? SF_ORDER(x->device, y->device) : SF_ORDER(x->inode, y->inode);
}

/* SF_UNKNOWN without memory. */
static enum sf_tristate is_new(struct search *search, const struct stat *about)
{
	struct identity *identity = malloc(sizeof(*identity)), **found = NULL;

	if (identity) {
		*identity = (struct identity){ about->st_dev, about->st_ino };
		found = tsearch(identity, &search->seen, identity_order);
	}
	if (found && *found == identity)
		return SF_YES;
	free(identity);
	return found ? SF_NO : SF_UNKNOWN;
}

static void skip(const struct search *search, const char *what, const char *path, const char *why)
{
	json_object *entry = sf_json_add_object(search->skipped, NULL);

	sf_call_fail("skipping %s: %s", what, why);
	sf_json_add_text(entry, "path", "%s", path);
	sf_json_add_text(entry, "error", "%s", why);
}

static void skip_folder(const struct search *search, const char *path, const char *why)
{
	if (search->take_incident)
		skip(search, path, path, why);
}

/* Such as 20261225T031407-812. */
static bool is_incident_name(const char *dir)
{
	const char *name = basename(dir);

	return strspn(name, "0123456789") == 8 && name[8] == 'T';
}

static int read_incident(const struct search *search, const char *dir)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	char file[PATH_MAX];
	struct stat about;
	struct sf_err err;

	SF_SET(file, "%s/incident.json", dir);

	/* Opening a FIFO would wait for a writer. */
	bool odd = stat(file, &about) == 0 && !S_ISREG(about.st_mode),
	     loaded = !odd && sf_incident_load(dir, &incident, &err) == 0;

	if (loaded && incident.state.id[0] && incident.state.opened > 0) {
		search->take_incident(&incident, dir, search->data);
		return 0;
	}
	if (!odd && !loaded && errno == ENOMEM)
		return sf_fail(search->err, "%s", err.text);
	if (odd || loaded)
		sf_fail(&err, odd ? "%s is not a plain file" : "%s has no id or no time", file);
	skip(search, "a damaged incident", dir, err.text);
	return 0;
}

static int read_file(struct search *search, const char *path, const struct stat *about)
{
	const char *dot = strrchr(basename(path), '.');

	if (!search->take_records || !dot || strcmp(dot, ".jsonl") != 0)
		return 0;
	if (!S_ISREG(about->st_mode) || access(path, R_OK) < 0) {
		skip(search, path, path, S_ISREG(about->st_mode) ? strerror(errno) : "it is not a plain file");
		return 0;
	}

	enum sf_tristate first = is_new(search, about);

	return first == SF_YES ? search->take_records(path, search->data, search->err) :
	       first == SF_NO  ? 0 :
				 sf_fail(search->err, "no memory to read %s", path);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST deep */
static int read_tree(struct search *search, const char *path, int depth)
{
	struct dirent **entries;
	struct stat about;
	int count = 0, status = 0;

	if (stat(path, &about) < 0) {
		if (!depth)
			return sf_fail(search->err, "cannot read %s: %m", path);
		skip_folder(search, path, strerror(errno));
		return 0;
	}
	if (depth && !S_ISDIR(about.st_mode))
		return read_file(search, path, &about);

	enum sf_tristate first = is_new(search, &about);

	if (first != SF_YES)
		return first == SF_NO ? 0 : sf_fail(search->err, "no memory to list %s", path);
	if (sf_file_exists(path, "incident.json") || (depth && search->take_incident && is_incident_name(path)))
		return search->take_incident ? read_incident(search, path) : 0;
	if (depth > DEEPEST || (count = scandir(path, &entries, is_visible, versionsort)) < 0) {
		if (!depth || (depth <= DEEPEST && errno == ENOMEM))
			return sf_fail(search->err, "cannot read %s: %m", path);
		skip_folder(search, path, depth > DEEPEST ? "it is nested too deeply" : strerror(errno));
		return 0;
	}
	for (int i = 0; i < count; free(entries[i++])) {
		char below[PATH_MAX];

		if (status == 0 && SF_SET(below, "%s/%s", path, entries[i]->d_name))
			status = read_tree(search, below, depth + 1);
		else if (status == 0)
			skip_folder(search, below, "its path is too long");
	}
	free(entries);
	return status;
}

static int run(struct search search, const char *dir)
{
	int status = read_tree(&search, dir, 0), failure = errno;

	tdestroy(search.seen, free);
	errno = failure;
	return status;
}

int sf_stored_incidents(const char *dir, sf_incident_taker *take, void *data, json_object *skipped, struct sf_err *err)
{
	return run((struct search){ .take_incident = take, .data = data, .skipped = skipped, .err = err }, dir);
}

int sf_stored_records(const char *dir, sf_records_taker *take, void *data, json_object *skipped, struct sf_err *err)
{
	return run((struct search){ .take_records = take, .data = data, .skipped = skipped, .err = err }, dir);
}
