/* What holds a thread: the causes, and the reading of a stack that picks one. */
#ifndef SF_CAUSE_H
#define SF_CAUSE_H

#include "common/json.h"
#include "incident/stack.h"

struct sf_cause {
	const char *name, *tag;
	const char *place; /* completes "Stuck in ..." */
	const char *advice;
};

/* "other" for a name that is not known. */
const struct sf_cause *sf_cause_named(const char *name);

struct sf_diagnosis {
	const struct sf_cause *cause;
	int weight; /* how much the stack explains; 0 for nothing */
};

/* wchan serves when the stack is empty. */
void sf_diagnose(const struct sf_stack *stack, const char *wchan, struct sf_diagnosis *diagnosis);
void sf_diagnosis_store(const struct sf_diagnosis *diagnosis, json_object *object);

/* Whether every sleeping thread has this frame. */
bool sf_is_scheduler_frame(const char *symbol);

#endif
