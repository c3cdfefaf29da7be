/* What one node has published and has yet to publish. It is kept in the run folder, so that it outlasts a crash. */
#ifndef SF_PUBLICATION_H
#define SF_PUBLICATION_H

#include "lib/fence/ration.h"
#include "lib/publish/notice.h"

/* Whose text the node's Comment holds. */
enum sf_comment_holder {
	SF_COMMENT_UNKNOWN, /* as after a boot */
	SF_COMMENT_NOT_OURS,
	SF_COMMENT_SENT, /* our last write may or may not have arrived */
	SF_COMMENT_OURS,
	SF_COMMENT_YIELDED, /* someone else has written or cleared it during this hang */
};

struct sf_comment_record {
	enum sf_comment_holder holder;
	int64_t hash; /* of our last text */
	struct sf_ration ration;
	int64_t failures;
	double retry_at, written_at;
};

/* One wait of one job for a hung mount, or one job that cannot be ended. */
struct sf_job_trouble {
	int64_t key; /* of the hung mount or the incident */
	int64_t job;
	int64_t node_index; /* among the job's nodes */
	bool job_is_here;
	struct sf_notice notice;
	bool job_has_other_nodes;
};

struct sf_verdict_record {
	struct sf_job_trouble trouble;
	bool source_is_here; /* the hung mount or the incident */
	bool unsent;
	bool written; /* by this node, which therefore checks it once more after the job's end */
	int64_t tries;
	double due_at, changed_at, seen_at;
};

struct sf_publication {
	char node[SF_NAME];
	struct sf_comment_record comment;
	struct SF_VEC(struct sf_verdict_record) verdicts;
	int64_t database_failures;
	double database_retry_at;
};

/* Appends the nodes that have one. */
void sf_publication_list(struct sf_names *nodes);
/* One that is missing, damaged or from an earlier boot is empty, and its comment unknown. */
void sf_publication_load(const char *node, struct sf_publication *publication);
/* On failure, the stored one is removed, since it no longer says what the node's comment holds. */
int sf_publication_save(const struct sf_publication *publication);

#endif
