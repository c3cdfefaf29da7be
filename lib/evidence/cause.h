/* What holds a thread: the causes, and the reading of a stack that picks one. */
#ifndef SF_CAUSE_H
#define SF_CAUSE_H

#include "lib/base/text.h"
#include "lib/evidence/stack.h"

/* How much a stack explains. Victims with generic frames can outnumber the culprit, so this ranks before size. */
enum sf_weight { SF_WEIGHT_NOTHING, SF_WEIGHT_VICTIM, SF_WEIGHT_HINT, SF_WEIGHT_KERNEL, SF_WEIGHT_SUBSYSTEM };

/* The lists are those of sf_matches. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the columns are in the order of reading */
struct sf_cause {
	const char *name, *tag;
	enum sf_weight weight;
	const char *place; /* completes "Stuck in ..." */
	const char *advice;
	const char *modules;
	const char *symbols;     /* without leading underscores */
	const char *filesystems; /* types in mountinfo */
	const char *log_words;   /* parted by '|': what the kernel logs about it */
	const char *never_down;  /* why a node is never downed for it, or NULL */
	bool wraps;              /* its frames also stand around other waits, so it never takes over from one */
};

/* Ends with a NULL name. The first is "other". */
extern const struct sf_cause sf_causes[];

/* "other" for a name that is not known. */
const struct sf_cause *sf_cause_named(const char *name);
/* Whether its tag alone does not name it. */
bool sf_cause_shares_tag(const struct sf_cause *cause);
/* Whether it is a filesystem whose server is another host. */
bool sf_cause_is_remote(const struct sf_cause *cause);
/* The types of filesystem that a thread with this cause may be at work in, or NULL. */
const char *sf_cause_filesystems(const struct sf_cause *cause);

enum sf_activity {
	SF_ACTIVITY_NONE,
	SF_ACTIVITY_WRITEBACK,
	SF_ACTIVITY_FREEZE,
	SF_ACTIVITY_FAULT,
	SF_ACTIVITY_MOUNTING
};

struct sf_diagnosis {
	const struct sf_cause *cause;
	const struct sf_cause *outer; /* another subsystem that called into it, or NULL */
	enum sf_weight weight;
	enum sf_activity activity;
	char frame[64];  /* that decided it */
	char module[32]; /* one that no rule knows */
};

/* wchan serves when the stack is empty. */
void sf_diagnose(const struct sf_stack *stack, const char *wchan, struct sf_diagnosis *diagnosis);

/* ps may have cut a wchan to six letters. Where those fit several causes, this gives the least specific. */
const struct sf_cause *sf_cause_of_wchan(const char *wchan);

/* Whether the frame is only a way of waiting: the scheduler, a lock or a completion. */
bool sf_is_wait_frame(const char *symbol);
/* Whether every sleeping thread has this frame. */
bool sf_is_scheduler_frame(const char *symbol);

#endif
