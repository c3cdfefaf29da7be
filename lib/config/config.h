/* The settings: defaults, then stepfence.conf, then the plugstack.conf line. */
#ifndef SF_CONFIG_H
#define SF_CONFIG_H

#include "lib/config/selector.h"
#include "lib/kernel/host.h"

#define SF_CONFIG_BYTES 65536
#define SF_CONFIG_FILES 64
#define SF_CONFIG_KEYS 64
#define SF_UNSET (-1)

enum sf_cap_mode { SF_CAP_ENFORCE, SF_CAP_OBSERVE, SF_CAP_OFF };
enum sf_node_action { SF_NODE_ACTION_AUTO, SF_NODE_ACTION_DRAIN, SF_NODE_ACTION_NONE };
enum sf_hung_action { SF_HUNG_ACTION_REPORT, SF_HUNG_ACTION_DRAIN };
enum sf_fuse_action { SF_FUSE_ACTION_ABORT, SF_FUSE_ACTION_REPORT };
enum sf_source { SF_FROM_DEFAULT, SF_FROM_FILE, SF_FROM_PLUGSTACK, SF_FROM_MISTAKE };

extern const char *const sf_cap_modes[];

/* The settings of a job's cap. A running job's only ever become looser. */
struct sf_limits {
	int64_t mode, base, per_cpu, user_max, extern_max, sessions_max;
};

/* Numbers and choices are int64_t, a list has a bit for each of its choices, durations are in seconds, and an unset
 * path is empty. */
struct sf_config {
	struct sf_limits limits;
	int64_t watch_interval, finding_hold, idle_hold, tell_users;
	int64_t fanout_ratio, fanout_min, stall_min, stall_cpu, memory_pressure, memory_faults;
	int64_t adopt_threads, adopt_cpu, accounting_cpu, records_mb, report_mb;
	int64_t node_action, sysrq_w, read_kernel, stuck_grace, epilog_grace, auto_resume, recheck_interval;
	int64_t hung_action, fuse_action, publish, reboot_causes, reboot_after, reboot_max_per_week,
		reboot_cluster_percent;
	char resume_check_program[SF_PATH], notify_program[SF_PATH];
	char report_dir[SF_PATH], metrics_file[SF_PATH], slurm_conf[SF_PATH];
	uint8_t source[SF_CONFIG_KEYS];
	int problems;
	bool unreadable;    /* a file is there, but could not be read */
	unsigned selectors; /* a bit for each that the files use */
	/* And for each that kept a line from applying only because too little is known of the job. */
	unsigned undecided;
	uint64_t selected_keys;  /* a bit for each key that a line with a job's selector has set */
	uint64_t plugstack_keys; /* and for each that the plugstack.conf line sets */
	uint32_t fingerprint;    /* of all the text that was read */
	struct sf_err first_problem;
	struct sf_err warning; /* about a file that is correct, and probably not what was meant */
};

enum sf_key_type { SF_KEY_COUNT, SF_KEY_DURATION, SF_KEY_CHOICE, SF_KEY_SWITCH, SF_KEY_LIST, SF_KEY_PATH };

struct sf_key {
	const char *name;
	enum sf_key_type type;
	unsigned offset;
	const char *initial;     /* NULL for a key that starts unset */
	const char *unset_means; /* for those keys */
	int64_t min, max;
	const char *const *choices;
	bool per_job; /* a job may have a value of its own */
};

/* Ends with a NULL name. */
extern const struct sf_key sf_keys[];

/* Receives "FILE:LINE: cause" for each bad setting. May be NULL. */
typedef void sf_config_complaint(const char *text);
void sf_config_log_complaint(const char *text);

/* Gets the path of each file before it is touched, and gives the path to read in its place. */
typedef struct sf_path sf_config_locator(const char *path);

/* Whose settings are wanted, and whom to tell about them. Any part, or the whole, may be NULL. */
struct sf_config_query {
	const struct sf_job_identity *identity; /* without a node's name in it, this node's is used */
	sf_config_complaint *complain;
	void (*take)(const struct sf_key *key, const char *line); /* gets "FILE:LINE" for each setting that applies */
	struct sf_buf *group_names; /* gets those that Group= names, each with a comma after it */
	void (*select)(enum sf_selector selector, const char *list,
		       const char *line); /* gets each selector that is sound */
	sf_config_locator *locate;
};

void sf_config_defaults(struct sf_config *config);
/* NULL if there is no such key. */
const struct sf_key *sf_config_key(const char *name);
/* Sets one key from text. On failure the key is as it was. */
int sf_config_set(struct sf_config *config, const char *name, const char *value, enum sf_source source,
		  struct sf_err *err);
/* After a mistake: the cap only observes, and the node is at most drained. Does nothing if there were no problems. */
void sf_config_soften(struct sf_config *config);
/* Completes a sentence about that. */
#define SF_SOFTENED \
	"until the mistake is corrected, no cap is enforced, no node is downed or rebooted, nothing is killed, aborted or published, and AutoResume is off"
/* The key's value as sf_config_set reads it; empty if unset. */
void sf_config_show(const struct sf_config *config, const struct sf_key *key, char *out, size_t size);
int64_t sf_config_number(const struct sf_config *config, const struct sf_key *key);
/* Whether stepfence may finish killing a step that Slurm has killed, and may abort that step's FUSE connections. */
bool sf_config_may_kill(const struct sf_config *config, const struct sf_limits *job_limits);
bool sf_config_may_abort(const struct sf_config *config);
bool sf_config_may_publish(const struct sf_config *config);
bool sf_config_reboots_for(const struct sf_config *config, const char *cause);
/* Reads 90, 90s, 5m or 1h. */
bool sf_parse_duration(const char *text, int64_t max, int64_t *seconds);

/* Applies Key=Value text. origin names it in complaints, and is where the files that it includes are looked for. */
void sf_config_parse(struct sf_config *config, const char *bytes, size_t length, const char *origin,
		     enum sf_source source, const struct sf_config_query *query);
/* Applies a file. One that is missing is a problem only if required. */
void sf_config_read(struct sf_config *config, const char *path, bool required, const struct sf_config_query *query);
/* Applies the keys of the plugstack.conf line; for NULL, of the line that the plugin last published. */
void sf_config_read_plugstack(struct sf_config *config, const char *line, const struct sf_config_query *query);
/* All three layers, and then sf_config_soften. */
void sf_config_load_with(struct sf_config *config, const char *plugstack_line, const struct sf_config_query *query);
void sf_config_load(struct sf_config *config, const struct sf_config_query *query);

#endif
