/* Invariant 6 for the events about a node: NotifyProgram hears once of each action, and of nothing that was not tried.
 */
#include "tests/sim/judge/record.h"

static const char *const events[ACTIONS] = { "node_downed", "reboot_requested", "node_resumed", "resume_refused" };

void judge_attempt(int node, enum action action)
{
	records.nodes[node].actions[action].is_untold = true;
}

void judge_answer(int node, enum action action)
{
	records.nodes[node].actions[action].owed_by = world.running->id;
}

void judge_action_event(int node, const char *event, bool heard)
{
	for (enum action action = 0; action < ACTIONS; action++) {
		struct action_record *record = &records.nodes[node].actions[action];

		if (strcmp(event, events[action]) != 0)
			continue;
		record->owed_by = 0;
		if (!heard)
			return;
		if (!record->is_untold && !record->teller && record->boot == world.boots)
			violated("6", "NotifyProgram gets %s for %s, and nothing new was tried", event,
				 node_names[node]);
		*record = (struct action_record){ .teller = world.running->id, .boot = world.boots };
		return;
	}
	violated("6", "NotifyProgram gets the unknown event %s", event);
}

/* An event may come again only if the write that should have recorded it did not follow. */
void judge_actions_kept(int node, bool written)
{
	for (enum action action = 0; action < ACTIONS; action++) {
		struct action_record *record = &records.nodes[node].actions[action];

		if (record->owed_by == world.running->id)
			violated("6", "NotifyProgram does not get %s for %s", events[action], node_names[node]);
		if (record->teller == world.running->id)
			record->teller = written ? 0 : -1;
	}
}
