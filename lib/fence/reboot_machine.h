/* The reboot of a downed node. It takes its steps in the node's turn, whenever the node's machine has none to take. */
#ifndef SF_REBOOT_MACHINE_H
#define SF_REBOOT_MACHINE_H

#include "lib/fence/node_turn.h"

enum sf_reboot_event {
	SF_REBOOT_NOTHING,
	SF_REBOOT_BRAKE_HOLDS,
	SF_REBOOT_BRAKES_RELEASED,
	SF_REBOOT_TRY_DUE,
	SF_REBOOT_NEIGHBOURS_UNKNOWN,
	SF_REBOOT_HOST_UNCHECKED,
	SF_REBOOT_CLUSTER_UNCOUNTED,
	SF_REBOOT_TRY_ENDED,
	SF_REBOOT_CHECKS_PASSED,
	SF_REBOOT_RECORD_DUE,
	SF_REBOOT_READING_DUE,
	SF_REBOOT_REQUEST_DUE,
	SF_REBOOT_REQUEST_ARRIVED,
	SF_REBOOT_HAS_NOT_COME,
	SF_REBOOT_EVENTS
};

struct sf_transition sf_reboot_step(struct sf_node_turn *turn);
/* The phases that the event's row starts from, as bits. */
unsigned sf_reboot_event_phases(int event);
/* For a copy of the drain that was made before the last boot. */
enum sf_reboot_phase sf_reboot_phase_after_boot(enum sf_reboot_phase phase);

#endif
