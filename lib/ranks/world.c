#include "lib/ranks/world.h"

#define SEVERAL_NODES (-2)

static int world_order(const struct sf_world *x, const struct sf_world *y)
{
	return x->launcher != y->launcher ? SF_ORDER(y->launcher, x->launcher) : SF_ORDER(x->key, y->key);
}

/* A rank without a number comes last, and one that has ended after a live one of the same number. */
static int rank_order(const void *a, const void *b)
{
	const struct sf_rank *x = a, *y = b;

	if (world_order(&x->world, &y->world))
		return world_order(&x->world, &y->world);
	if (x->number != y->number)
		return SF_ORDER((uint64_t)x->number, (uint64_t)y->number);
	if ((x->state == SF_RANK_ENDED) != (y->state == SF_RANK_ENDED))
		return x->state == SF_RANK_ENDED ? 1 : -1;
	return x->node != y->node ? SF_ORDER(x->node, y->node) : SF_ORDER(x->pid, y->pid);
}

static int number_order(const void *a, const void *b)
{
	return SF_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

void sf_worlds_sort(struct sf_ranks *ranks)
{
	SF_FREE struct SF_VEC(int64_t) steps = { 0 };
	size_t kept = 0;

	SF_EACH(rank, ranks->list)
		if (rank->world.launcher > SF_LAUNCHER_SLURM && (!steps.n || SF_LAST(steps) != rank->step) &&
		    SF_GROW(steps))
			SF_LAST(steps) = rank->step;
	SF_SORT(steps, number_order);
	SF_EACH(rank, ranks->list) {
		bool is_daemon = rank->world.launcher == SF_LAUNCHER_SLURM && SF_FIND(steps, &rank->step, number_order);

		if (is_daemon && rank->state != SF_RANK_STOPPED && rank->state != SF_RANK_BLOCKED)
			continue;
		ranks->list.at[kept] = *rank;
		if (is_daemon) {
			ranks->list.at[kept].world = (struct sf_world){ SF_LAUNCHER_NONE, .key = rank->step };
			ranks->list.at[kept].number = SF_NO_NUMBER;
		}
		kept++;
	}
	ranks->list.n = kept;
	SF_SORT(ranks->list, rank_order);
}

size_t sf_world_length(const struct sf_rank *ranks, size_t count)
{
	size_t length = 1;

	while (length < count && !world_order(&ranks->world, &ranks[length].world))
		length++;
	return length;
}

struct numbers SF_VEC(int64_t);

/* In a heterogeneous step, slurmstepd tells the plugin a number that belongs to another component's rank. */
static void forget_wrong_numbers(struct sf_ranks *world)
{
	for (size_t i = world->list.n; i-- > 1;)
		if (world->list.at[i].state == SF_RANK_ENDED &&
		    world->list.at[i].number == world->list.at[i - 1].number)
			world->list.at[i].number = SF_NO_NUMBER;
}

/* Lists at most as many as one node can have, and one more. */
static void list_missing(const struct sf_ranks *world, struct numbers *missing)
{
	int64_t size = 0, next = 0;

	SF_EACH(rank, world->list)
		size = SF_MAX(size, rank->world.size);
	for (size_t i = 0; i <= world->list.n; i++) {
		int64_t number = i < world->list.n ? world->list.at[i].number : size;

		for (; next < SF_MIN(number, size) && missing->n <= SF_MOST_RANKS_OF_NODE && SF_GROW(*missing); next++)
			SF_LAST(*missing) = next;
		next = SF_MAX(next, number + 1);
	}
}

static int64_t only_node(int64_t so_far, int64_t node)
{
	return so_far == SF_NO_NUMBER || so_far == node ? node : SEVERAL_NODES;
}

static int64_t node_without_ranks(const struct sf_ranks *world)
{
	SF_FREE bool *has_ranks = calloc(world->nodes.n + 1, sizeof(bool));
	int64_t node = SF_NO_NUMBER;

	SF_EACH(rank, world->list)
		if (has_ranks && rank->node >= 0)
			has_ranks[rank->node] = true;
	for (size_t i = 0; has_ranks && i < world->nodes.n; i++)
		node = has_ranks[i] ? node : only_node(node, (int64_t)i);
	return SF_MAX(node, SF_NO_NUMBER);
}

void sf_world_fill_gaps(struct sf_ranks *world)
{
	SF_FREE struct numbers missing = { 0 };
	struct sf_rank like = { .number = SF_NO_NUMBER, .state = SF_RANK_SILENT };
	int64_t holder = SF_NO_NUMBER;
	size_t unnumbered = 0, given = 0;
	bool any_failed = false, any_silent = false;

	like.world = world->list.n ? world->list.at->world : like.world;
	like.step = world->list.n ? world->list.at->step : 0;
	forget_wrong_numbers(world);
	list_missing(world, &missing);
	for (like.node = 0; like.node < (int64_t)world->nodes.n; like.node++) {
		any_failed |= world->nodes.at[like.node].reply == SF_REPLY_FAILED;
		any_silent |= world->nodes.at[like.node].reply == SF_REPLY_NONE;
		if (world->nodes.at[like.node].reply == SF_REPLY_NONE)
			sf_ranks_add(world, &like);
	}
	SF_EACH(rank, world->list) {
		holder = rank->number == SF_NO_NUMBER ? only_node(holder, rank->node) : holder;
		unnumbered += rank->number == SF_NO_NUMBER;
	}
	if (any_failed || holder == SEVERAL_NODES || (!any_silent && unnumbered > 1 && unnumbered != missing.n))
		missing.n = 0;
	/* Which of a node's live processes has which number is not known. */
	SF_EACH(rank, world->list)
		if (rank->number == SF_NO_NUMBER && given < missing.n && (missing.n == 1 || !rank->pid))
			rank->number = missing.at[given++];
	like.state = any_silent ? SF_RANK_SILENT : SF_RANK_ENDED;
	like.node = unnumbered ? holder : node_without_ranks(world);
	for (; given < missing.n && (any_silent || !unnumbered); given++) {
		like.number = missing.at[given];
		sf_ranks_add(world, &like);
	}
	SF_SORT(world->list, rank_order);
}
