/* What can stand against DOWN, a reboot or RESUME. The machines decide on these, and the report puts them into words.
 */
#ifndef SF_OBJECTION_H
#define SF_OBJECTION_H

#include "lib/base/util.h"

/*
 * Each is X(NAME, CLASS), and its comment says what the struct below holds with it. The classes:
 *   LOCAL    the node sees for itself when this objection to DOWN has gone
 *   PASSING  a RESUME is tried again later
 *   OTHER    neither
 */
#define SF_OBJECTIONS(X)                                                                   \
	X(NONE, OTHER)                                                                     \
	X(NO_ANSWER, OTHER) /* detail: the error */                                        \
	X(COLLECTING, LOCAL)                                                               \
	X(ONLY_HUNG_MOUNT, LOCAL)                                                          \
	X(NODE_ACTION, LOCAL)                                                              \
	X(HARMLESS_CAUSE, LOCAL) /* detail: its name */                                    \
	X(USERS_MOUNT, LOCAL)    /* number: the job */                                     \
	X(NOT_STUCK, LOCAL)      /* number: the job */                                     \
	X(LOCAL_JOBS, LOCAL)     /* number: how many, or 0 if unknown; detail: some ids */ \
	X(SLURM_JOBS, OTHER)     /* likewise */                                            \
	X(JOB_RUNS, OTHER)                                                                 \
	X(HET_JOB, OTHER)        /* number: its id */                                      \
	X(HET_JOB_HIDDEN, OTHER) /* number: its id */                                      \
	X(POWER_SAVING, OTHER)                                                             \
	X(POWER_DOWN_PENDING, OTHER)                                                       \
	X(REBOOT_PENDING, PASSING)                                                         \
	X(OTHERS_DRAIN, OTHER)                                                             \
	X(OTHER_INCIDENT, OTHER)                                                           \
	X(FLAPPING, OTHER)                                                                 \
	X(INVALID, OTHER)                                                                  \
	X(SCRIPT_FAILED, OTHER)                                                            \
	X(JOB_ENDING, PASSING)                                                             \
	X(CHECK_FAILED, PASSING) /* detail: the error */                                   \
	X(NO_REBOOT_CAUSES, OTHER)                                                         \
	X(NOT_DOWNED, OTHER)                                                               \
	X(TAKEN_OVER, OTHER)       /* detail: the incident */                              \
	X(CAUSE_NOT_LISTED, OTHER) /* detail: its name */                                  \
	X(SERVER_SILENT, OTHER)                                                            \
	X(SERVER_BEHIND, OTHER)                                                            \
	X(SERVER_UNKNOWN, OTHER)                                                           \
	X(TOO_EARLY, OTHER)                                                                \
	X(LIMITS_UNCHECKED, OTHER)                                                         \
	X(HOST_UNFIT, OTHER) /* detail: the error */                                       \
	X(TOO_OFTEN, OTHER)  /* number: the reboots of the last week */                    \
	X(TOO_MANY, OTHER)   /* number: the fenced nodes; total: all nodes */              \
	X(INCIDENTS_CHANGED, OTHER)                                                        \
	X(TRY_EXPIRED, OTHER)                                                              \
	X(REQUEST_FAILED, OTHER)                                                           \
	X(REBOOT_TIMED_OUT, OTHER)                                                         \
	X(REBOOT_OVERDUE, OTHER)                                                           \
	X(REBOOT_CANCELLED, OTHER)

#define SF_OBJECTION_VALUE(name, class) SF_OBJECTION_##name,
enum sf_objection_kind { SF_OBJECTIONS(SF_OBJECTION_VALUE) SF_OBJECTION_KINDS };

enum sf_objection_class { SF_OBJECTION_IS_OTHER, SF_OBJECTION_IS_LOCAL, SF_OBJECTION_IS_PASSING };

struct sf_objection {
	enum sf_objection_kind kind;
	int64_t number, total;
	char detail[320];
};

#define SF_OBJECTION(name, ...) ((struct sf_objection){ .kind = SF_OBJECTION_##name, __VA_ARGS__ })

struct sf_objection sf_objection_quoting(enum sf_objection_kind kind, const char *detail);
/* LOCAL_JOBS or SLURM_JOBS, with the first few ids as "801,805". */
struct sf_objection sf_objection_of_jobs(enum sf_objection_kind kind, const uint32_t *jobs, size_t count);
enum sf_objection_class sf_objection_class(const struct sf_objection *objection);
bool sf_objections_differ(const struct sf_objection *one, const struct sf_objection *other);

#endif
