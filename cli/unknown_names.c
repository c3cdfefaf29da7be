#include "cli/unknown_names.h"

#include "lib/base/child.h"
#include "lib/slurm/cluster.h"
#include "lib/slurm/names.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>

#define ASK_SECONDS 4
#define MOST_NAMES 4096

static struct SF_VEC(struct noted {
	enum sf_selector selector;
	struct sf_name name;
	struct sf_path line;
}) noted;

void sf_names_note(enum sf_selector selector, const char *list, const char *line)
{
	for (char item[SF_PATH]; selector != SF_SELECTOR_NODE && sf_selector_next_item(&list, item);) {
		/* A number stands for itself, and Slurm keeps DEFAULT for itself. */
		if (!item[strspn(item, "0123456789")] || strcasecmp(item, "DEFAULT") == 0 || noted.n == MOST_NAMES ||
		    !SF_GROW(noted))
			continue;
		SF_LAST(noted).selector = selector;
		SF_SET(SF_LAST(noted).name.text, "%s", item);
		SF_SET(SF_LAST(noted).line.text, "%s", line);
	}
}

/* The children share this, so what one has found outlasts its deadline. */
struct search {
	const struct sf_config *config;
	bool is_unknown[MOST_NAMES];
};

static bool is_local(const struct noted *one)
{
	return one->selector == SF_SELECTOR_USER || one->selector == SF_SELECTOR_GROUP;
}

static int ask_name_service(void *data, struct sf_err *err)
{
	struct search *search = data;

	(void)err;
	SF_EACH(one, noted) {
		errno = 0;
		if (is_local(one) && !(one->selector == SF_SELECTOR_USER ? (void *)getpwnam(one->name.text) :
									   (void *)getgrnam(one->name.text)))
			search->is_unknown[one - noted.at] = !errno || errno == ENOENT || errno == ESRCH;
	}
	return 0;
}

static int ask_slurm(void *data, struct sf_err *err)
{
	struct search *search = data;

	if (sf_slurm_start(search->config, err) < 0)
		return -1;
	SF_EACH(one, noted)
		if (!is_local(one))
			search->is_unknown[one - noted.at] = sf_slurm_has_name(one->selector, one->name.text) == SF_NO;
	return 0;
}

void sf_names_check(const struct sf_config *config, void (*warn)(const char *text, void *data), void *data)
{
	static const char *const words[SF_SELECTORS] = { "partition", "QOS", "account", "group", "user" };
	struct search *search = noted.n ? sf_shared_new(sizeof(*search)) : NULL;
	bool has_local = false, has_slurms = false;

	if (!search)
		return;
	search->config = config;
	SF_EACH(one, noted)
		*(is_local(one) ? &has_local : &has_slurms) = true;
	if (has_local)
		sf_child_run(SF_POOL_NAMES, ASK_SECONDS, ask_name_service, search, 0, NULL);
	if (has_slurms)
		sf_child_run(SF_POOL_COMMENTS, ASK_SECONDS, ask_slurm, search, 0, NULL);
	SF_EACH(one, noted) {
		char text[2 * SF_PATH];

		SF_SET(text, "%s: there is no %s \"%s\"", one->line.text, words[one->selector], one->name.text);
		if (search->is_unknown[one - noted.at])
			warn(sf_plain(text), data);
	}
}
