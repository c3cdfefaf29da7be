/* The node machine's questions about incidents, reasons and jobs, and the answers that go into a report. */
#ifndef SF_NODE_RULES_H
#define SF_NODE_RULES_H

#include "lib/fence/node_machine.h"

void sf_note_set(struct sf_note *note, enum sf_action action, const char *format, ...) SF_PRINTF(3, 4);

/* Fills turn->all. */
void sf_rules_sum_up(struct sf_node_turn *turn);
enum sf_seen sf_rules_whose_reason(const struct sf_node_drain *drain, const struct sf_slurm_node *reading);
/* Whether the reading shows that the change which got no answer has arrived. */
bool sf_rules_change_arrived(const struct sf_node_fence *fence, const struct sf_slurm_node *reading);

/* What the node itself shows against DOWN. Undecided until the neighbours have been looked for, if they matter. */
enum sf_obstacle sf_rules_obstacle(const struct sf_node_turn *turn);
/* These complete "Drained, not downed: ". The second is empty if the jobs that slurmctld has listed allow DOWN. */
struct sf_name sf_rules_obstacle_text(const struct sf_node_turn *turn, enum sf_obstacle obstacle);
struct sf_name sf_rules_jobs_objection(const struct sf_node_turn *turn);

/* Why the node may not be resumed, or NULL. The second also goes by the reading and the site's check. */
const char *sf_rules_resume_objection(const struct sf_node_turn *turn);
const char *sf_rules_last_resume_objection(const struct sf_node_turn *turn);

#endif
