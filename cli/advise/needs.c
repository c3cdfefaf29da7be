#include "cli/advise/needs.h"

#include "lib/kernel/host.h"

#define MOST_NEEDS (1 << 19)
#define MOST_PER_CPU 4096
#define PEAK_BITS 23

/* Keeps the highest bits. In the end the sizes are rounded too, and down, which also errs towards a higher cap. */
static void round_need(struct sf_need *need, unsigned dropped_bits)
{
	unsigned kept = PEAK_BITS - SF_MIN(dropped_bits, PEAK_BITS - 1);
	unsigned peak_bits = 32 - (unsigned)__builtin_clz(need->peak | 1),
		 cpu_bits = 32 - (unsigned)__builtin_clz(need->cpus | 1);

	if (need->peak != UINT32_MAX && peak_bits > kept)
		need->peak = SF_MIN(((need->peak - 1) | ((1U << (peak_bits - kept)) - 1)) + 1, SF_PIDS_LIMIT);
	if (cpu_bits > kept + 1)
		need->cpus &= ~((1U << (cpu_bits - kept - 1)) - 1);
}

static int need_order(const void *a, const void *b)
{
	const struct sf_need *x = a, *y = b;

	if (x->partition != y->partition)
		return SF_ORDER(x->partition, y->partition);
	return x->cpus != y->cpus ? SF_ORDER(x->cpus, y->cpus) : SF_ORDER(x->peak, y->peak);
}

void sf_needs_finish(struct sf_needs *needs)
{
	size_t kept = 0;

	SF_EACH(need, needs->list)
		round_need(need, needs->dropped_bits);
	SF_SORT(needs->list, need_order);
	SF_EACH(need, needs->list) {
		if (kept && need_order(&needs->list.at[kept - 1], need) == 0)
			needs->list.at[kept - 1].jobs += need->jobs;
		else
			needs->list.at[kept++] = *need;
	}
	needs->list.n = kept;
}

bool sf_needs_add(struct sf_needs *needs, const struct sf_past_job *job, uint16_t partition, bool capped)
{
	if (needs->list.n && needs->list.n % MOST_NEEDS == 0)
		for (sf_needs_finish(needs); needs->list.n > MOST_NEEDS / 2 && needs->dropped_bits < PEAK_BITS;
		     sf_needs_finish(needs))
			needs->dropped_bits = SF_MAX(needs->dropped_bits + 1, PEAK_BITS / 2);
	if (!SF_GROW(needs->list))
		return false;
	SF_LAST(needs->list) = (struct sf_need){ job->cpus, capped ? UINT32_MAX : job->peak, 1, partition };
	return true;
}

static int64_t count_jobs(struct sf_need_span span)
{
	int64_t jobs = 0;

	SF_EACH(need, span)
		jobs += need->jobs;
	return jobs;
}

int64_t sf_needs_refused(struct sf_need_span span, struct sf_pair pair)
{
	int64_t jobs = 0;

	SF_EACH(need, span)
		jobs += need->peak == UINT32_MAX || need->peak > pair.base + pair.per_cpu * need->cpus ? need->jobs : 0;
	return jobs;
}

double sf_needs_mean_cpus(struct sf_need_span span)
{
	double cpus = 0;

	SF_EACH(need, span)
		cpus += (double)need->cpus * need->jobs;
	return span.n ? cpus / (double)count_jobs(span) : 0;
}

struct search {
	struct sf_need_span span;
	int64_t allowed;
	double cpus, lowest;
	struct sf_pair best;
};

static void try_per_cpu(struct search *search, int64_t per_cpu)
{
	struct sf_pair pair = { SF_LEAST_BASE, per_cpu };

	for (int64_t high = SF_PIDS_LIMIT; pair.base < high;) {
		struct sf_pair middle = { (pair.base + high) / 2, per_cpu };

		if (sf_needs_refused(search->span, middle) <= search->allowed)
			high = middle.base;
		else
			pair.base = middle.base + 1;
	}

	double average = (double)pair.base + (double)per_cpu * search->cpus;

	if (!search->best.base || average < search->lowest) {
		search->lowest = average;
		search->best = pair;
	}
}

/* Tries 0 and the powers of two for PidsPerCPU, and then closes in around the best. */
struct sf_pair sf_needs_lowest(struct sf_need_span span, int64_t allowed)
{
	struct search search = { span, allowed, .cpus = sf_needs_mean_cpus(span) };

	for (int64_t per_cpu = 0; per_cpu <= MOST_PER_CPU; per_cpu = SF_MAX(2 * per_cpu, 1))
		try_per_cpu(&search, per_cpu);
	for (int64_t stride = search.best.per_cpu / 2; stride; stride /= 2) {
		int64_t middle = search.best.per_cpu;

		try_per_cpu(&search, middle - stride);
		try_per_cpu(&search, middle + stride);
	}
	return search.best;
}
