#include "cli/cap_advice.h"

#include "cli/needs.h"
#include "lib/kernel/host.h"

#define MOST_LISTED 100
/* A partition gets a line of its own if it needs APART times the cap of the most modest one that has FEWEST_JOBS. */
#define FEWEST_JOBS 20
#define APART 2

static const struct sf_pair any_cap = { SF_PIDS_LIMIT, 0 };

struct partition {
	struct sf_need_span needs;
	int64_t jobs;
	struct sf_pair pair;
	double average; /* its own cap, for a job of the whole cluster's average size */
	bool apart;
};

struct hit {
	struct sf_past_job job;
	int64_t excess;
};

struct advising {
	double percent;
	int64_t jobs;
	struct sf_needs needs;
	struct sf_pair general;
	struct partition partitions[SF_MOST_PARTITIONS + 1];
	int64_t hit_count;
	struct hit hits[MOST_LISTED + 1]; /* the worst first */
};

static int64_t allowed_of(const struct advising *advising, int64_t jobs)
{
	return (int64_t)((double)jobs * advising->percent / 100 + 1e-9);
}

/* A job whose nodes differ in size can count twice here, which errs towards a higher cap. */
static int count_job(const struct sf_past_job *worst, size_t n, void *data)
{
	struct advising *advising = data;

	advising->jobs++;
	advising->partitions[worst->partition].jobs++;
	for (size_t i = 0; i < (worst->capped ? 1 : n); i++)
		if (!sf_needs_add(&advising->needs, &worst[i], worst->partition, worst->capped))
			return -1;
	return 0;
}

static struct sf_need_span all_needs(const struct advising *advising)
{
	return (struct sf_need_span){ advising->needs.list.at, advising->needs.list.n };
}

static void set_partitions_apart(struct advising *advising)
{
	double cpus = sf_needs_mean_cpus(all_needs(advising)), usual = SF_PIDS_LIMIT;
	/* The jobs that today's cap has refused count against the share, whichever partition they are in. */
	int64_t spare = allowed_of(advising, advising->jobs) - sf_needs_refused(all_needs(advising), any_cap);

	SF_EACH(need, advising->needs.list) {
		struct sf_need_span *span = &advising->partitions[need->partition].needs;

		span->at = span->n++ ? span->at : need;
	}
	for (struct partition *one = advising->partitions; one <= advising->partitions + SF_MOST_PARTITIONS; one++) {
		if (!one->jobs)
			continue;

		int64_t capped = sf_needs_refused(one->needs, any_cap),
			more = SF_MIN(SF_MAX(allowed_of(advising, one->jobs) - capped, 0), spare);

		spare -= more;
		one->pair = sf_needs_lowest(one->needs, capped + more);
		one->average = (double)one->pair.base + (double)one->pair.per_cpu * cpus;
		usual = one->jobs >= FEWEST_JOBS ? SF_MIN(usual, one->average) : usual;
	}
	for (struct partition *one = advising->partitions + 1; one <= advising->partitions + SF_MOST_PARTITIONS; one++)
		one->apart = one->jobs && one->average > APART * usual;
}

/* Returns false without memory. */
static bool find_general_line(struct advising *advising)
{
	SF_FREE struct SF_VEC(struct sf_need) ordinary = { 0 };
	int64_t allowed = allowed_of(advising, advising->jobs), ordinary_jobs = advising->jobs;

	SF_EACH(need, advising->needs.list) {
		if (advising->partitions[need->partition].apart)
			continue;
		if (!SF_GROW(ordinary))
			return false;
		SF_LAST(ordinary) = *need;
	}
	for (const struct partition *one = advising->partitions; one <= advising->partitions + SF_MOST_PARTITIONS;
	     one++) {
		allowed -= one->apart ? sf_needs_refused(one->needs, one->pair) : 0;
		ordinary_jobs -= one->apart ? one->jobs : 0;
	}

	struct sf_need_span span = { ordinary.at, ordinary.n };

	advising->general = sf_needs_lowest(
		span, SF_MAX(SF_MIN(allowed, allowed_of(advising, ordinary_jobs)), sf_needs_refused(span, any_cap)));
	allowed -= sf_needs_refused(span, advising->general);
	/* A few runaway jobs are what the cap is for, and earn their partition no line while the share allows refusing
	 * them. */
	for (struct partition *one = advising->partitions; one <= advising->partitions + SF_MOST_PARTITIONS; one++) {
		int64_t more = one->apart ? sf_needs_refused(one->needs, advising->general) -
						    sf_needs_refused(one->needs, one->pair) :
					    0;

		one->apart &= more > SF_MAX(allowed, 0);
		allowed -= one->apart ? 0 : more;
	}
	return true;
}

static int note_hit(const struct sf_past_job *worst, size_t n, void *data)
{
	struct advising *advising = data;
	const struct partition *partition = &advising->partitions[worst->partition];
	struct sf_pair pair = partition->apart ? partition->pair : advising->general;
	struct hit hit = { *worst, worst->capped ? INT64_MAX : 0 };

	for (const struct sf_past_job *job = worst; job < worst + n; job++)
		if (job->peak - pair.base - pair.per_cpu * job->cpus > hit.excess)
			hit = (struct hit){ *job, job->peak - pair.base - pair.per_cpu * job->cpus };
	if (!hit.excess)
		return 0;

	int64_t place = SF_MIN(advising->hit_count, MOST_LISTED);

	for (; place > 0 && advising->hits[place - 1].excess < hit.excess; place--)
		advising->hits[place] = advising->hits[place - 1];
	advising->hits[place] = hit;
	advising->hit_count++;
	return 0;
}

static void store_pair(struct sf_pair pair, json_object *object)
{
	sf_json_add_int(object, "PidsBase", pair.base);
	sf_json_add_int(object, "PidsPerCPU", pair.per_cpu);
}

static void store(const struct advising *advising, const struct sf_names *names, json_object *advice)
{
	json_object *cap = sf_json_add_object(advice, "cap"), *hits = sf_json_add_array(cap, "jobs_hit"),
		    *partitions = sf_json_add_array(cap, "partitions");

	store_pair(advising->general, cap);
	sf_json_add_int(cap, "hit", advising->hit_count);
	for (const struct hit *hit = advising->hits; hit < advising->hits + SF_MIN(advising->hit_count, MOST_LISTED);
	     hit++) {
		json_object *job = sf_json_add_object(hits, NULL);

		sf_json_add_int(job, "job_id", hit->job.id);
		sf_json_add_int(job, "uid", hit->job.uid);
		sf_json_add_int(job, "cpus", hit->job.cpus);
		sf_json_add_int(job, "pids_peak", hit->job.peak);
		sf_json_add_bool(job, "capped", hit->job.capped);
	}
	SF_EACH(name, *names) {
		const struct partition *partition = &advising->partitions[name - names->at + 1];
		json_object *line = partition->apart ? sf_json_add_object(partitions, NULL) : NULL;

		sf_json_add_text(line, "PartitionName", "%s", name->text);
		store_pair(partition->pair, line);
		sf_json_add_int(line, "jobs", partition->jobs);
	}
}

static int advise(struct advising *advising, struct sf_history *history, json_object *advice, struct sf_err *err)
{
	double enough = SF_MAX(100 / advising->percent, 100);

	if (sf_past_jobs_visit(&history->jobs, count_job, advising, err) < 0)
		return -1;
	sf_needs_finish(&advising->needs);
	sf_json_add_int(advice, "jobs", advising->jobs);
	sf_json_add(advice, "cap", NULL);
	if ((double)advising->jobs < enough - 1e-9) {
		sf_json_add_text(advice, "cap_note", "Too little data: a share of %g%% takes at least %.0f jobs.",
				 advising->percent, enough);
		return 0;
	}
	if (sf_needs_refused(all_needs(advising), any_cap) > allowed_of(advising, advising->jobs)) {
		sf_json_add_text(advice, "cap_note",
				 "Today's cap has refused more than %g%% of the jobs, so what they wanted is "
				 "unknown. Gather records with CapMode=observe.",
				 advising->percent);
		return 0;
	}
	set_partitions_apart(advising);
	if (!find_general_line(advising))
		return sf_fail(err, "no memory for the job records");
	if (sf_past_jobs_visit(&history->jobs, note_hit, advising, err) < 0)
		return -1;
	store(advising, &history->partitions, advice);
	return 0;
}

int sf_advise_cap(struct sf_history *history, double percent, json_object *advice, struct sf_err *err)
{
	SF_FREE struct advising *advising = calloc(1, sizeof(*advising));

	if (!advising)
		return sf_fail(err, "no memory for the job records");
	advising->percent = percent;

	int status = advise(advising, history, advice, err);

	free(advising->needs.list.at);
	return status;
}
