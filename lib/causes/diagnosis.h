/* From a kernel stack to its cause. */
#ifndef SF_DIAGNOSIS_H
#define SF_DIAGNOSIS_H

#include "lib/causes/cause.h"
#include "lib/kernel/stack.h"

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
	const struct sf_excuse *excuse; /* or NULL */
	char frame[64];                 /* that decided it */
	char module[32];                /* one that no rule knows */
};

/* wchan serves when the stack is empty. */
void sf_diagnose(const struct sf_stack *stack, const char *wchan, struct sf_diagnosis *diagnosis);
/* A wait for a page is a wait for its filesystem, and a filesystem on a suspended device is only the first to notice.
 */
void sf_diagnosis_correct(const struct sf_where *where, struct sf_diagnosis *diagnosis);
/* Whether the thread reclaims memory, and so is not at work on the files that its stack or its system call name. */
bool sf_diagnosis_is_reclaim(const struct sf_diagnosis *diagnosis);

/* ps may have cut a wchan to six letters. Where those fit several causes, this gives the least specific. */
const struct sf_cause *sf_cause_of_wchan(const char *wchan);

/* Whether the frame is only a way of waiting: the scheduler, a lock or a completion. */
bool sf_is_wait_frame(const char *symbol);
/* Whether every sleeping thread has this frame. */
bool sf_is_scheduler_frame(const char *symbol);

#endif
