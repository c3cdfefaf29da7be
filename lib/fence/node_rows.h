/* What the files of the node's machine share: the form of a row, and the conditions and changes that several use. */
#ifndef SF_NODE_ROWS_H
#define SF_NODE_ROWS_H

#include "lib/fence/node_rules.h"
#include "lib/fence/reason.h"

/* How old a reading or a sample may be when a change rests on it. */
#define FRESH_SECONDS 10
/* How often we look for Slurm's own reason after a hook. */
#define OVERWRITE_CHECKS 4

/* How many of the ration's calls a purpose must leave for those that matter more. */
enum { KEEP_NONE = 0, KEEP_FOR_RETURN = 2, KEEP_FOR_DOWN = 5, KEEP_FOR_HOOKS = 8, KEEP_ALL = SF_RATION_CALLS };

typedef struct sf_node_turn turn;

enum {
	SAME = 0,
	IN_SERVICE = 1,
	DRAINING = 2,
	DRAINED = 4,
	DOWNED = 8,
	REBOOTING = 16,
	RETURNING = 32,
	TAKEN_OVER = 64
};
enum { FREE = IN_SERVICE | TAKEN_OVER, FENCED = DRAINED | DOWNED, HELD = DRAINING | FENCED | REBOOTING | RETURNING };

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the columns are in the order of reading */
struct sf_node_row {
	unsigned from;
	enum sf_node_event event;
	bool (*when)(const turn *);
	unsigned to;
	void (*change)(turn *);
	enum sf_node_effect effect;
};

#define ROW(from, event, when, to, change, effect)                        \
	{                                                                 \
		from, SF_NODE_##event, when, to, change, SF_NODE_##effect \
	}

/* Each ends with a row of zeroes. */
extern const struct sf_node_row sf_node_down_rows[], sf_node_reboot_rows[], sf_node_return_rows[];

/* Whether a try at a reboot is due, so that the calls which the node earns should be saved for it. */
bool sf_reboot_is_wanted(const turn *t);
/* Brings the drain up to date with a boot that has come since the drain was copied. */
void sf_reboot_take_boot(struct sf_node_drain *drain);
/* Notes that Slurm has given up waiting for the reboot, if it was ours. */
void sf_reboot_take_timeout(struct sf_node_drain *drain);

static inline bool affords(const turn *t, int calls, int kept)
{
	return sf_ration_allows(&t->fence->calls.ration, calls, kept, t->now, (double)t->config->recheck_interval);
}

static inline bool may_call(const turn *t, int calls, int kept)
{
	return t->now >= t->fence->calls.retry_at && affords(t, calls, kept);
}

/* Every change comes straight after a reading of the node. */
static inline bool may_change(const turn *t, int kept)
{
	return t->fresh && t->now - t->fence->seen.at <= FRESH_SECONDS && affords(t, 1, kept);
}

static inline bool all_gone(const turn *t)
{
	return t->all.last_gone && !t->all.newest_open && !t->steps_waiting;
}

static inline bool overwrite_is_near(const turn *t)
{
	return t->hook_running ||
	       (t->fence->overwrite.checks_left == OVERWRITE_CHECKS && t->now < t->fence->overwrite.check_at);
}

static inline bool down_is_wanted(const turn *t)
{
	return t->fence->drain.phase == SF_NODE_DRAINED && t->fence->down.ask_at > 0 &&
	       t->fence->down.obstacle == SF_OBSTACLE_NONE && sf_rules_obstacle(t) == SF_OBSTACLE_NONE;
}

/* Slurm's own drain would undo a change that came before it. */
static inline bool ready_to_return(const turn *t)
{
	return all_gone(t) && !overwrite_is_near(t);
}

static inline enum sf_action action_so_far(const turn *t)
{
	return t->fence->drain.downed ? SF_ACTION_DOWNED : SF_ACTION_DRAINED;
}

static inline const char *done_so_far(const turn *t)
{
	return t->fence->drain.downed ? "Downed" : "Drained";
}

static inline void forget_reason(turn *t)
{
	t->fence->drain.reason[0] = '\0';
}

static inline void choose_reason(turn *t)
{
	struct sf_node_drain *drain = &t->fence->drain;

	if (t->fence->seen.reason == SF_SEEN_OURS)
		memcpy(drain->previous, drain->reason, sizeof(drain->previous));
	sf_reason_compose(t->all.newest_open ? t->all.newest_open : t->all.last_gone, drain, t->config, drain->reason);
}

static inline void close_incidents(turn *t, double gone_by, const char *except)
{
	t->fence->closing.through = SF_MAX(t->fence->closing.through, gone_by);
	SF_SET(t->fence->closing.except, "%s", except);
}

#endif
