/* The one table of the kinds of finding. The check of the kind NAME is sf_check_NAME, in watch/checks/NAME.c. */
#ifndef SF_KINDS_H
#define SF_KINDS_H

#include "lib/base/util.h"

/* When the job's owner gets the finding's message, if it has one. */
enum sf_telling { SF_TELL_SOON, SF_TELL_WHILE_OPEN, SF_TELL_AFTERWARDS };

struct sf_kind {
	const char *name;
	enum sf_telling telling;
	bool of_node;   /* the administrator hears of it once for the node, and not for each job that shares in it */
	bool held;      /* the condition must last for FindingHold */
	bool once;      /* it never opens again. Other kinds do, without a second announcement. */
	bool refreshes; /* its text follows the check while it is open */
	bool names_nothing;    /* its text holds no name that a user has chosen */
	const char *end_event; /* tells NotifyProgram that a finding of the node has closed; or NULL */
};

/* Findings are stored with their row's number, so a new row goes at the end. */
/* clang-format off */
#define SF_KINDS(ROW) \
	ROW(CAP,        cap,        SF_TELL_SOON,       .held = false) \
	ROW(FANOUT,     fanout,     SF_TELL_SOON,       .held = true) \
	ROW(STALL,      stall,      SF_TELL_SOON,       .held = true) \
	ROW(MEMORY,     memory,     SF_TELL_SOON,       .held = true, .names_nothing = true) \
	ROW(ADOPTION,   adoption,   SF_TELL_SOON,       .held = true, .names_nothing = true, .refreshes = true) \
	ROW(ACCOUNTING, accounting, SF_TELL_SOON,       .names_nothing = true) \
	ROW(STUCK,      stuck,      SF_TELL_SOON,       .held = false) \
	ROW(HUNG,       hung,       SF_TELL_AFTERWARDS, .of_node = true, .names_nothing = true, .refreshes = true, \
	                                                .end_event = "hang_ended") \
	ROW(IDLE,       idle,       SF_TELL_WHILE_OPEN, .held = false) \
	ROW(NODE,       node,       SF_TELL_SOON,       .of_node = true, .names_nothing = true, .refreshes = true) \
	ROW(LIMIT,      limit,      SF_TELL_SOON,       .once = true) \
	ROW(WAITING,    waiting,    SF_TELL_WHILE_OPEN, .held = true, .names_nothing = true)
/* clang-format on */

#define SF_KIND_VALUE(value, ...) SF_FINDING_##value,
enum sf_finding_kind { SF_KINDS(SF_KIND_VALUE) SF_FINDING_KINDS };

extern const struct sf_kind sf_kinds[SF_FINDING_KINDS];

#endif
