/* For tests that put one machine in one state, and check its next step. The simulator tests the machines together. */
#ifndef FENCE_SUPPORT_H
#define FENCE_SUPPORT_H

#include "lib/fence/incident_machine.h"
#include "lib/fence/node_rules.h"
#include "lib/fence/reason.h"
#include "lib/fence/reboot_machine.h"

#include <criterion/criterion.h>

#define NOW 5000.0
#define DATE 1798761600

extern struct sf_config config;
extern struct sf_node_fence fence;
extern struct sf_incident_state incidents[3];
extern struct sf_slurm_node reading;
extern struct sf_slurm_jobs jobs;
extern struct sf_neighbours neighbours;
extern struct sf_node_turn t;

/* Job 1 has just been seen stuck on a disk, and we have drained its node. Nothing else is known yet. */
void begin_drained(void);
/* The same, and we have downed the node. */
void begin_downed(void);
/* Another incident like the first, which opened later. */
struct sf_incident_state *add_incident(void);
void clear_incident(struct sf_incident_state *incident, double gone_at);
/* Gives the node and its reading the reason that the incidents call for. */
void set_our_reason(void);
/* Brings the reading as the result of a call. */
void answer_with_reading(void);
/* Leaves that many of the drain's calls. */
void leave_calls(int calls);

#define assert_node_step(name) cr_assert_eq(sf_node_step(&t).event, SF_NODE_##name)
#define assert_reboot_step(name) cr_assert_eq(sf_reboot_step((sf_turn_sum_up(&t), &t)).event, SF_REBOOT_##name)

#endif
