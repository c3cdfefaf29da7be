#include "cli/why/why.h"

#include "lib/base/command.h"
#include "lib/kernel/cgroup.h"

#define MOST_ROWS 20
#define WIDEST_LIST 30

static int index_order(const void *a, const void *b)
{
	return SF_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static void list_nodes(const struct sf_why_view *view, const struct sf_rank_group *group, struct sf_buf *list)
{
	SF_FREE struct SF_VEC(int64_t) indexes = { 0 };
	SF_FREE struct sf_names names = { 0 };

	for (size_t i = 0; i < group->count; i++)
		if (group->members[i].rank->node >= 0 && SF_GROW(indexes))
			SF_LAST(indexes) = group->members[i].rank->node;
	SF_SORT(indexes, index_order);
	SF_EACH(index, indexes)
		if ((index == indexes.at || *index != index[-1]) && SF_GROW(names))
			SF_SET(SF_LAST(names).text, "%s", view->ranks->nodes.at[*index].name);
	if (names.n)
		sf_hostlist_compress(&names, list);
}

static void add_frame(const char *frame, struct sf_buf *text)
{
	sf_buf_printf(text, "%s%.*s", text->length ? " < " : "", (int)strcspn(frame, "\n"), frame);
}

static bool has_name(const char *frame)
{
	return !memmem(frame, strcspn(frame, "\n"), "+0x", 3);
}

/* The library's innermost frame, the call, and who made it. A frame without a name is shown only if none has one. */
static void abridge(const struct sf_rank_group *group, struct sf_buf *text)
{
	const char *call = SF_MAX(group->call, group->frames), *at = group->frames;
	int shown = 0;

	while (at < call && !has_name(at))
		at = sf_frames_after(at, 1);
	if (at < call && ++shown)
		add_frame(at, text);
	for (at = call; *at && shown < 3; at = sf_frames_after(at, 1))
		if (has_name(at) && ++shown)
			add_frame(at, text);
	if (!shown && *group->frames)
		add_frame(group->frames, text);
}

struct row {
	struct sf_buf ranks, nodes, where;
};

static void cut(struct sf_buf *list)
{
	if (list->length <= WIDEST_LIST)
		return;
	list->length = WIDEST_LIST - 3;
	sf_buf_printf(list, "...");
}

static void print_table(const struct sf_why_view *view, bool stacks)
{
	const size_t count = stacks ? view->groups.list.n : SF_MIN(view->groups.list.n, MOST_ROWS);
	SF_FREE struct row *rows = calloc(count + 1, sizeof(*rows));
	int ranks_width = 10, nodes_width = 5;

	for (size_t i = 0; rows && i < count; i++) {
		sf_rank_group_numbers(&view->groups.list.at[i], &rows[i].ranks);
		list_nodes(view, &view->groups.list.at[i], &rows[i].nodes);
		abridge(&view->groups.list.at[i], &rows[i].where);
		if (!stacks) {
			cut(&rows[i].ranks);
			cut(&rows[i].nodes);
		}
		ranks_width = SF_MAX(ranks_width, (int)SF_MIN(rows[i].ranks.length, WIDEST_LIST));
		nodes_width = SF_MAX(nodes_width, (int)SF_MIN(rows[i].nodes.length, WIDEST_LIST));
	}
	sf_print_line("%-*s  %-*s  %-9s  WHERE", ranks_width,
		      view->comparison.ranks->world.launcher ? "RANKS" : "PROCESSES", nodes_width, "NODES", "STATE");
	for (size_t i = 0; rows && i < count; i++) {
		const struct sf_rank_group *group = &view->groups.list.at[i];

		sf_print_line("%-*s  %-*s  %-9s  %s", ranks_width, rows[i].ranks.length ? rows[i].ranks.data : "?",
			      nodes_width, rows[i].nodes.length ? rows[i].nodes.data : "?",
			      sf_rank_state_names[group->members->rank->state], sf_buf_text(&rows[i].where));
		for (const char *at = group->frames; stacks && *at; at = sf_frames_after(at, 1))
			sf_print_line("    %.*s", (int)strcspn(at, "\n"), at);
		free(rows[i].ranks.data);
		free(rows[i].nodes.data);
		free(rows[i].where.data);
	}
	if (count < view->groups.list.n)
		sf_print_line("--stacks shows %s.",
			      sf_counted((int64_t)(view->groups.list.n - count), "more group").text);
}

static void print_labelled(const char *label, const struct sf_line *line)
{
	if (line->text[0])
		sf_print_line("%-10s %s", label, line->text);
}

void sf_why_print(const struct sf_why_view *view, bool stacks)
{
	print_labelled("VERDICT", &view->verdict);
	print_labelled("FILE", &view->file);
	print_labelled("SERVER", &view->server);
	SF_EACH(note, view->notes)
		print_labelled("NOTE", note);
	print_labelled("NEXT", &view->next);
	if (view->groups.list.n)
		print_table(view, stacks);
}

static void add_suspect(const struct sf_why_view *view, const struct sf_suspect *suspect, json_object *object)
{
	static const struct sf_rank_remark none;
	const struct sf_rank *rank = suspect->rank;
	const struct sf_rank_remark *remark = rank->remark ? rank->remark : &none;

	sf_json_add_text(object, "node", "%s", sf_why_node_of(view, rank));
	sf_json_add_known(object, "rank", rank->number);
	sf_json_add_known(object, "pid", rank->pid ? rank->pid : -1);
	sf_json_add_text(object, "state", "%s", sf_suspicion_name(suspect->suspicion));
	sf_json_add_text(object, "text", "%s", remark->text);
	sf_json_add_text(object, "cause", "%s", remark->cause);
	sf_json_add_text(object, "file", "%s", remark->file);
	sf_json_add_text(object, "server", "%s", remark->server);
}

static void add_group(const struct sf_why_view *view, const struct sf_rank_group *group, json_object *object)
{
	SF_FREE struct sf_buf ranks = { 0 };
	SF_FREE struct sf_buf nodes = { 0 };

	sf_rank_group_numbers(group, &ranks);
	list_nodes(view, group, &nodes);
	sf_json_add_text(object, "ranks", "%s", sf_buf_text(&ranks));
	sf_json_add_int(object, "count", (int64_t)group->count);
	sf_json_add_text(object, "nodes", "%s", sf_buf_text(&nodes));
	sf_json_add_text(object, "state", "%s", sf_rank_state_names[group->members->rank->state]);

	json_object *frames = sf_json_add_array(object, "frames");

	for (const char *at = group->frames; *at; at = sf_frames_after(at, 1))
		sf_json_add_text(frames, NULL, "%.*s", (int)strcspn(at, "\n"), at);
}

void sf_why_print_json(const struct sf_why_view *view)
{
	static const char *const outcomes[] = { [SF_OUTCOME_NO_RANKS] = "no_ranks",
						[SF_OUTCOME_ALL_WAIT] = "all_wait",
						[SF_OUTCOME_BUSY] = "computing",
						[SF_OUTCOME_PROGRESS] = "progress",
						[SF_OUTCOME_HELD_UP] = "held_up" };
	SF_JSON document = sf_json_document();

	sf_json_add_text(document, "job", "%s", view->job);
	sf_json_add_text(document, "job_state", "%s", view->state);
	sf_json_add_text(document, "step", "%s",
			 view->comparison.count ? sf_step_name((uint32_t)view->comparison.ranks->step).text : "");
	sf_json_add_text(document, "outcome", "%s", outcomes[view->comparison.outcome]);
	sf_json_add_text(document, "verdict", "%s", view->verdict.text);
	sf_json_add_text(document, "next", "%s", view->next.text);

	json_object *suspects = sf_json_add_array(document, "suspects"),
		    *groups = sf_json_add_array(document, "groups"), *notes = sf_json_add_array(document, "notes");

	SF_EACH(suspect, view->comparison.suspects)
		add_suspect(view, suspect, sf_json_add_object(suspects, NULL));
	SF_EACH(group, view->groups.list)
		add_group(view, group, sf_json_add_object(groups, NULL));
	SF_EACH(note, view->notes)
		sf_json_add_text(notes, NULL, "%s", note->text);
	puts(sf_json_pretty(document));
}
