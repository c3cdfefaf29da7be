/* Which jobs and nodes a line of stepfence.conf applies to. Nothing here reads anything. */
#ifndef SF_SELECTOR_H
#define SF_SELECTOR_H

#include "lib/base/text.h"

enum sf_selector {
	SF_SELECTOR_PARTITION,
	SF_SELECTOR_QOS,
	SF_SELECTOR_ACCOUNT,
	SF_SELECTOR_GROUP,
	SF_SELECTOR_USER,
	SF_SELECTOR_NODE,
	SF_SELECTORS
};

#define SF_SELECTS(selector) (1U << SF_SELECTOR_##selector)
#define SF_JOB_SELECTORS (SF_SELECTS(NODE) - 1)

/* "PartitionName" and so on. */
extern const char *const sf_selector_keys[SF_SELECTORS];

/* What is known of a job, for each selector. Starts zeroed. */
struct sf_job_identity {
	/* The names that stand for the job, with commas between them. For a user or groups, their numbers too. */
	struct sf_buf names[SF_SELECTORS];
	unsigned complete; /* a bit for each selector whose names are all there */
};

void sf_identity_free(struct sf_job_identity *identity);
/* Adds one name. Commas and unprintable bytes in it become '?', so that it can pass for no other. */
void sf_identity_add(struct sf_job_identity *identity, enum sf_selector selector, const char *name);
/* Replaces the names with that one, and marks them complete. NULL changes nothing. */
void sf_identity_set(struct sf_job_identity *identity, enum sf_selector selector, const char *name);

/* SF_SELECTORS if the key is not a selector's. */
enum sf_selector sf_selector_named(const char *key);
/* Copies the next item of a list, and moves past it. A comma between brackets parts nothing. */
bool sf_selector_next_item(const char **list, char item[SF_PATH]);
/* Fails if the list, such as "gpu,big" or "n[01-20]", is malformed. */
int sf_selector_check(enum sf_selector selector, const char *list, struct sf_err *err);
/* For a list that has passed that check. */
enum sf_tristate sf_selector_matches(enum sf_selector selector, const char *list,
				     const struct sf_job_identity *identity);

#endif
