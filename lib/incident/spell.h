/*
 * A spell is one stretch of time in which stepfence holds a node out of service. Several incidents can share it.
 * It ends when anyone else resumes the node or changes its reason, and all of its incidents then stop acting.
 */
#ifndef SF_SPELL_H
#define SF_SPELL_H

#include "lib/incident/incident.h"

struct sf_spell {
	char id[48]; /* of the incident that began it; empty once it has ended */
	double read_at;
	bool earlier_known;
	char earlier[SF_REASON_BYTES];
	/* The latest reason, stored before it is sent, and the one before it, in case it never arrived. */
	char reason[SF_REASON_LIMIT + 1], previous[SF_REASON_LIMIT + 1];
};

/* If the run folder has none, as after a reboot, it is made from what the incident remembers. */
void sf_spell_load(const struct sf_incident *incident, struct sf_spell *spell);
void sf_spell_save(const char *node, const struct sf_spell *spell);

enum sf_standing {
	SF_OURS,    /* the incident may act */
	SF_RESUMED, /* or else what someone has done */
	SF_RELABELLED,
	SF_OVERTAKEN, /* either of those, as another incident has found */
};

/* Takes in what the node says now: begins, joins or ends the spell. Reads and changes nothing else. */
enum sf_standing sf_spell_observe(struct sf_spell *spell, const char *incident_id, struct sf_fence *fence,
				  const struct sf_slurm_node *node, double now);

#endif
