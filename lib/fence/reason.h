/* The grammar of a node's reason. */
#ifndef SF_REASON_H
#define SF_REASON_H

#include "lib/evidence/public_place.h"
#include "lib/fence/state.h"

#define SF_REASON_STUCK "Kill task failed"
#define SF_REASON_HUNG "Hung mount"
#define SF_REASON_SILENT "Not responding"
#define SF_REASON_REFUSED " resume=refused"
#define SF_REASON_NO_REBOOT " reboot=failed"

/* Whether Slurm itself wrote this reason for a step that would not end. */
bool sf_reason_is_stock(const char *reason);
/* Whether the node's reason is that text, apart from what slurmctld appends, such as " : reboot issued". */
bool sf_reason_is(const char *reason, const char *text);
/* Whether the reason is about that incident. */
bool sf_reason_names(const char *reason, const char *id);
/* Whether slurmctld has added that it gave up waiting for a reboot. */
bool sf_reason_has_timed_out(const char *reason);

/* One ASCII line of at most 255 bytes. The description gives way first, and then the earlier reason. */
void sf_reason_compose(const struct sf_incident_state *incident, const struct sf_node_drain *drain,
		       const struct sf_config *config, bool resume_refused, char reason[SF_REASON_SIZE]);

enum sf_reason_kind {
	SF_REASON_KIND_OTHER, /* it has nothing to do with us */
	SF_REASON_KIND_BARE,  /* Slurm's own "Kill task failed" */
	SF_REASON_KIND_STUCK,
	SF_REASON_KIND_HUNG,
};

/* What a reason says. A part that it lacks is empty. */
struct sf_reason_parts {
	enum sf_reason_kind kind;
	bool cleared, resume_refused, reboot_failed;
	char cause[16]; /* "gpu" where a reason of 0.2.0 does not name the driver */
	struct sf_public_place place;
	char report[SF_ID_SIZE];
	int64_t opened, hung_since; /* dates */
	size_t job_count;
	uint32_t jobs[SF_REASON_SIZE / 2];
};

/* Takes any text. */
void sf_reason_parse(const char *reason, struct sf_reason_parts *parts);

#endif
