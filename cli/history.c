#include "cli/history.h"

#include "cli/cli.h"
#include "lib/config/config.h"

#define LINE_BYTES 32768
/* What takes longer than this to go was hung, and no timeout should wait for it. */
#define LONGEST_EXIT 900
#define MOST_LISTED 100
#define MOST_PER_CPU 4096

void sf_history_free(struct sf_history *history)
{
	free(history->jobs.at);
	free(history->hung.at);
}

static void note_exit(struct sf_history *history, double seconds)
{
	if (seconds < 0 || seconds > LONGEST_EXIT)
		return;
	history->exits++;
	history->slowest_exit = SF_MAX(history->slowest_exit, seconds);
}

void sf_history_add_record(const char *line, struct sf_history *history)
{
	SF_JSON record = sf_json_parse(line, strlen(line), "", NULL);
	int64_t cpus = sf_json_int(record, "cpus"), peak = sf_json_int(record, "pids_peak");
	bool sound = cpus > 0 && cpus <= SF_PIDS_LIMIT && peak >= 0 && peak <= SF_PIDS_LIMIT;
	struct sf_past_job *job = sound ? SF_PUSH(history->jobs) : NULL;

	history->damaged += !job && line[strspn(line, " \t\r\n")];
	if (!job)
		return;
	*job = (struct sf_past_job){
		.id = sf_json_int(record, "job_id"),
		.uid = sf_json_int(record, "uid"),
		.cpus = cpus,
		.peak = peak,
		.capped = sf_json_int(record, sf_json_get(record, "site_refusals") ? "site_refusals" : "refusals") > 0,
		.exit_seconds = sf_json_real(record, "exit_seconds"),
	};
}

static int read_records(const char *path, struct sf_history *history, struct sf_err *err)
{
	FILE *in = fopen(path, "re");
	char line[LINE_BYTES];

	if (!in)
		return sf_fail(err, "cannot read %s: %m", path);
	/* An overlong line comes in pieces, and counts once. */
	for (bool first = true; fgets(line, sizeof(line), in); first = strchr(line, '\n'))
		if (first)
			sf_history_add_record(line, history);
	fclose(in);
	return 0;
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
		int64_t *id = SF_PUSH(history->hung);

		if (id)
			*id = state->job;
	} else if (state->cleared && !state->rebooted && incident->trigger != SF_TRIGGER_EPILOG) {
		note_exit(history, (double)state->lasted);
	}
}

int sf_history_read(const char *dir, struct sf_history *history, struct sf_err *err)
{
	SF_FREE struct sf_paths dirs = { 0 };
	char path[2 * SF_PATH];

	if (strstr(dir, ".jsonl"))
		return read_records(dir, history, err);
	if (sf_incidents_walk(dir, note_incident, history, NULL, err) < 0)
		return -1;
	sf_dir_tree(dir, &dirs);
	SF_EACH(each, dirs) {
		SF_FREE struct sf_names names = { 0 };

		sf_dir_list(each->text, SF_FILES, &names);
		SF_EACH(name, names) {
			const char *dot = strrchr(name->text, '.');

			SF_SET(path, "%s/%s", each->text, name->text);
			if (dot && strcmp(dot, ".jsonl") == 0 && read_records(path, history, err) < 0)
				return -1;
		}
	}
	return 0;
}

static int id_order(const void *a, const void *b)
{
	return SF_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

void sf_history_count_exits(struct sf_history *history)
{
	SF_SORT(history->hung, id_order);
	SF_EACH(job, history->jobs)
		if (!history->hung.n ||
		    !bsearch(&job->id, history->hung.at, history->hung.n, sizeof(job->id), id_order))
			note_exit(history, job->exit_seconds);
}

static int job_order(const void *a, const void *b)
{
	const struct sf_past_job *x = a, *y = b;

	return x->id != y->id ? SF_ORDER(x->id, y->id) : SF_ORDER(x->uid, y->uid);
}

/* What a job, on its worst node, needs of the base. */
struct need {
	int64_t base;
	const struct sf_past_job *job;
};

static int greatest_first(const void *a, const void *b)
{
	return SF_ORDER(((const struct need *)b)->base, ((const struct need *)a)->base);
}

static size_t rank_needs(const struct sf_history *history, int64_t per_cpu, struct need *needs)
{
	size_t n = 0;

	SF_EACH(job, history->jobs) {
		struct need need = { job->capped ? INT64_MAX : job->peak - per_cpu * job->cpus, job };

		if (!n || job_order(needs[n - 1].job, job) != 0)
			needs[n++] = need;
		else if (need.base > needs[n - 1].base)
			needs[n - 1] = need;
	}
	qsort(needs, n, sizeof(*needs), greatest_first);
	return n;
}

static void add_cap(const struct need *needs, size_t allowed, int64_t per_cpu, json_object *advice)
{
	json_object *cap = sf_json_add_object(advice, "cap"), *hit = sf_json_add_array(cap, "jobs_hit");
	int64_t base = SF_MAX(needs[allowed].base, 0), count = 0;

	for (; needs[count].base > base; count++) {
		json_object *job = count < MOST_LISTED ? sf_json_add_object(hit, NULL) : NULL;

		sf_json_add_int(job, "job_id", needs[count].job->id);
		sf_json_add_int(job, "uid", needs[count].job->uid);
		sf_json_add_int(job, "cpus", needs[count].job->cpus);
		sf_json_add_int(job, "pids_peak", needs[count].job->peak);
		sf_json_add_bool(job, "capped", needs[count].job->capped);
	}
	sf_json_add_int(cap, "PidsBase", base);
	sf_json_add_int(cap, "PidsPerCPU", per_cpu);
	sf_json_add_int(cap, "hit", count);
}

static double average_cap(const struct sf_history *history, size_t allowed, struct need *needs, int64_t per_cpu,
			  double cpus)
{
	rank_needs(history, per_cpu, needs);
	return (double)SF_MAX(needs[allowed].base, 0) + (double)per_cpu * cpus;
}

/*
 * Of the pairs that do, the lowest is the one that gives the average job least. Tries 0 and the powers of two for
 * PidsPerCPU, and then closes in around the best.
 */
static int64_t best_per_cpu(const struct sf_history *history, size_t allowed, struct need *needs)
{
	double cpus = 0;
	int64_t best = 0;

	SF_EACH(job, history->jobs)
		cpus += (double)job->cpus / (double)history->jobs.n;

	double lowest = average_cap(history, allowed, needs, 0, cpus);

	for (int64_t per_cpu = 1; per_cpu <= MOST_PER_CPU; per_cpu *= 2) {
		double average = average_cap(history, allowed, needs, per_cpu, cpus);

		best = average < lowest ? per_cpu : best;
		lowest = SF_MIN(lowest, average);
	}
	for (int64_t stride = best / 2; stride; stride /= 2)
		for (int64_t middle = best, per_cpu = middle - stride; per_cpu <= middle + stride;
		     per_cpu += 2 * stride) {
			double average = average_cap(history, allowed, needs, per_cpu, cpus);

			best = average < lowest ? per_cpu : best;
			lowest = SF_MIN(lowest, average);
		}
	return best;
}

void sf_history_advise_cap(struct sf_history *history, double percent, json_object *advice)
{
	SF_FREE struct need *needs = calloc(history->jobs.n + 1, sizeof(*needs));

	SF_SORT(history->jobs, job_order);

	size_t jobs = needs ? rank_needs(history, 0, needs) : 0,
	       allowed = (size_t)((double)jobs * percent / 100 + 1e-9);
	double enough = SF_MAX(100 / percent, 100);

	sf_json_add_int(advice, "jobs", (int64_t)jobs);
	sf_json_add(advice, "cap", NULL);
	if (!needs || (double)jobs < enough - 1e-9) {
		sf_json_add_text(advice, "cap_note", "Too little data: a share of %g%% takes at least %.0f jobs.",
				 percent, enough);
		return;
	}
	if (needs[allowed].base == INT64_MAX) {
		sf_json_add_text(advice, "cap_note",
				 "Today's cap has refused more than %g%% of the jobs, so what they wanted is "
				 "unknown. Gather records with CapMode=observe.",
				 percent);
		return;
	}

	int64_t best = best_per_cpu(history, allowed, needs);

	rank_needs(history, best, needs);
	add_cap(needs, allowed, best, advice);
}
