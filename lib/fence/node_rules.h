/* What the files of the node's machine and of the reboot's machine share. No other folder includes this. */
#ifndef SF_NODE_RULES_H
#define SF_NODE_RULES_H

#include "lib/fence/node_machine.h"

/* How old a reading or a sample may be when a change rests on it. */
#define SF_FRESH_SECONDS 10

/* How many of the ration's calls a purpose must leave for those that matter more. */
enum sf_calls_kept {
	SF_KEEP_NONE = 0,
	SF_KEEP_FOR_RETURN = 2,
	SF_KEEP_FOR_DOWN = 5,
	SF_KEEP_FOR_HOOKS = 8,
	SF_KEEP_ALL = SF_RATION_CALLS
};

typedef struct sf_node_turn turn;

/* One for each event, so their order means nothing. */
struct sf_node_row {
	unsigned from;
	int to;
	void (*change)(turn *);
	enum sf_node_effect effect;
};

#define EACH_INCIDENT(one, t) \
	for (const struct sf_incident_state *one = (t)->incidents; one < (t)->incidents + (t)->incident_count; one++)

/* Fills t->all. */
void sf_turn_sum_up(turn *t);
/* Makes a row's change, counts its call, and raises the drain's revision. The caller has set the new phase. */
struct sf_transition sf_turn_fire(turn *t, const struct sf_node_row *row, int event,
				  const struct sf_node_drain *before);
/* Keeps the objection for the event's row, and returns the event. */
int sf_turn_object(turn *t, int event, struct sf_objection objection);

bool sf_turn_affords(const turn *t, int calls, enum sf_calls_kept kept);
/* The same, once the pause after a failed call is over. */
bool sf_turn_may_call(const turn *t, int calls, enum sf_calls_kept kept);
/* The reading that a change may rest on, or NULL. */
const struct sf_slurm_node *sf_turn_fresh_reading(const turn *t);
enum sf_node_event sf_turn_read_if_affordable(const turn *t, int calls, enum sf_calls_kept kept);
/* A reading that only looks for someone else's change, if one is due. */
enum sf_node_event sf_node_decide_recheck(const turn *t);
/* Whether the node has the reason that it would be given now. */
bool sf_node_reason_is_current(const turn *t, const struct sf_objection *to_resume);
void sf_node_compose_reason(const turn *t, const struct sf_objection *to_resume, char reason[SF_REASON_SIZE]);

/* node_reading.c: what a reading of the node shows. */
enum sf_seen sf_reading_whose_reason(const turn *t);
/* Whether the change that got no answer has arrived. */
bool sf_reading_shows_change(const turn *t);
/* Says whether the node has become someone else's, and how. */
bool sf_reading_shows_takeover(const turn *t, enum sf_ending *ending);
void sf_reading_take(turn *t);
/* Forgets what the node was like before the drain. */
void sf_reading_forget_earlier(turn *t);

/* node_overwrite.c: slurmstepd's overwriting of the reason. */
bool sf_overwrite_has_new_hook(const turn *t);
/* Whether it is too early to look for it. */
bool sf_overwrite_is_near(const turn *t);
bool sf_overwrite_check_is_due(const turn *t);
/* Whether it may yet come and undo a change. */
bool sf_overwrite_may_come(const turn *t);
bool sf_overwrite_is_awaited_after(const turn *t, enum sf_seen reason);

/* node_down.c */
enum sf_node_event sf_down_decide(turn *t);
/* Whether only slurmctld's answers are missing for a DOWN. */
bool sf_down_is_due(const turn *t);
/* What a reading has against DOWN, and against a reboot of ours. */
struct sf_objection sf_down_reading_objection(const struct sf_slurm_node *node);

/* node_return.c */
enum sf_node_event sf_return_decide(turn *t);
enum sf_node_event sf_return_decide_retry(turn *t);
/* Whether the drain was only for hung mounts, and so ends with a RESUME whatever AutoResume says. */
bool sf_return_lifts_itself(const turn *t);

/* node_decide.c */
enum sf_node_event sf_node_decide(turn *t);

/* reboot_machine.c */
/* Whether the node is left as it is until a reboot has come or failed. */
bool sf_reboot_holds_node(const turn *t);
/* Whether the calls that the node earns should be saved for a try at a reboot. */
bool sf_reboot_needs_calls(const turn *t);

/* reboot_brakes.c: each gives the first of its objections to a reboot. */
struct sf_objection sf_brakes_of_incidents(const turn *t);
struct sf_objection sf_brakes_of_reading(const turn *t);

#endif
