/* The table of keys, and each type's way to and from text. */
#include "lib/config/config.h"

#include "lib/causes/cause.h"

#include <inttypes.h>
#include <strings.h>

#define WEEK 604800
#define AT(field) offsetof(struct sf_config, field)

const char *const sf_cap_modes[] = { "enforce", "observe", "off", NULL };
static const char *const node_actions[] = { "auto", "drain", "none", NULL };
static const char *const hung_actions[] = { "report", "drain", NULL };
static const char *const fuse_actions[] = { "abort", "report", NULL };
static const char *const switches[] = { "no", "yes", "false", "true", "off", "on", "0", "1", NULL };

const struct sf_key sf_keys[] = {
	{ "CapMode", SF_KEY_CHOICE, AT(limits.mode), "enforce", .choices = sf_cap_modes, .per_job = true },
	{ "PidsBase", SF_KEY_COUNT, AT(limits.base), "4096", .max = SF_PIDS_LIMIT, .per_job = true },
	{ "PidsPerCPU", SF_KEY_COUNT, AT(limits.per_cpu), "512", .max = SF_PIDS_LIMIT, .per_job = true },
	{ "PidsUserMax", SF_KEY_COUNT, AT(limits.user_max), NULL, "--max-pids may only lower the cap", .min = 1,
	  .max = SF_PIDS_LIMIT, .per_job = true },
	{ "ExternPidsMax", SF_KEY_COUNT, AT(limits.extern_max), NULL, "the job's cap", .min = 1, .max = SF_PIDS_LIMIT,
	  .per_job = true },
	{ "AdoptSessionsMax", SF_KEY_COUNT, AT(limits.sessions_max), NULL, "64 + 4 per CPU", .min = 1,
	  .max = SF_PIDS_LIMIT, .per_job = true },
	{ "WatchInterval", SF_KEY_DURATION, AT(watch_interval), "5s", .min = 1, .max = 3600 },
	{ "FindingHold", SF_KEY_DURATION, AT(finding_hold), "2m", .max = WEEK },
	{ "IdleHold", SF_KEY_DURATION, AT(idle_hold), "30m", .min = 1, .max = 4L * WEEK, .per_job = true },
	{ "TellUsers", SF_KEY_SWITCH, AT(tell_users), "yes", .choices = switches, .per_job = true },
	{ "FanoutRatio", SF_KEY_COUNT, AT(fanout_ratio), "3", .min = 1, .max = SF_PIDS_LIMIT, .per_job = true },
	{ "FanoutMin", SF_KEY_COUNT, AT(fanout_min), "16", .min = 1, .max = SF_PIDS_LIMIT, .per_job = true },
	{ "StallMin", SF_KEY_COUNT, AT(stall_min), "8", .min = 1, .max = SF_PIDS_LIMIT, .per_job = true },
	{ "StallCPUPercent", SF_KEY_COUNT, AT(stall_cpu), "10", .max = 100, .per_job = true },
	{ "MemoryPressurePercent", SF_KEY_COUNT, AT(memory_pressure), "20", .min = 1, .max = 100, .per_job = true },
	{ "MemoryFaultsPerSecond", SF_KEY_COUNT, AT(memory_faults), "100", .min = 1, .max = INT32_MAX,
	  .per_job = true },
	{ "AdoptThreads", SF_KEY_COUNT, AT(adopt_threads), "100", .min = 1, .max = SF_PIDS_LIMIT, .per_job = true },
	{ "AdoptCPUPercent", SF_KEY_COUNT, AT(adopt_cpu), "50", .min = 1, .max = 10000, .per_job = true },
	{ "AccountingCPUPercent", SF_KEY_COUNT, AT(accounting_cpu), "10", .min = 1, .max = 100, .per_job = true },
	{ "NodeAction", SF_KEY_CHOICE, AT(node_action), "auto", .choices = node_actions },
	{ "HungAction", SF_KEY_CHOICE, AT(hung_action), "report", .choices = hung_actions },
	{ "FuseAction", SF_KEY_CHOICE, AT(fuse_action), "abort", .choices = fuse_actions },
	{ "Publish", SF_KEY_SWITCH, AT(publish), "yes", .choices = switches },
	{ "SysrqW", SF_KEY_SWITCH, AT(sysrq_w), "yes", .choices = switches },
	{ "ReadKernel", SF_KEY_SWITCH, AT(read_kernel), "yes", .choices = switches },
	{ "StuckGrace", SF_KEY_DURATION, AT(stuck_grace), "60s", .max = WEEK },
	{ "EpilogGrace", SF_KEY_DURATION, AT(epilog_grace), NULL, "a long epilog is only reported", .min = 1,
	  .max = WEEK },
	{ "RecheckInterval", SF_KEY_DURATION, AT(recheck_interval), "5m", .min = 1, .max = WEEK },
	{ "AutoResume", SF_KEY_SWITCH, AT(auto_resume), "no", .choices = switches },
	{ "ResumeCheckProgram", SF_KEY_PATH, AT(resume_check_program), .unset_means = "no check" },
	{ "RebootCauses", SF_KEY_LIST, AT(reboot_causes), NULL, "no node is rebooted", .choices = sf_downing_causes },
	{ "RebootAfter", SF_KEY_DURATION, AT(reboot_after), "10m", .max = WEEK },
	{ "RebootMaxPerWeek", SF_KEY_COUNT, AT(reboot_max_per_week), "2", .max = 100 },
	{ "RebootClusterPercent", SF_KEY_COUNT, AT(reboot_cluster_percent), "5", .max = 100 },
	{ "NotifyProgram", SF_KEY_PATH, AT(notify_program), .unset_means = "syslog only" },
	{ "ReportDir", SF_KEY_PATH, AT(report_dir), .initial = "/var/log/stepfence" },
	{ "ReportMaxMB", SF_KEY_COUNT, AT(report_mb), "1024", .min = 1, .max = 1 << 20 },
	{ "RecordsMaxMB", SF_KEY_COUNT, AT(records_mb), "32", .max = 1 << 20 },
	{ "MetricsFile", SF_KEY_PATH, AT(metrics_file), .unset_means = "no metrics" },
	{ "SlurmConf", SF_KEY_PATH, AT(slurm_conf), .unset_means = "the file that slurmd uses" },
	{ 0 },
};

_Static_assert(SF_LEN(sf_keys) <= SF_CONFIG_KEYS, "every key needs a source");

/* Splits "90 Min" into its number and the size of its unit. */
static bool split_duration(const char *text, char *digits, size_t size, int64_t *unit)
{
	static const struct {
		const char *names;
		int64_t seconds;
	} units[] = {
		{ " s sec secs second seconds", 1 },
		{ "m min mins minute minutes", 60 },
		{ "h hr hrs hour hours", 3600 },
		{ "d day days", 86400 },
	};
	size_t length = strspn(text, "0123456789");
	char name[16];

	if (length == 0 || !SF_SET(name, "%s", text + length + strspn(text + length, " ")))
		return false;
	sf_format(digits, size, "%.*s", (int)length, text);
	for (char *at = name; *at; at++)
		*at |= 0x20;
	for (size_t i = 0; i < SF_LEN(units); i++) {
		*unit = units[i].seconds;
		if (!name[0] || (!strchr(name, ' ') && sf_list_has(units[i].names, ' ', name)))
			return true;
	}
	return false;
}

bool sf_parse_duration(const char *text, int64_t max, int64_t *seconds)
{
	char digits[32];
	int64_t unit, count;

	if (!split_duration(text, digits, sizeof(digits), &unit) || !sf_parse_count(digits, max / unit, &count))
		return false;
	*seconds = count * unit;
	return true;
}

static int parse_number(const struct sf_key *key, const char *text, int64_t *value, struct sf_err *err)
{
	bool duration = key->type == SF_KEY_DURATION;
	const char *unit_name = duration ? " seconds" : "";
	char digits[32];
	int64_t unit;

	if (text[0] == '-')
		return sf_fail(err, "%s=%.40s is negative", key->name, text);
	if (duration && !split_duration(text, digits, sizeof(digits), &unit))
		return sf_fail(err, "%s=%.40s is not a duration such as 90, 90s, 5m or 1h", key->name, text);
	if (!duration && text[strspn(text, "0123456789")])
		return sf_fail(err, "%s=%.40s is not a whole number; use digits only", key->name, text);
	if (!(duration ? sf_parse_duration(text, key->max, value) : sf_parse_count(text, key->max, value)))
		return sf_fail(err, "%s=%.40s is too large; the maximum is %" PRId64 "%s", key->name, text, key->max,
			       unit_name);
	if (*value < key->min)
		return sf_fail(err, "%s=%.40s is too small; the minimum is %" PRId64, key->name, text, key->min);
	return 0;
}

static int parse_choice(const struct sf_key *key, const char *text, int64_t *value, struct sf_err *err)
{
	for (int64_t i = 0; key->choices[i]; i++) {
		if (strcasecmp(text, key->choices[i]) == 0) {
			*value = key->type == SF_KEY_SWITCH ? i % 2 : i;
			return 0;
		}
	}
	if (key->type == SF_KEY_SWITCH)
		return sf_fail(err, "%s=%.40s is neither yes nor no", key->name, text);
	if (!key->choices[2])
		return sf_fail(err, "%s=%.40s is neither %s nor %s", key->name, text, key->choices[0], key->choices[1]);
	return sf_fail(err, "%s=%.40s is not one of %s, %s or %s", key->name, text, key->choices[0], key->choices[1],
		       key->choices[2]);
}

static int parse_list(const struct sf_key *key, const char *text, int64_t *value, struct sf_err *err)
{
	*value = 0;
	for (size_t length; (length = strcspn(text += strspn(text, ", "), ", ")); text += length) {
		int i = 0;

		while (key->choices[i] &&
		       (strlen(key->choices[i]) != length || strncasecmp(text, key->choices[i], length) != 0))
			i++;
		if (!key->choices[i])
			return sf_fail(err,
				       "%s does not take \"%.*s\"; stepfence.conf(5) lists the words that it takes",
				       key->name, (int)SF_MIN(length, 40), text);
		*value |= (int64_t)1 << i;
	}
	*value = *value ? *value : SF_UNSET;
	return 0;
}

static void show_list(const struct sf_key *key, int64_t value, char *out, size_t size)
{
	SF_FREE struct sf_buf list = { 0 };

	for (int i = 0; key->choices[i]; i++)
		if (value >> i & 1)
			sf_buf_printf(&list, "%s%s", list.length ? "," : "", key->choices[i]);
	sf_format(out, size, "%s", sf_buf_text(&list));
}

bool sf_config_reboots_for(const struct sf_config *config, const char *cause)
{
	for (int i = 0; config->reboot_causes != SF_UNSET && sf_downing_causes[i]; i++)
		if (strcmp(sf_downing_causes[i], cause) == 0)
			return config->reboot_causes >> i & 1;
	return false;
}

static int parse_path(const struct sf_key *key, const char *text, char *path, struct sf_err *err)
{
	if (text[0] != '/')
		return sf_fail(err, "%s=%.40s is not an absolute path", key->name, text);
	/* Half, to leave room for the names that go inside. */
	if (strlen(text) >= SF_PATH / 2)
		return sf_fail(err, "%s is longer than %d bytes", key->name, SF_PATH / 2 - 1);
	for (const char *at = text; *at; at++)
		if ((unsigned char)*at < ' ' || *at == '"' || *at == 0x7f)
			return sf_fail(err, "%s contains a control character or a quote", key->name);
	sf_format(path, SF_PATH, "%s", text);
	return 0;
}

static int store(struct sf_config *config, const struct sf_key *key, const char *text, struct sf_err *err)
{
	char *field = (char *)config + key->offset;
	bool unset = !text || !*text || (!key->initial && strcasecmp(text, "unset") == 0);
	int64_t value = SF_UNSET;

	if (unset && key->initial)
		return sf_fail(err, "%s has no value", key->name);
	if (key->type == SF_KEY_PATH) {
		if (!unset)
			return parse_path(key, text, field, err);
		field[0] = '\0';
		return 0;
	}
	if (!unset && (key->type == SF_KEY_LIST ? parse_list :
		       key->choices             ? parse_choice :
						  parse_number)(key, text, &value, err) < 0)
		return -1;
	memcpy(field, &value, sizeof(value));
	return 0;
}

void sf_config_defaults(struct sf_config *config)
{
	memset(config, 0, sizeof(*config));
	for (const struct sf_key *key = sf_keys; key->name; key++)
		store(config, key, key->initial, NULL);
}

const struct sf_key *sf_config_key(const char *name)
{
	for (const struct sf_key *key = sf_keys; key->name; key++)
		if (strcasecmp(name, key->name) == 0)
			return key;
	return NULL;
}

int sf_config_set(struct sf_config *config, const char *name, const char *value, enum sf_source source,
		  struct sf_err *err)
{
	const struct sf_key *key = sf_config_key(name);

	if (!key)
		return sf_fail(err, "unknown key \"%.40s\"", name);
	if (store(config, key, value, err) < 0)
		return -1;
	config->source[key - sf_keys] = (uint8_t)source;
	return 0;
}

/* A reboot needs NodeAction=auto. AutoResume goes because the mistake may be in ResumeCheckProgram. */
void sf_config_soften(struct sf_config *config)
{
	if (config->problems && config->limits.mode == SF_CAP_ENFORCE)
		sf_config_set(config, "CapMode", "observe", SF_FROM_MISTAKE, NULL);
	if (config->problems && config->node_action == SF_NODE_ACTION_AUTO)
		sf_config_set(config, "NodeAction", "drain", SF_FROM_MISTAKE, NULL);
	if (config->problems && config->auto_resume)
		sf_config_set(config, "AutoResume", "no", SF_FROM_MISTAKE, NULL);
	if (config->problems && config->fuse_action == SF_FUSE_ACTION_ABORT)
		sf_config_set(config, "FuseAction", "report", SF_FROM_MISTAKE, NULL);
	if (config->problems && config->publish)
		sf_config_set(config, "Publish", "no", SF_FROM_MISTAKE, NULL);
}

static bool may_intervene(const struct sf_config *config)
{
	return !config->problems && config->node_action != SF_NODE_ACTION_NONE;
}

bool sf_config_may_kill(const struct sf_config *config, const struct sf_limits *job_limits)
{
	return may_intervene(config) && job_limits->mode != SF_CAP_OFF;
}

bool sf_config_may_abort(const struct sf_config *config)
{
	return may_intervene(config) && config->fuse_action == SF_FUSE_ACTION_ABORT;
}

bool sf_config_may_publish(const struct sf_config *config)
{
	return may_intervene(config) && config->publish;
}

int64_t sf_config_number(const struct sf_config *config, const struct sf_key *key)
{
	int64_t value;

	memcpy(&value, (const char *)config + key->offset, sizeof(value));
	return value;
}

void sf_config_show(const struct sf_config *config, const struct sf_key *key, char *out, size_t size)
{
	int64_t value = key->type == SF_KEY_PATH ? 0 : sf_config_number(config, key);

	if (key->type == SF_KEY_PATH)
		sf_format(out, size, "%s", (const char *)config + key->offset);
	else if (value == SF_UNSET)
		out[0] = '\0';
	else if (key->type == SF_KEY_LIST)
		show_list(key, value, out, size);
	else if (key->choices)
		sf_format(out, size, "%s", key->choices[value]);
	else if (key->type == SF_KEY_COUNT)
		sf_format(out, size, "%" PRId64, value);
	else if (value > 0 && value % 3600 == 0)
		sf_format(out, size, "%" PRId64 "h", value / 3600);
	else if (value > 60 && value % 60 == 0)
		sf_format(out, size, "%" PRId64 "m", value / 60);
	else
		sf_format(out, size, "%" PRId64 "s", value);
}
