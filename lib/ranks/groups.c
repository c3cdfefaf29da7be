#include "lib/ranks/groups.h"

void sf_rank_groups_free(struct sf_rank_groups *groups)
{
	free(groups->list.at);
	free(groups->members);
}

/* What a library does inside one call differs from rank to rank, and from moment to moment. */
static uint64_t key_of(const struct sf_rank *rank, bool suspect)
{
	const char *own = sf_frames_after(rank->frames, rank->call);
	const uint64_t parts[] = { sf_hash(own, strlen(own)), rank->state, suspect };

	return sf_hash((const char *)parts, sizeof(parts));
}

static int member_order(const void *a, const void *b)
{
	const struct sf_grouped_rank *x = a, *y = b;

	return x->key != y->key ? SF_ORDER(x->key, y->key) : SF_ORDER(x->rank, y->rank);
}

static int group_order(const void *a, const void *b)
{
	const struct sf_rank_group *x = a, *y = b;

	if (x->suspect != y->suspect)
		return SF_ORDER(x->suspect, y->suspect);
	return x->count != y->count ? SF_ORDER(x->count, y->count) : SF_ORDER(x->members->rank, y->members->rank);
}

void sf_rank_groups_of(const struct sf_comparison *comparison, struct sf_rank_groups *groups)
{
	struct sf_grouped_rank *members = groups->members = calloc(comparison->count + 1, sizeof(*members));

	if (!members)
		return;
	for (size_t i = 0; i < comparison->count; i++)
		members[i] = (struct sf_grouped_rank){ 0, SIZE_MAX, &comparison->ranks[i] };
	for (size_t i = 0; i < comparison->suspects.n; i++)
		members[comparison->suspects.at[i].rank - comparison->ranks].suspect = i;
	for (size_t i = 0; i < comparison->count; i++)
		members[i].key = key_of(members[i].rank, members[i].suspect != SIZE_MAX);
	qsort(members, comparison->count, sizeof(*members), member_order);
	for (const struct sf_grouped_rank *member = members; member < members + comparison->count; member++) {
		const char *frames = member->rank->frames;

		if (member == members || member->key != member[-1].key) {
			if (!SF_GROW(groups->list))
				break;
			SF_LAST(groups->list) = (struct sf_rank_group){ member, 0, SIZE_MAX, frames,
									sf_frames_after(frames, member->rank->call) };
		}

		struct sf_rank_group *group = &SF_LAST(groups->list);

		group->count++;
		group->suspect = SF_MIN(group->suspect, member->suspect);
		group->frames = sf_frames_in_common(group->frames, frames);
	}
	SF_SORT(groups->list, group_order);
}

void sf_rank_group_numbers(const struct sf_rank_group *group, struct sf_buf *text)
{
	const size_t start = text->length;

	for (size_t first = 0, last; first < group->count; first = last + 1) {
		const struct sf_rank *rank = group->members[first].rank;
		const char *comma = text->length > start ? "," : "";

		for (last = first; rank->number != SF_NO_NUMBER && last + 1 < group->count &&
				   group->members[last + 1].rank->number == group->members[last].rank->number + 1;)
			last++;
		if (rank->number != SF_NO_NUMBER)
			sf_buf_printf(text, "%s%lld", comma, (long long)rank->number);
		else if (rank->pid)
			sf_buf_printf(text, "%spid %lld", comma, (long long)rank->pid);
		if (last > first)
			sf_buf_printf(text, "-%lld", (long long)group->members[last].rank->number);
	}
}
