#include "lib/evidence/groups.h"

#define BRIEF_FRAMES 3

int64_t sf_group_list_cut(struct sf_group_list *list, size_t kept)
{
	int64_t threads = 0;

	for (; list->n > kept; list->n--) {
		threads += list->at[list->n - 1].count;
		free(list->at[list->n - 1].frames);
		free(list->at[list->n - 1].wait);
	}
	return threads;
}

void sf_groups_free(struct sf_groups *groups)
{
	sf_group_list_cut(&groups->list, 0);
	free(groups->list.at);
	memset(groups, 0, sizeof(*groups));
}

static bool same(const struct sf_group *a, const struct sf_group *b)
{
	return a->hash == b->hash && a->role == b->role && a->state == b->state && a->dying == b->dying &&
	       strcmp(a->frames, b->frames) == 0 && (a->frames[0] || strcmp(a->wchan, b->wchan) == 0);
}

/* When the table is full, a stack that explains more takes the place of the one that explains least. */
static struct sf_group *make_room(struct sf_groups *groups, const struct sf_group *group)
{
	struct sf_group *least = groups->list.at;

	SF_EACH(other, groups->list)
		if (other->diagnosis.weight < least->diagnosis.weight)
			least = other;
	if (!least || least->diagnosis.weight >= group->diagnosis.weight)
		return NULL;
	groups->ungrouped += least->count;
	free(least->frames);
	free(least->wait);
	return least;
}

bool sf_is_simply_at_work(char state, bool dying)
{
	return state == 'R' && !dying;
}

void sf_groups_add(struct sf_groups *groups, const struct sf_group *like, const struct sf_stack *stack)
{
	SF_FREE struct sf_buf frames = { 0 };
	struct sf_group group = *like, *slot = NULL;

	groups->threads += like->count;
	sf_stack_list(stack, &frames);
	if (frames.failed) {
		groups->ungrouped += like->count;
		return;
	}
	group.frames = frames.data;
	group.hash = sf_hash(frames.data, frames.length) ^ sf_hash((const char *)&like->wait, sizeof(like->wait));

	size_t bucket = group.hash % SF_LEN(groups->buckets);

	for (; groups->buckets[bucket]; bucket = (bucket + 1) % SF_LEN(groups->buckets)) {
		struct sf_group *known = &groups->list.at[groups->buckets[bucket] - 1];

		if (same(known, &group)) {
			known->count += like->count;
			return;
		}
	}
	sf_diagnose(stack, like->wchan, &group.diagnosis);
	sf_wait_correct(like->wait, &group.diagnosis);
	/* A thread that is simply at work passes through every subsystem. */
	if (sf_is_simply_at_work(like->state, like->dying))
		group.diagnosis = (struct sf_diagnosis){ .cause = &sf_cause_other };
	if (groups->list.n < SF_MOST_GROUPS && (slot = SF_PUSH(groups->list)))
		groups->buckets[bucket] = (uint16_t)groups->list.n;
	else if (group.diagnosis.weight > 0)
		slot = make_room(groups, &group);
	if (!slot) {
		groups->ungrouped += like->count;
		return;
	}
	*slot = group;
	slot->wait = sf_wait_copy(like->wait);
	frames.data = NULL;
}

bool sf_group_is_held(const struct sf_group *group)
{
	return group->state == 'D' || group->dying || group->diagnosis.weight > 0;
}

/* The job's own threads come before others', and among them the held before the rest. */
static int tier(const struct sf_group *group)
{
	if (group->role > SF_ROLE_DAEMON)
		return (int)group->role + 1;
	return sf_group_is_held(group) ? 0 : (int)group->role + 1;
}

static bool waits_for_holder(const struct sf_group *group)
{
	return group->wait && group->wait->n;
}

static int stack_order(const void *a, const void *b)
{
	const struct sf_group *x = a, *y = b;

	if (x->role != y->role)
		return SF_ORDER(x->role, y->role);
	if (x->state != y->state)
		return SF_ORDER(x->state, y->state);
	return strcmp(x->frames, y->frames) ? strcmp(x->frames, y->frames) :
	       x->frames[0]                 ? 0 :
					      strcmp(x->wchan, y->wchan);
}

bool sf_groups_share_stack(const struct sf_group *one, const struct sf_group *other)
{
	return stack_order(one, other) == 0;
}

static int rank_order(const void *a, const void *b)
{
	const struct sf_group *x = a, *y = b;

	if (tier(x) != tier(y))
		return SF_ORDER(tier(x), tier(y));
	if (x->diagnosis.weight != y->diagnosis.weight)
		return SF_ORDER(y->diagnosis.weight, x->diagnosis.weight);
	if (x->spins != y->spins)
		return x->spins ? -1 : 1;
	if (waits_for_holder(x) != waits_for_holder(y))
		return waits_for_holder(x) ? 1 : -1;
	if ((x->state == 'D') != (y->state == 'D'))
		return x->state == 'D' ? -1 : 1;
	if (x->alike != y->alike)
		return SF_ORDER(y->alike, x->alike);
	if (stack_order(x, y))
		return stack_order(x, y);
	return x->count != y->count ? SF_ORDER(y->count, x->count) : SF_ORDER(x->example, y->example);
}

/*
 * A module that no rule knows, and that has a blocked thread of its own or is called by a local filesystem, is most
 * often a layer below the local filesystems, which then only wait for it.
 */
static void demote_victims(struct sf_group_list *list)
{
	bool unknown_module = false;

	SF_EACH(group, *list)
		unknown_module |= group->diagnosis.module[0] && group->role == SF_ROLE_SUBJECT && group->state != 'S' &&
				  (strstr(group->frames, "\nkthread\n") ||
				   (group->diagnosis.outer && group->diagnosis.outer->on_block_device));
	SF_EACH(group, *list)
		if (unknown_module && group->diagnosis.cause->on_block_device && group->diagnosis.cause->filesystems &&
		    group->diagnosis.activity != SF_ACTIVITY_FREEZE)
			group->diagnosis.weight = SF_MIN(group->diagnosis.weight, SF_WEIGHT_HINT);
}

void sf_groups_rank(struct sf_groups *groups)
{
	struct sf_group_list *list = &groups->list;

	SF_SORT(*list, stack_order);
	for (size_t first = 0, end = 0; first < list->n; first = end) {
		int64_t alike = 0;

		for (; end < list->n && sf_groups_share_stack(&list->at[first], &list->at[end]); end++)
			alike += list->at[end].count;
		for (size_t i = first; i < end; i++)
			list->at[i].alike = alike;
	}
	demote_victims(list);
	SF_SORT(*list, rank_order);
}

void sf_groups_of_sample(struct sf_groups *groups, const struct sf_sample *sample)
{
	SF_FREE struct sf_thread_order order = { 0 };
	struct sf_stack stack;

	sf_sample_order_alike(sample, &order);
	for (size_t i = 0; order.at && i < order.n;) {
		const struct sf_thread *first = order.at[i];
		struct sf_group like = { .role = first->role,
					 .state = first->task.state,
					 .example = first->task.tid,
					 .wait = (struct sf_wait *)first->wait };

		memcpy(like.name, first->task.name, sizeof(like.name));
		memcpy(like.wchan, first->task.wchan, sizeof(like.wchan));
		for (; i < order.n && sf_threads_wait_alike(first, order.at[i]); i++) {
			like.count++;
			like.dying = like.dying || (order.at[i]->task.dying && like.role != SF_ROLE_ELSEWHERE);
		}
		sf_stack_parse(first->stack, &stack);
		sf_groups_add(groups, &like, &stack);
	}
	sf_groups_rank(groups);
}

struct sf_line sf_frames_brief(const char *frames, const char *deciding)
{
	SF_FREE struct sf_buf text = { 0 };
	struct sf_line line;
	bool named = !*deciding;
	size_t shown = 0;

	for (const char *frame = frames; *frame; frame = strchr(frame, '\n') + 1) {
		char symbol[SF_NAME];

		SF_SET(symbol, "%.*s", (int)strcspn(frame, " \n"), frame);
		named = named || strcmp(deciding, symbol) == 0;
		if (shown < BRIEF_FRAMES && !sf_is_scheduler_frame(symbol) && (named || !shown))
			sf_buf_printf(&text, "%s%s", shown++ ? " < " : "", symbol);
	}
	SF_SET(line.text, "%s", sf_buf_text(&text));
	return line;
}

struct sf_name sf_group_wait(const struct sf_group *group)
{
	struct sf_name wait;

	for (const char *frame = group->frames; !group->wchan[0] && *frame; frame = strchr(frame, '\n') + 1) {
		SF_SET(wait.text, "%.*s", (int)strcspn(frame, " \n"), frame);
		if (!sf_is_scheduler_frame(wait.text))
			return wait;
	}
	SF_SET(wait.text, "%s", group->wchan);
	return wait;
}
