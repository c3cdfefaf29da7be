#include "lib/ranks/compare.h"

#include "lib/ranks/world.h"

void sf_comparison_free(struct sf_comparison *comparison)
{
	free(comparison->ranks);
	free(comparison->suspects.at);
	*comparison = (struct sf_comparison){ 0 };
}

#define EACH_RANK(rank, comparison) \
	for (const struct sf_rank *rank = (comparison)->ranks; rank < (comparison)->ranks + (comparison)->count; rank++)

struct tally {
	size_t in_state[SF_RANK_SILENT + 1];
	size_t proven, outsiders; /* an outsider is alive and well, and waits for no other rank */
};

static bool is_outsider(const struct sf_rank *rank)
{
	return !rank->peer_wait && (rank->state == SF_RANK_COMPUTING || rank->state == SF_RANK_RUNNING ||
				    rank->state == SF_RANK_WAITING || rank->state == SF_RANK_SLEEPING);
}

static void suspect(struct sf_comparison *comparison, enum sf_suspicion suspicion, const struct sf_rank *rank)
{
	if (SF_GROW(comparison->suspects))
		SF_LAST(comparison->suspects) = (struct sf_suspect){ suspicion, rank };
}

static void suspect_state(struct sf_comparison *comparison, enum sf_suspicion suspicion, enum sf_rank_state state)
{
	EACH_RANK(rank, comparison)
		if (rank->state == state)
			suspect(comparison, suspicion, rank);
}

/* Tasks that have nothing to do with each other end when they are done, so an end alone is no fault. */
static void suspect_ended(struct sf_comparison *comparison, const struct tally *tally)
{
	const bool only_waiting = comparison->waiting && !tally->outsiders;

	EACH_RANK(rank, comparison)
		if (rank->state == SF_RANK_ENDED && rank->failed && (comparison->waiting || !comparison->busy))
			suspect(comparison, SF_SUSPECT_ENDED, rank);
	EACH_RANK(rank, comparison)
		if (rank->state == SF_RANK_ENDED && !rank->failed && only_waiting)
			suspect(comparison, SF_SUSPECT_ENDED, rank);
}

/* If most ranks compute, then those that wait are a master, or are just early. */
static void suspect_outsiders(struct sf_comparison *comparison, const struct tally *tally)
{
	const bool all_asleep = !comparison->busy && !tally->in_state[SF_RANK_SLEEPING];

	if (tally->outsiders >= tally->proven + all_asleep)
		return;
	/* One that never wakes is likelier than one that may only be slow. */
	for (int asleep = 1; asleep >= 0; asleep--)
		EACH_RANK(rank, comparison)
			if (is_outsider(rank) && (rank->state == SF_RANK_WAITING) == asleep)
				suspect(comparison, SF_SUSPECT_DIFFERS, rank);
}

static int place_order(const void *a, const void *b)
{
	return SF_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* Ranks stand out if no other place has as few, and they are at most a third of all. */
static void suspect_rarest_place(struct sf_comparison *comparison)
{
	SF_FREE struct SF_VEC(int64_t) places = { 0 };
	size_t fewest = SIZE_MAX, ties = 0;
	int64_t rarest = 0;

	EACH_RANK(rank, comparison)
		if (rank->peer_wait && SF_GROW(places))
			SF_LAST(places) = rank->place;
	SF_SORT(places, place_order);
	for (size_t first = 0, end = 1; first < places.n; end++) {
		if (end < places.n && places.at[end] == places.at[first])
			continue;
		ties = end - first < fewest ? 0 : ties + (end - first == fewest);
		rarest = end - first < fewest ? places.at[first] : rarest;
		fewest = SF_MIN(fewest, end - first);
		first = end;
	}
	/* Place 0 is that of ranks without a stack. */
	if (ties || !places.n || 3 * fewest > places.n || !places.at[0])
		return;
	EACH_RANK(rank, comparison)
		if (rank->peer_wait && rank->place == rarest)
			suspect(comparison, SF_SUSPECT_DIFFERS, rank);
}

static void judge(struct sf_comparison *comparison, bool complete)
{
	const bool are_ranks = comparison->count && comparison->ranks->world.launcher;
	struct tally tally = { 0 };

	EACH_RANK(rank, comparison) {
		tally.in_state[rank->state]++;
		tally.proven += rank->peer_wait == SF_PEER_WAIT_PROVEN;
		tally.outsiders += is_outsider(rank);
		comparison->waiting += rank->peer_wait != SF_PEER_WAIT_NONE;
		comparison->busy +=
			is_outsider(rank) && (rank->state == SF_RANK_COMPUTING || rank->state == SF_RANK_RUNNING);
	}
	if (tally.in_state[SF_RANK_WORKING]) {
		comparison->outcome = SF_OUTCOME_PROGRESS;
		suspect_state(comparison, SF_SUSPECT_SILENT, SF_RANK_SILENT);
		return;
	}
	suspect_state(comparison, SF_SUSPECT_BLOCKED, SF_RANK_BLOCKED);
	if (are_ranks || !comparison->busy)
		suspect_state(comparison, SF_SUSPECT_STOPPED, SF_RANK_STOPPED);
	suspect_state(comparison, SF_SUSPECT_SILENT, SF_RANK_SILENT);
	if (are_ranks)
		suspect_ended(comparison, &tally);
	if (are_ranks && !comparison->suspects.n && tally.outsiders)
		suspect_outsiders(comparison, &tally);
	else if (are_ranks && !comparison->suspects.n && complete && tally.proven == comparison->waiting)
		suspect_rarest_place(comparison);
	comparison->outcome = comparison->suspects.n ? SF_OUTCOME_HELD_UP :
			      comparison->busy       ? SF_OUTCOME_BUSY :
			      comparison->count      ? SF_OUTCOME_ALL_WAIT :
						       SF_OUTCOME_NO_RANKS;
}

static bool is_only_silent(const struct sf_comparison *comparison)
{
	return comparison->suspects.n && comparison->suspects.at[0].suspicion == SF_SUSPECT_SILENT;
}

/*
 * What a job's script does beside its ranks, such as logging, says nothing about the ranks. It counts only if it is
 * stopped or blocked while they all wait.
 */
static int interest_of(const struct sf_comparison *comparison)
{
	const int outcome = (int)comparison->outcome;

	if (!comparison->count)
		return 0;
	if (comparison->ranks->world.launcher)
		return 10 * outcome;
	return outcome == SF_OUTCOME_HELD_UP && !is_only_silent(comparison) ? 10 * SF_OUTCOME_ALL_WAIT + 1 : outcome;
}

static bool has_step(const struct sf_rank *ranks, size_t count, int64_t step)
{
	for (size_t i = 0; i < count; i++)
		if (ranks[i].state != SF_RANK_ENDED && (step == SF_ANY_STEP || ranks[i].step == step))
			return true;
	return false;
}

static void consider(const struct sf_ranks *ranks, const struct sf_rank *first, size_t count, bool all_nodes,
		     struct sf_comparison *best)
{
	struct sf_ranks world = { .nodes = ranks->nodes };
	struct sf_comparison one = { 0 };
	bool complete = all_nodes;

	for (size_t i = 0; i < count; i++)
		sf_ranks_add(&world, &first[i]);
	if (all_nodes)
		sf_world_fill_gaps(&world);
	SF_EACH(node, ranks->nodes)
		complete &= node->reply == SF_REPLY_ANSWERED;
	one.ranks = world.list.at;
	one.count = world.list.n;
	judge(&one, complete);
	if (interest_of(&one) > interest_of(best) ||
	    (interest_of(&one) == interest_of(best) && one.count > best->count)) {
		sf_comparison_free(best);
		*best = one;
	} else {
		sf_comparison_free(&one);
	}
}

static void compare(struct sf_ranks *ranks, int64_t step, bool all_nodes, struct sf_comparison *comparison)
{
	size_t worlds = 0, numbered = 0;

	sf_worlds_sort(ranks);
	for (size_t first = 0, count; first < ranks->list.n && worlds < SF_MOST_WORLDS; first += count) {
		const struct sf_rank *at = ranks->list.at + first;

		count = sf_world_length(at, ranks->list.n - first);
		if (!has_step(at, count, step))
			continue;
		consider(ranks, at, count, all_nodes, comparison);
		worlds++;
		numbered += at->world.launcher != SF_LAUNCHER_NONE;
	}
	if (!worlds)
		consider(ranks, NULL, 0, all_nodes, comparison);
	comparison->other_worlds = numbered - (numbered && comparison->count && comparison->ranks->world.launcher);
}

void sf_ranks_compare(struct sf_ranks *ranks, int64_t step, struct sf_comparison *comparison)
{
	compare(ranks, step, true, comparison);
}

void sf_ranks_compare_on_node(struct sf_ranks *ranks, struct sf_comparison *comparison)
{
	compare(ranks, SF_ANY_STEP, false, comparison);
}
