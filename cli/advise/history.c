#include "cli/advise/history.h"

#include "cli/cli.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#define LINE_BYTES 32768
/* What takes longer than this to go was hung, and no timeout should wait for it. */
#define LONGEST_EXIT 900

void sf_history_free(struct sf_history *history)
{
	sf_past_jobs_free(&history->jobs);
	free(history->partitions.at);
	free(history->hung.at);
}

static void note_exit(struct sf_history *history, double seconds)
{
	if (seconds < 0 || seconds > LONGEST_EXIT)
		return;
	history->exits++;
	history->slowest_exit = SF_MAX(history->slowest_exit, seconds);
}

/* The name goes into a line to be pasted, and may have come from a job's environment. */
static uint16_t number_of_partition(struct sf_history *history, const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("_.+-", *at))
			return 0;
	if (!*name || strlen(name) >= SF_NAME || strcasecmp(name, "DEFAULT") == 0)
		return 0;
	SF_EACH(known, history->partitions)
		if (strcasecmp(known->text, name) == 0)
			return (uint16_t)(known - history->partitions.at + 1);
	if (history->partitions.n == SF_MOST_PARTITIONS || !SF_GROW(history->partitions))
		return 0;
	SF_SET(SF_LAST(history->partitions).text, "%s", name);
	return (uint16_t)history->partitions.n;
}

static int id_order(const void *a, const void *b)
{
	return SF_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

int sf_history_add_record(const char *line, size_t length, struct sf_history *history, struct sf_err *err)
{
	while (length && isspace((unsigned char)line[length - 1]))
		length--;
	if (!length)
		return 0;

	SF_JSON record = sf_json_parse(line, length, "a record", NULL);
	int64_t id = sf_json_int(record, "job_id"), cpus = sf_json_int(record, "cpus"),
		peak = sf_json_int(record, "pids_peak");

	if (!record && errno == ENOMEM)
		return sf_fail(err, "no memory for the job records");
	if (cpus <= 0 || cpus > SF_PIDS_LIMIT || peak < 0 || peak > SF_PIDS_LIMIT) {
		history->damaged++;
		return 0;
	}
	history->sampled += sf_json_bool(record, "pids_peak_sampled");
	if (!SF_FIND(history->hung, &id, id_order))
		note_exit(history, sf_json_real(record, "exit_seconds"));
	return sf_past_jobs_add(
		&history->jobs,
		&(struct sf_past_job){
			(uint32_t)id, (uint32_t)sf_json_int(record, "uid"), (uint32_t)cpus, (uint32_t)peak,
			number_of_partition(history, sf_json_text(record, "partition")),
			sf_json_int(record, sf_json_get(record, "site_refusals") ? "site_refusals" : "refusals") > 0 ||
				sf_json_int(record, "node_refusals") > 0 },
		err);
}

/* A crash can leave NULs in place of the last lines, and later lines follow those. Each run of them is one damaged
 * record. */
static int read_records(const char *path, void *data, struct sf_err *err)
{
	static char line[LINE_BYTES];
	struct sf_history *history = data;
	FILE *in = fopen(path, "re");
	size_t length = 0;
	int status = 0;

	if (!in)
		return sf_fail(err, "cannot read %s: %m", path);
	for (int byte = 0, before = '\n'; status == 0 && byte != EOF; before = byte) {
		byte = getc_unlocked(in);
		if (byte > 0 && byte != '\n') {
			line[SF_MIN(length, sizeof(line) - 1)] = (char)byte;
			length++;
			continue;
		}
		if (length >= sizeof(line) || (byte == '\0' && before != '\0'))
			history->damaged++;
		else
			status = sf_history_add_record(line, length, history, err);
		length = 0;
	}
	if (ferror(in))
		status = sf_fail(err, "cannot read %s: %m", path);
	fclose(in);
	return status;
}

/* One that never moved was a hang that someone ended, however soon. */
static void note_incident(const struct sf_incident *incident, const char *dir, void *data)
{
	const struct sf_incident_state *state = &incident->state;
	struct sf_history *history = data;

	(void)dir;
	if (state->hung)
		return;
	if (incident->evidence.progress.known && incident->evidence.progress.result == SF_PROGRESS_STUCK) {
		if (SF_GROW(history->hung))
			SF_LAST(history->hung) = state->job;
		else
			history->no_memory = true;
	} else if (state->cleared && !state->rebooted && incident->trigger != SF_TRIGGER_EPILOG) {
		note_exit(history, (double)state->lasted);
	}
}

static bool is_folder(const char *path)
{
	struct stat about;

	return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

/* The incidents come first, so that each record's exit can be judged as it passes. */
int sf_history_read(char *const *paths, int count, struct sf_history *history, struct sf_err *err)
{
	for (int i = 0; i < count; i++)
		if (is_folder(paths[i]) &&
		    sf_stored_incidents(paths[i], note_incident, history, history->skipped, err) < 0)
			return -1;
	if (history->no_memory)
		return sf_fail(err, "no memory for the incidents");
	SF_SORT(history->hung, id_order);
	for (int i = 0; i < count; i++)
		if ((is_folder(paths[i]) ? sf_stored_records(paths[i], read_records, history, history->skipped, err) :
					   read_records(paths[i], history, err)) < 0)
			return -1;
	return 0;
}
