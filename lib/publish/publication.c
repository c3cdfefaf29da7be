#include "lib/publish/publication.h"

#include "lib/base/json.h"
#include "lib/base/log.h"
#include "lib/base/trust.h"
#include "lib/kernel/host.h"

#define FOLDER sf_in_run("published").text
#define NODE(key, kind, member) SF_JSON_FIELD(key, kind, struct sf_publication, member)
#define VERDICT(key, kind, member) SF_JSON_FIELD(key, kind, struct sf_verdict_record, member)

static const char *const holders[] = { "unknown", "not_ours", "sent", "ours", "yielded", NULL };

static const struct sf_json_field node_fields[] = {
	SF_JSON_ENUM("holder", holders, struct sf_publication, comment.holder),
	NODE("hash", INT, comment.hash),
	NODE("calls", INT, comment.ration.used),
	NODE("earned_at", REAL, comment.ration.earned_at),
	NODE("failures", INT, comment.failures),
	NODE("retry_at", REAL, comment.retry_at),
	NODE("written_at", REAL, comment.written_at),
	NODE("database_failures", INT, database_failures),
	NODE("database_retry_at", REAL, database_retry_at),
	{ 0 },
};

static const struct sf_json_field verdict_fields[] = {
	VERDICT("key", INT, trouble.key),
	VERDICT("job_id", INT, trouble.job),
	VERDICT("node_index", INT, trouble.node_index),
	VERDICT("job_is_here", BOOL, trouble.job_is_here),
	VERDICT("job_has_other_nodes", BOOL, trouble.job_has_other_nodes),
	VERDICT("source_is_here", BOOL, source_is_here),
	VERDICT("unsent", BOOL, unsent),
	VERDICT("written", BOOL, written),
	VERDICT("tries", INT, tries),
	VERDICT("due_at", REAL, due_at),
	VERDICT("changed_at", REAL, changed_at),
	VERDICT("seen_at", REAL, seen_at),
	{ 0 },
};

void sf_publication_list(struct sf_names *nodes)
{
	sf_dir_list(FOLDER, SF_FILES, nodes);
}

void sf_publication_load(const char *node, struct sf_publication *publication)
{
	SF_JSON document = sf_json_load(FOLDER, node, NULL);
	struct sf_comment_part part;

	*publication = (struct sf_publication){ 0 };
	SF_SET(publication->node, "%s", node);
	if (!sf_json_is(document, "boot_id", sf_boot_id().text))
		return;
	sf_json_restore(document, node_fields, publication);
	SF_JSON_EACH(object, sf_json_get(document, "verdicts")) {
		const char *text = sf_json_text(object, "notice");

		if (!sf_comment_next(&text, &part) || !part.is_notice || !SF_GROW(publication->verdicts))
			continue;
		sf_json_restore(object, verdict_fields, &SF_LAST(publication->verdicts));
		SF_LAST(publication->verdicts).trouble.notice = part.notice;
	}
}

int sf_publication_save(const struct sf_publication *publication)
{
	static double quiet_until;
	SF_JSON document = sf_json_document();
	json_object *verdicts = sf_json_add_array(document, "verdicts");
	struct sf_err err;

	sf_json_add_text(document, "boot_id", "%s", sf_boot_id().text);
	sf_json_store(document, node_fields, publication);
	SF_EACH(verdict, publication->verdicts) {
		json_object *object = sf_json_add_object(verdicts, NULL);
		SF_FREE struct sf_buf notice = { 0 };

		sf_notice_add(&verdict->trouble.notice, &notice);
		sf_json_store(object, verdict_fields, verdict);
		sf_json_add_text(object, "notice", "%s", sf_buf_text(&notice));
	}

	const char *text = sf_json_line(document);

	if (sf_dir_ensure(FOLDER, 0700, &err) == 0 &&
	    sf_file_replace(FOLDER, publication->node, text, strlen(text), SF_FILE_PRIVATE, &err) == 0)
		return 0;
	sf_file_remove(FOLDER, publication->node);
	sf_log_rarely(&quiet_until, "%s", err.text);
	return -1;
}
