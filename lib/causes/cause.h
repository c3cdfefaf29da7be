/*
 * What can hold a thread. Each cause has one descriptor, with all that stepfence knows of it, and a row in table.c.
 * Code outside this folder asks the descriptor, and names no filesystem or driver.
 */
#ifndef SF_CAUSE_H
#define SF_CAUSE_H

#include "lib/causes/clue.h"
#include "lib/kernel/mounts.h"
#include "lib/kernel/procfs.h"

/* How much a stack explains. Victims with generic frames can outnumber the culprit, so this ranks before size. */
enum sf_weight { SF_WEIGHT_NOTHING, SF_WEIGHT_VICTIM, SF_WEIGHT_HINT, SF_WEIGHT_KERNEL, SF_WEIGHT_SUBSYSTEM };

/* Whose fault a hang is. table.c has the words for the job's owner. */
enum sf_fault { SF_FAULT_UNKNOWN, SF_FAULT_SERVER, SF_FAULT_DISK, SF_FAULT_DEVICE, SF_FAULT_SOFTWARE };

/* A remark on the node for every report, which a child reads. It leaves the line empty if there is nothing to say. */
struct sf_node_note {
	const char *subject, *sign; /* sign is a path under /proc, which exists where the driver is loaded */
	const char *unless_hung;    /* why it is not read while this cause holds the job; or NULL */
	double seconds;
	int (*read)(void *line, struct sf_err *err);
};

/* All but the first five fields may be left out. The lists are those of sf_matches, and frames have no leading '_'. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are in the order of reading */
struct sf_cause {
	const char *name, *tag;
	enum sf_weight weight;
	const char *place; /* completes "Stuck in ..." */
	const char *advice;
	enum sf_fault fault;
	const char *blame;      /* words of its own for that. A disk has them for a mount that root has not made. */
	const char *never_down; /* why a node is never downed for it */

	const char *modules, *symbols; /* the frames that it owns */
	const char *plain_symbols;     /* those without an underscore, which typed text must not take for words */
	const char *at_rest;           /* frames that wait for work, or for an event that may never be due */
	const char *writeback;
	bool wraps;          /* its frames also stand around other waits, so it never takes over from one */
	bool vague;          /* the type of the thread's mount says more */
	bool any_filesystem; /* its threads may be waiting for a file on any mount */
	bool any_lookup;     /* or for a path on any mount */
	bool reclaims;       /* its threads wait on other files than that of their system call */

	const char *sleeps; /* wchans at which a thread waits for it in state S, which otherwise means rest */
	const char *sign;   /* a path under /sys that exists while it is loaded. Those threads then count as blocked. */
	bool (*may_have_sleepers)(
		void);     /* on this node now, if they do not count as blocked. The load shows neither. */
	const char *polls; /* modules whose threads wake on a timer, which is no progress */

	const char *filesystems;  /* types in mountinfo */
	const char *holds_up;     /* for a layer below filesystems, their types */
	const char *device_files; /* the start of their paths */
	bool on_block_device;
	bool users_mount;     /* ordinary users can make its mounts */
	bool source_has_host; /* "host:/path" */
	/* Whether a user has chosen this mount, of any type, through this cause. */
	bool (*is_users)(const struct sf_mount *mount, const char *mounts);
	/* Whether a thread may wait for a mount that the table no longer lists. */
	bool (*may_be_unlisted)(const char *mounts);
	/* Whether the mount shows trouble itself. log is the kernel's. */
	bool (*is_suspect)(const struct sf_mount *mount, const char *server, const char *log);
	sf_targets_reader *read_targets;
	bool hides_requests; /* so those never show that the client is at fault */
	/* Calls the mount's server, without touching the mount. SF_NO if it takes no connection, SF_YES if it answers.
	 */
	enum sf_tristate (*ping)(const struct sf_where *where);
	const struct sf_excuse *excuses;
	/* Parted by '|': frames of the requests that a user can make a healthy server keep. */
	const char *stalls_server;
	/* Appends advice for that place, if it has any better than the general one. */
	void (*advise)(const struct sf_where *where, struct sf_buf *text);

	const struct sf_log_pattern *log_patterns;
	const char *log_words;         /* parted by '|': the kernel's lines about it */
	const char *lasting_log_words; /* what these report stays broken, and bears on any hang */
	const char *log_before_server; /* stands before a server's name in those lines */
	bool logs_any_disk;            /* so a line that names no known disk must be recent */
	const char *(*advise_xid)(int64_t xid);
	struct sf_node_note note;
};

/* Ends with NULL. */
extern const struct sf_cause *const sf_causes[];
#define SF_EACH_CAUSE(cause) \
	for (const struct sf_cause *const *cause##_row = sf_causes, *cause; (cause = *cause##_row); cause##_row++)
#define SF_MOST_CAUSES 62
/* The causes for which a node can be downed. Ends with NULL. */
extern const char *const sf_downing_causes[];
/* The causes that something other than a stack shows. */
extern const struct sf_cause sf_cause_other, sf_cause_slurmstepd, sf_cause_epilog, sf_cause_ptrace;

/* These give "other" if no cause fits. */
const struct sf_cause *sf_cause_named(const char *name);
const struct sf_cause *sf_cause_of_mount(const char *type);
/* The first with that tag, in any letter case. */
const struct sf_cause *sf_cause_tagged(const char *tag);

/* Whether its tag alone does not name it. */
bool sf_cause_shares_tag(const struct sf_cause *cause);
/* Whether it is a filesystem whose server is another host. */
bool sf_cause_is_remote(const struct sf_cause *cause);
/* The types of filesystem that a thread with this cause may be at work in, or NULL. */
const char *sf_cause_filesystems(const struct sf_cause *cause);
/* Whose fault it is, in a sentence or two for the job's owner. sites_place says that root made the mount. */
const char *sf_cause_blame(const struct sf_cause *cause, bool sites_place);
/* The same in one word: cluster, node or unknown. */
const char *sf_cause_fault(const struct sf_cause *cause, bool sites_place);

/* The cause for which a thread waits at this wchan in state S, or NULL. */
const struct sf_cause *sf_cause_of_sleep(const char *wchan);
/* Whether this node may now have such threads; with only_blocked, ones that count as blocked. */
bool sf_node_may_have_sleepers(bool only_blocked);
/* Whether the thread is in state D, or in state I or S waits for a filesystem that does so. S needs its wchan. */
bool sf_task_is_blocked(const struct sf_task *task);

#endif
