#include "lib/config/selector.h"

#include <strings.h>

#define DIGITS "0123456789"
#define MOST_DIGITS 9
#define MOST_BRACKETS 4

const char *const sf_selector_keys[SF_SELECTORS] = { "PartitionName", "QOS", "Account", "Group", "User", "NodeName" };

void sf_identity_free(struct sf_job_identity *identity)
{
	for (size_t i = 0; i < SF_SELECTORS; i++)
		free(identity->names[i].data);
	*identity = (struct sf_job_identity){ 0 };
}

void sf_identity_add(struct sf_job_identity *identity, enum sf_selector selector, const char *name)
{
	struct sf_buf *names = &identity->names[selector];

	sf_buf_printf(names, "%s", names->length ? "," : "");
	for (; *name; name++)
		sf_buf_add(names, *name == ',' || *name < ' ' || *name > '~' ? "?" : name, 1);
}

void sf_identity_set(struct sf_job_identity *identity, enum sf_selector selector, const char *name)
{
	if (!name)
		return;
	free(identity->names[selector].data);
	identity->names[selector] = (struct sf_buf){ 0 };
	sf_identity_add(identity, selector, name);
	identity->complete |= identity->names[selector].failed ? 0 : 1U << selector;
}

enum sf_selector sf_selector_named(const char *key)
{
	enum sf_selector selector = 0;

	while (selector < SF_SELECTORS && strcasecmp(key, sf_selector_keys[selector]) != 0)
		selector++;
	return selector;
}

bool sf_selector_next_item(const char **list, char item[SF_PATH])
{
	const char *start = *list + strspn(*list, ", "), *end = start;

	for (bool inside = false; *end && (inside || *end != ','); end++)
		inside = *end == '[' || (inside && *end != ']');
	*list = end;
	while (end > start && end[-1] == ' ')
		end--;
	sf_format(item, SF_PATH, "%.*s", (int)(end - start), start);
	return *item;
}

struct range {
	long low, high;
	size_t width; /* of a number with leading zeros, or of the lowest */
};

/* Reads "7" or "001-200". Returns what follows it, or NULL if it is neither. */
static const char *read_range(const char *at, struct range *range)
{
	size_t digits = range->width = strspn(at, DIGITS);

	if (!digits || digits > MOST_DIGITS)
		return NULL;
	range->low = range->high = strtol(at, NULL, 10);
	if (at[digits] != '-')
		return at + digits;
	at += digits + 1;
	digits = strspn(at, DIGITS);
	range->high = digits && digits <= MOST_DIGITS ? strtol(at, NULL, 10) : -1;
	return range->high >= range->low ? at + digits : NULL;
}

static bool is_hostlist(const char *at)
{
	struct range range;

	for (int brackets = 0; *(at += strcspn(at, "[]")); at++) {
		if (*at == ']' || ++brackets > MOST_BRACKETS)
			return false;
		do
			at = read_range(at + 1, &range);
		while (at && *at == ',');
		if (!at || *at != ']')
			return false;
	}
	return true;
}

/* Whether the first digits of the name are a number in the brackets that begin at ranges. */
static bool is_in_ranges(const char *ranges, const char *name, size_t digits)
{
	char number[MOST_DIGITS + 1];
	struct range range;

	SF_SET(number, "%.*s", (int)digits, name);

	long value = strtol(number, NULL, 10);

	while (ranges && *ranges != ']' && (ranges = read_range(ranges + 1, &range)))
		if (value >= range.low && value <= range.high &&
		    (digits == range.width || (digits > range.width && *name != '0')))
			return true;
	return false;
}

/* libslurm has this too, but may be called only in a child, and the plugin reads the file at each step's start. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each of at most MOST_BRACKETS */
static bool host_matches(const char *pattern, const char *name)
{
	size_t plain = strcspn(pattern, "[");

	if (strncmp(pattern, name, plain) != 0)
		return false;
	pattern += plain;
	name += plain;
	if (!*pattern)
		return !*name;
	for (size_t digits = SF_MIN(strspn(name, DIGITS), MOST_DIGITS); digits > 0; digits--)
		if (is_in_ranges(pattern, name, digits) && host_matches(strchr(pattern, ']') + 1, name + digits))
			return true;
	return false;
}

int sf_selector_check(enum sf_selector selector, const char *list, struct sf_err *err)
{
	const char *key = sf_selector_keys[selector], *rest = list;
	char item[SF_PATH];
	bool any = false;

	while (sf_selector_next_item(&rest, item)) {
		any = true;
		if (selector == SF_SELECTOR_NODE && (!is_hostlist(item) || strpbrk(item, " *")))
			return sf_fail(err, "%s=%.40s is not a list of nodes such as gpu[001-200],cpu7", key, list);
		/* The names of users and groups can hold spaces. */
		if (strpbrk(item, selector == SF_SELECTOR_GROUP || selector == SF_SELECTOR_USER ? "*=;[" :
				  selector == SF_SELECTOR_NODE                                  ? "=;" :
												  "*=;[ "))
			return sf_fail(err, "%s=%.40s takes whole names, with commas between them", key, list);
	}
	return any ? 0 : sf_fail(err, "%s has no value", key);
}

static bool item_matches(enum sf_selector selector, const char *item, const char *names)
{
	/* Slurm keeps these two words for itself. */
	if (selector == SF_SELECTOR_NODE || selector == SF_SELECTOR_PARTITION)
		if (strcasecmp(item, "DEFAULT") == 0 || (selector == SF_SELECTOR_NODE && strcasecmp(item, "ALL") == 0))
			return true;
	if (selector == SF_SELECTOR_NODE)
		return host_matches(item, names);
	if (selector == SF_SELECTOR_GROUP || selector == SF_SELECTOR_USER)
		return sf_list_has(names, ',', item);
	return strcasecmp(item, names) == 0;
}

enum sf_tristate sf_selector_matches(enum sf_selector selector, const char *list,
				     const struct sf_job_identity *identity)
{
	const char *names = sf_buf_text(&identity->names[selector]);
	/* Slurm gives the numbers of the user and the groups, so a list of numbers needs no name looked up. */
	bool numbers_decide = *names && (selector == SF_SELECTOR_GROUP || selector == SF_SELECTOR_USER);
	char item[SF_PATH];

	while (sf_selector_next_item(&list, item)) {
		if (item_matches(selector, item, names))
			return SF_YES;
		numbers_decide &= !item[strspn(item, DIGITS)];
	}
	return identity->complete & 1U << selector || numbers_decide ? SF_NO : SF_UNKNOWN;
}
