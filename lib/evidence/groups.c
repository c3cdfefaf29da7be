#include "lib/evidence/groups.h"

int64_t sf_group_list_cut(struct sf_group_list *list, size_t kept)
{
	int64_t threads = 0;

	for (; list->n > kept; list->n--) {
		threads += list->at[list->n - 1].count;
		free(list->at[list->n - 1].frames);
	}
	return threads;
}

void sf_groups_free(struct sf_groups *groups)
{
	sf_group_list_cut(&groups->list, 0);
	free(groups->list.at);
	memset(groups, 0, sizeof(*groups));
}

static void list_frames(const struct sf_stack *stack, struct sf_buf *frames)
{
	sf_buf_add(frames, "", 0);
	for (const struct sf_frame *frame = stack->at; frame < stack->at + stack->n; frame++) {
		if (frame->doubtful)
			continue;
		sf_buf_add(frames, frame->symbol, strlen(frame->symbol));
		if (frame->module[0]) {
			sf_buf_add(frames, " [", 2);
			sf_buf_add(frames, frame->module, strlen(frame->module));
			sf_buf_add(frames, "]", 1);
		}
		sf_buf_add(frames, "\n", 1);
	}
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
	return least;
}

void sf_groups_add(struct sf_groups *groups, const struct sf_group *like, const struct sf_stack *stack)
{
	SF_FREE struct sf_buf frames = { 0 };
	struct sf_group group = *like, *slot = NULL;

	groups->threads += like->count;
	list_frames(stack, &frames);
	if (frames.failed) {
		groups->ungrouped += like->count;
		return;
	}
	group.frames = frames.data;
	group.hash = sf_hash(frames.data, frames.length);

	size_t bucket = group.hash % SF_LEN(groups->buckets);

	for (; groups->buckets[bucket]; bucket = (bucket + 1) % SF_LEN(groups->buckets)) {
		struct sf_group *known = &groups->list.at[groups->buckets[bucket] - 1];

		if (same(known, &group)) {
			known->count += like->count;
			return;
		}
	}
	sf_diagnose(stack, like->wchan, &group.diagnosis);
	/* A thread that is simply at work passes through every subsystem. */
	if (like->state == 'R' && !like->dying)
		group.diagnosis = (struct sf_diagnosis){ .cause = sf_causes };
	if (groups->list.n < SF_MOST_GROUPS && (slot = SF_PUSH(groups->list)))
		groups->buckets[bucket] = (uint16_t)groups->list.n;
	else if (group.diagnosis.weight > 0)
		slot = make_room(groups, &group);
	if (!slot) {
		groups->ungrouped += like->count;
		return;
	}
	*slot = group;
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

static int rank_order(const void *a, const void *b)
{
	const struct sf_group *x = a, *y = b;

	if (tier(x) != tier(y))
		return SF_ORDER(tier(x), tier(y));
	if (x->diagnosis.weight != y->diagnosis.weight)
		return SF_ORDER(y->diagnosis.weight, x->diagnosis.weight);
	if ((x->state == 'D') != (y->state == 'D'))
		return x->state == 'D' ? -1 : 1;
	return x->count != y->count ? SF_ORDER(y->count, x->count) : strcmp(x->frames, y->frames);
}

void sf_groups_rank(struct sf_groups *groups)
{
	SF_SORT(groups->list, rank_order);
}

static int alike_order(const void *a, const void *b)
{
	const struct sf_thread *x = *(const struct sf_thread *const *)a, *y = *(const struct sf_thread *const *)b;

	if (x->stack != y->stack)
		return SF_ORDER((uintptr_t)x->stack, (uintptr_t)y->stack);
	if (x->role != y->role)
		return SF_ORDER(x->role, y->role);
	return x->task.state != y->task.state ? SF_ORDER(x->task.state, y->task.state) : strcmp(x->wchan, y->wchan);
}

void sf_groups_of_sample(struct sf_groups *groups, const struct sf_sample *sample)
{
	SF_FREE struct SF_VEC(const struct sf_thread *) order = { 0 };
	struct sf_stack stack;

	SF_EACH(thread, sample->threads) {
		const struct sf_thread **slot = SF_PUSH(order);

		if (slot)
			*slot = thread;
	}
	/* The sample keeps equal stacks once, so each is parsed once. */
	SF_SORT(order, alike_order);
	for (size_t i = 0; order.at && i < order.n;) {
		const struct sf_thread *const *first = &order.at[i];
		struct sf_group like = { .role = (*first)->role,
					 .state = (*first)->task.state,
					 .example = (*first)->task.tid };

		memcpy(like.name, (*first)->task.name, sizeof(like.name));
		memcpy(like.wchan, (*first)->wchan, sizeof(like.wchan));
		for (; i < order.n && alike_order(first, &order.at[i]) == 0; i++) {
			like.count++;
			like.dying = like.dying || (order.at[i]->task.dying && like.role != SF_ROLE_ELSEWHERE);
		}
		sf_stack_parse((*first)->stack, &stack);
		sf_groups_add(groups, &like, &stack);
	}
	sf_groups_rank(groups);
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
