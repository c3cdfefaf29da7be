#include "lib/ranks/answer.h"

#include "lib/base/json.h"

#define DEEPEST 128
#define FRAME_BYTES 100
#define MOST_REMARKS 4

static const char *const launcher_names[] = { "none", "slurm", "hydra", "open_mpi", "torch", NULL };
static const char *const wait_names[] = { "none", "likely", "proven", NULL };

#define FIELD(key, kind, member) SF_JSON_FIELD(key, kind, struct sf_rank, member)
/* Ranks that have all of these, their frames and their remark in common are written as one set. */
static const struct sf_json_field set_fields[] = {
	SF_JSON_ENUM("by", launcher_names, struct sf_rank, world.launcher),
	FIELD("key", INT, world.key),
	FIELD("size", INT, world.size),
	FIELD("step", INT, step),
	SF_JSON_ENUM("state", sf_rank_state_names, struct sf_rank, state),
	SF_JSON_ENUM("wait", wait_names, struct sf_rank, peer_wait),
	FIELD("library", BOOL, in_library),
	FIELD("failed", BOOL, failed),
	FIELD("traced", BOOL, traced),
	FIELD("name", TEXT, name),
	FIELD("call", INT, call),
	FIELD("place", INT, place),
	{ 0 },
};

#define REMARK(member) SF_JSON_FIELD(#member, TEXT, struct sf_rank_remark, member)
static const struct sf_json_field remark_fields[] = { REMARK(text),   REMARK(cause), REMARK(file),
						      REMARK(server), REMARK(blame), { 0 } };

struct set {
	uint64_t hash;
	json_object *members;
};

/* What is missing reads as zero, false or empty. */
static void drop_defaults(json_object *object)
{
	json_object_object_foreach(object, key, value)
		if (!json_object_get_boolean(value) && !sf_json_length(value) &&
		    !json_object_is_type(value, json_type_object))
			json_object_object_del(object, key);
}

/* A stack that is too deep first loses the library's inner frames, and then its outer ones. */
static json_object *describe(const struct sf_rank *rank, int64_t depth, bool with_remark)
{
	json_object *set = json_object_new_object(), *frames = sf_json_add_array(set, "frames");
	struct sf_rank shown = *rank;
	const int64_t skipped = *sf_frames_after(rank->frames, depth) && rank->call > depth / 2 ? rank->call : 0;

	shown.call -= skipped;
	shown.place = rank->peer_wait ? rank->place : 0;
	sf_json_store(set, set_fields, &shown);
	for (const char *at = sf_frames_after(rank->frames, skipped); *at && depth--; at = sf_frames_after(at, 1))
		sf_json_add_text(frames, NULL, "%.*s", (int)strcspn(at, "\n"), at);
	if (rank->remark && with_remark)
		sf_json_store(sf_json_add_object(set, "remark"), remark_fields, rank->remark);
	if (set)
		drop_defaults(set);
	return set;
}

static void write_at_depth(const struct sf_ranks *ranks, int64_t depth, struct sf_buf *line)
{
	SF_JSON document = sf_json_document();
	json_object *list = sf_json_add_array(document, "sets");
	SF_FREE struct SF_VEC(struct set) sets = { 0 };
	size_t remarks = 0;

	SF_EACH(node, ranks->nodes) {
		sf_json_add_int(document, "oom_kills", node->oom_kills);
		sf_json_add_text(document, "note", "%s", node->note);
	}
	SF_EACH(rank, ranks->list) {
		SF_JSON described = describe(rank, depth, depth == DEEPEST || remarks < MOST_REMARKS);
		const char *text = sf_json_line(described);
		struct set wanted = { .hash = sf_hash(text, strlen(text)) };

		SF_EACH(set, sets)
			wanted = set->hash == wanted.hash ? *set : wanted;
		if (!wanted.members && SF_GROW(sets)) {
			wanted.members =
				sf_json_add_array(sf_json_add(list, NULL, json_object_get(described)), "ranks");
			SF_LAST(sets) = wanted;
			remarks += rank->remark != NULL;
		}
		sf_json_add_int(wanted.members, NULL, rank->number);
		sf_json_add_int(wanted.members, NULL, rank->pid);
	}
	line->length = 0;
	sf_buf_printf(line, "%s\n", sf_json_line(document));
}

void sf_answer_write(const struct sf_ranks *ranks, struct sf_buf *line)
{
	int64_t depth = DEEPEST;

	write_at_depth(ranks, depth, line);
	while (depth && line->length > SF_MAX(ranks->list.n, 64) * SF_ANSWER_BYTES_OF_RANK)
		write_at_depth(ranks, depth /= 2, line);
}

void sf_answer_write_failure(const char *reason, struct sf_buf *line)
{
	SF_JSON document = sf_json_document();

	sf_json_add_text(document, "failure", "%s", reason);
	sf_buf_printf(line, "%s\n", sf_json_line(document));
}

static void read_shared(json_object *set, struct sf_ranks *ranks, struct sf_rank *rank)
{
	SF_FREE struct sf_buf frames = { 0 };
	struct sf_rank_remark remark;
	char frame[FRAME_BYTES];

	sf_json_restore(set, set_fields, rank);
	SF_JSON_EACH(one, sf_json_get(set, "frames")) {
		size_t length = strnlen(sf_json_text(one, NULL), sizeof(frame) - 1);

		memcpy(frame, sf_json_text(one, NULL), length);
		frame[length] = '\0';
		sf_buf_add(&frames, sf_plain(frame), length);
		sf_buf_add(&frames, "\n", 1);
	}
	rank->frames = sf_ranks_keep_frames(ranks, &frames);
	if (!sf_json_get(set, "remark"))
		return;
	sf_json_restore(sf_json_get(set, "remark"), remark_fields, &remark);
	rank->remark = sf_ranks_keep(ranks, &remark, sizeof(remark));
}

void sf_answer_read(const char *line, size_t length, size_t node, struct sf_ranks *ranks)
{
	struct sf_rank_node *from = &ranks->nodes.at[node];
	const size_t most = ranks->list.n + SF_MOST_RANKS_OF_NODE + 64;
	SF_JSON document = length <= SF_MOST_ANSWER_BYTES ? sf_json_parse(line, length, "", NULL) : NULL;
	json_object *sets = sf_json_get(document, "sets");

	from->reply = sets ? SF_REPLY_ANSWERED : SF_REPLY_FAILED;
	from->oom_kills = sf_json_int(document, "oom_kills");
	SF_SET(from->note, "%s",
	       document ? sf_json_text(document, sets ? "note" : "failure") : "its answer makes no sense");
	sf_plain(from->note);
	SF_JSON_EACH(set, sets) {
		json_object *members = sf_json_get(set, "ranks");
		struct sf_rank rank = { .node = (int64_t)node };

		if (sf_json_length(members) >= 2 && ranks->list.n < most)
			read_shared(set, ranks, &rank);
		for (size_t i = 0; i + 1 < sf_json_length(members) && ranks->list.n < most; i += 2) {
			rank.number = SF_MAX(sf_json_int(sf_json_at(members, i), NULL), SF_NO_NUMBER);
			rank.pid = sf_json_int(sf_json_at(members, i + 1), NULL);
			sf_ranks_add(ranks, &rank);
		}
	}
}
