/* Finding stored incidents and job records, for the commands that read them. */
#include "cli/cli.h"

#include "lib/incident/incident_json.h"

#include <errno.h>
#include <limits.h>
#include <search.h>
#include <sys/stat.h>

/* Room for a folder per cluster, rack and node, with var/log/stepfence below. */
#define DEEPEST 16

struct walk {
	sf_incident_visitor *visit_incident;
	sf_records_visitor *visit_records;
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
static enum sf_tristate is_new(struct walk *walk, const struct stat *about)
{
	struct identity *identity = malloc(sizeof(*identity)), **found = NULL;

	if (identity) {
		*identity = (struct identity){ about->st_dev, about->st_ino };
		found = tsearch(identity, &walk->seen, identity_order);
	}
	if (found && *found == identity)
		return SF_YES;
	free(identity);
	return found ? SF_NO : SF_UNKNOWN;
}

static void skip(const struct walk *walk, const char *what, const char *path, const char *why)
{
	json_object *entry = sf_json_add_object(walk->skipped, NULL);

	sf_call_fail("skipping %s: %s", what, why);
	sf_json_add_text(entry, "path", "%s", path);
	sf_json_add_text(entry, "error", "%s", why);
}

static void skip_folder(const struct walk *walk, const char *path, const char *why)
{
	if (walk->visit_incident)
		skip(walk, path, path, why);
}

/* Such as 20261225T031407-812. */
static bool is_incident_name(const char *dir)
{
	const char *name = basename(dir);

	return strspn(name, "0123456789") == 8 && name[8] == 'T';
}

static int visit_incident(const struct walk *walk, const char *dir)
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
		walk->visit_incident(&incident, dir, walk->data);
		return 0;
	}
	if (!odd && !loaded && errno == ENOMEM)
		return sf_fail(walk->err, "%s", err.text);
	if (odd || loaded)
		sf_fail(&err, odd ? "%s is not a plain file" : "%s has no id or no time", file);
	skip(walk, "a damaged incident", dir, err.text);
	return 0;
}

static int visit_file(struct walk *walk, const char *path, const struct stat *about)
{
	const char *dot = strrchr(basename(path), '.');

	if (!walk->visit_records || !dot || strcmp(dot, ".jsonl") != 0)
		return 0;
	if (!S_ISREG(about->st_mode) || access(path, R_OK) < 0) {
		skip(walk, path, path, S_ISREG(about->st_mode) ? strerror(errno) : "it is not a plain file");
		return 0;
	}

	enum sf_tristate first = is_new(walk, about);

	return first == SF_YES ? walk->visit_records(path, walk->data, walk->err) :
	       first == SF_NO  ? 0 :
				 sf_fail(walk->err, "no memory to read %s", path);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST deep */
static int visit(struct walk *walk, const char *path, int depth)
{
	struct dirent **entries;
	struct stat about;
	int count = 0, status = 0;

	if (stat(path, &about) < 0) {
		if (!depth)
			return sf_fail(walk->err, "cannot read %s: %m", path);
		skip_folder(walk, path, strerror(errno));
		return 0;
	}
	if (depth && !S_ISDIR(about.st_mode))
		return visit_file(walk, path, &about);

	enum sf_tristate first = is_new(walk, &about);

	if (first != SF_YES)
		return first == SF_NO ? 0 : sf_fail(walk->err, "no memory to list %s", path);
	if (sf_file_exists(path, "incident.json") || (depth && walk->visit_incident && is_incident_name(path)))
		return walk->visit_incident ? visit_incident(walk, path) : 0;
	if (depth > DEEPEST || (count = scandir(path, &entries, is_visible, versionsort)) < 0) {
		if (!depth || (depth <= DEEPEST && errno == ENOMEM))
			return sf_fail(walk->err, "cannot read %s: %m", path);
		skip_folder(walk, path, depth > DEEPEST ? "it is nested too deeply" : strerror(errno));
		return 0;
	}
	for (int i = 0; i < count; free(entries[i++])) {
		char below[PATH_MAX];

		if (status == 0 && SF_SET(below, "%s/%s", path, entries[i]->d_name))
			status = visit(walk, below, depth + 1);
		else if (status == 0)
			skip_folder(walk, below, "its path is too long");
	}
	free(entries);
	return status;
}

static int run(struct walk walk, const char *dir)
{
	int status = visit(&walk, dir, 0), failure = errno;

	tdestroy(walk.seen, free);
	errno = failure;
	return status;
}

int sf_incidents_walk(const char *dir, sf_incident_visitor *visitor, void *data, json_object *skipped,
		      struct sf_err *err)
{
	return run((struct walk){ .visit_incident = visitor, .data = data, .skipped = skipped, .err = err }, dir);
}

int sf_records_walk(const char *dir, sf_records_visitor *visitor, void *data, json_object *skipped, struct sf_err *err)
{
	return run((struct walk){ .visit_records = visitor, .data = data, .skipped = skipped, .err = err }, dir);
}
