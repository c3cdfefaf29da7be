#include "cli/advise/cap_advice.h"

#include "cli/advise/heavy_users.h"
#include "lib/kernel/host.h"

/* A partition gets a line of its own if it needs APART times the cap of the most modest one that has FEWEST_JOBS. */
#define FEWEST_JOBS 20
#define APART 2
/* The jobs of a heavy user count as one more partition, after the real ones. */
#define FIRST_USER (SF_MOST_PARTITIONS + 1)
#define LAST_PARTITION (SF_MOST_PARTITIONS + SF_MOST_USER_LINES)

static const struct sf_pair any_cap = { SF_PIDS_LIMIT, 0 };

struct partition {
	struct sf_need_span needs;
	int64_t jobs;
	struct sf_pair pair;
	double average; /* its own cap, for a job of the whole cluster's average size */
	bool apart;
};

struct advising {
	double percent;
	struct sf_needs needs;
	struct partition partitions[LAST_PARTITION + 1];
	struct sf_users_jobs users;
	uint32_t heavy_uids[SF_MOST_USER_LINES];
	size_t heavy_count;
	struct sf_cap_advice *advice;
};

static int64_t allowed_of(const struct advising *advising, int64_t jobs)
{
	return (int64_t)((double)jobs * advising->percent / 100 + 1e-9);
}

static uint16_t partition_of(const struct advising *advising, const struct sf_past_job *job)
{
	for (size_t i = 0; i < advising->heavy_count; i++)
		if (advising->heavy_uids[i] == job->uid)
			return (uint16_t)(FIRST_USER + i);
	return job->partition;
}

/* A job whose nodes differ in size can count twice here, which errs towards a higher cap. */
static int count_job(const struct sf_past_job *worst, size_t n, void *data)
{
	struct advising *advising = data;

	advising->advice->jobs++;
	advising->partitions[partition_of(advising, worst)].jobs++;
	for (size_t i = 0; i < (worst->capped ? 1 : n); i++)
		if (!sf_needs_add(&advising->needs, &worst[i], partition_of(advising, worst), worst->capped))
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
	int64_t spare = allowed_of(advising, advising->advice->jobs) - sf_needs_refused(all_needs(advising), any_cap);

	SF_EACH(need, advising->needs.list) {
		struct sf_need_span *span = &advising->partitions[need->partition].needs;

		span->at = span->n++ ? span->at : need;
	}
	for (struct partition *one = advising->partitions; one <= advising->partitions + LAST_PARTITION; one++) {
		if (!one->jobs)
			continue;

		int64_t capped = sf_needs_refused(one->needs, any_cap),
			more = SF_MIN(SF_MAX(allowed_of(advising, one->jobs) - capped, 0), spare);

		spare -= more;
		one->pair = sf_needs_lowest(one->needs, capped + more);
		one->average = (double)one->pair.base + (double)one->pair.per_cpu * cpus;
		usual = one->jobs >= FEWEST_JOBS ? SF_MIN(usual, one->average) : usual;
	}
	for (struct partition *one = advising->partitions + 1; one <= advising->partitions + LAST_PARTITION; one++)
		one->apart = one->jobs && one->average > APART * usual;
}

/* Returns false without memory. */
static bool find_general_line(struct advising *advising)
{
	SF_FREE struct SF_VEC(struct sf_need) ordinary = { 0 };
	int64_t allowed = allowed_of(advising, advising->advice->jobs), ordinary_jobs = advising->advice->jobs;

	SF_EACH(need, advising->needs.list) {
		if (advising->partitions[need->partition].apart)
			continue;
		if (!SF_GROW(ordinary))
			return false;
		SF_LAST(ordinary) = *need;
	}
	for (const struct partition *one = advising->partitions; one <= advising->partitions + LAST_PARTITION; one++) {
		allowed -= one->apart ? sf_needs_refused(one->needs, one->pair) : 0;
		ordinary_jobs -= one->apart ? one->jobs : 0;
	}

	struct sf_need_span span = { ordinary.at, ordinary.n };

	advising->advice->general = sf_needs_lowest(
		span, SF_MAX(SF_MIN(allowed, allowed_of(advising, ordinary_jobs)), sf_needs_refused(span, any_cap)));
	allowed -= sf_needs_refused(span, advising->advice->general);
	/* A few runaway jobs are what the cap is for, and earn their partition no line while the share allows refusing
	 * them. */
	for (struct partition *one = advising->partitions; one <= advising->partitions + LAST_PARTITION; one++) {
		int64_t more = one->apart ? sf_needs_refused(one->needs, advising->advice->general) -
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
	const struct partition *partition = &advising->partitions[partition_of(advising, worst)];
	struct sf_pair pair = partition->apart ? partition->pair : advising->advice->general;
	struct sf_hit hit = { *worst, worst->capped ? INT64_MAX : 0 };

	if (!partition->apart)
		sf_users_count_job(&advising->users, worst->uid,
				   worst->peak > SF_LEAST_BASE &&
					   (int64_t)worst->peak * APART > pair.base + pair.per_cpu * worst->cpus);

	for (const struct sf_past_job *job = worst; job < worst + n; job++)
		if (job->peak - pair.base - pair.per_cpu * job->cpus > hit.excess)
			hit = (struct sf_hit){ *job, job->peak - pair.base - pair.per_cpu * job->cpus };
	if (!hit.excess)
		return 0;

	int64_t place = SF_MIN(advising->advice->hit_count, SF_MOST_HITS);

	for (; place > 0 && advising->advice->hits[place - 1].excess < hit.excess; place--)
		advising->advice->hits[place] = advising->advice->hits[place - 1];
	advising->advice->hits[place] = hit;
	advising->advice->hit_count++;
	return 0;
}

static int advise(struct advising *advising, struct sf_history *history, struct sf_err *err)
{
	struct sf_cap_advice *advice = advising->advice;
	double enough = SF_MAX(100 / advising->percent, 100);

	if (sf_past_jobs_each(&history->jobs, count_job, advising, err) < 0)
		return -1;
	sf_needs_finish(&advising->needs);
	if ((double)advising->advice->jobs < enough - 1e-9) {
		SF_SET(advice->refusal.text, "Too little data: a share of %g%% takes at least %.0f jobs.",
		       advising->percent, enough);
		return 0;
	}
	if (sf_needs_refused(all_needs(advising), any_cap) > allowed_of(advising, advising->advice->jobs)) {
		SF_SET(advice->refusal.text,
		       "Today's cap has refused more than %g%% of the jobs, so what they wanted is "
		       "unknown. Gather records with CapMode=observe.",
		       advising->percent);
		return 0;
	}
	set_partitions_apart(advising);
	if (!find_general_line(advising))
		return sf_fail(err, "no memory for the job records");
	if (sf_past_jobs_each(&history->jobs, note_hit, advising, err) < 0)
		return -1;
	SF_EACH(name, history->partitions) {
		const struct partition *partition = &advising->partitions[name - history->partitions.at + 1];

		if (partition->apart)
			advice->partitions[advice->partition_count++] =
				(struct sf_partition_cap){ name->text, partition->pair, partition->jobs };
	}
	for (size_t i = 0; i < advising->heavy_count; i++) {
		const struct partition *user = &advising->partitions[FIRST_USER + i];

		if (user->apart)
			advice->users[advice->user_count++] =
				(struct sf_user_cap){ advising->heavy_uids[i], user->pair, user->jobs };
	}
	return 0;
}

int sf_advise_cap(struct sf_history *history, double percent, struct sf_cap_advice *advice, struct sf_err *err)
{
	SF_FREE struct advising *first = calloc(2, sizeof(*first));

	if (!first)
		return sf_fail(err, "no memory for the job records");

	struct advising *second = first + 1;

	first->percent = second->percent = percent;
	first->advice = second->advice = advice;

	int status = advise(first, history, err);

	free(first->needs.list.at);
	second->heavy_count = status < 0 ? 0 : sf_users_choose_heavy(&first->users, percent, SF_MOST_USER_LINES);
	for (size_t i = 0; i < second->heavy_count; i++)
		second->heavy_uids[i] = first->users.at[i].uid;
	if (second->heavy_count) {
		memset(advice, 0, sizeof(*advice));
		status = advise(second, history, err);
	}
	free(second->needs.list.at);
	free(first->users.at);
	free(second->users.at);
	return status;
}
