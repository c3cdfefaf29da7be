/*
 * The grammar of what stepfence writes into a node's Comment and a job's SystemComment. Either holds notices, with
 * SF_NOTICE_SEPARATOR between them. slurmdbd keeps them for years, so every key stays readable. See docs/formats.md.
 */
#ifndef SF_NOTICE_H
#define SF_NOTICE_H

#include "lib/evidence/public_place.h"

#define SF_NOTICE_START "stepfence: "
#define SF_NOTICE_SEPARATOR "; "
#define SF_NOTICE_LASTS (-1)

struct sf_notice {
	bool unkillable; /* the job could not be ended; otherwise it hung while it ran */
	char cause[16];
	struct sf_public_place place;
	int64_t since; /* a date */
	char fault[8]; /* empty for the one that the cause usually has */
	/* Only in a job's verdict: */
	char node[SF_NAME];
	int64_t seconds;   /* or SF_NOTICE_LASTS */
	int64_t recovered; /* the date at which the node saw the hang end; or 0 */
	/* Only in a node's comment: */
	int64_t job_count;
	const char *jobs; /* such as "801,809+600", in the text that was parsed; or NULL */
};

/* Appends it, after a separator unless the text is empty. */
void sf_notice_add(const struct sf_notice *notice, struct sf_buf *text);

/* The text between two separators. */
struct sf_comment_part {
	const char *text;
	size_t length;
	bool is_notice; /* all of it. One to which someone has added a word is that person's text. */
	struct sf_notice notice;
};

/* Takes the next part off any text. Returns false at its end. */
bool sf_comment_next(const char **rest, struct sf_comment_part *part);
/* Whether it holds nothing but notices, which is true of an empty text. */
bool sf_comment_is_ours(const char *text);
/* A job in a node's comment. */
struct sf_listed_job {
	uint32_t id;
	int64_t later; /* the seconds from the notice's since until this job began to wait */
};

void sf_notice_list_job(struct sf_listed_job job, struct sf_buf *list);
/* Takes the next job off a notice's list. Its id is 0 at the end. */
struct sf_listed_job sf_notice_next_job(const char **rest);
/* "cluster", "node" or "unknown". */
const char *sf_notice_fault(const struct sf_notice *notice);
/* Sets the fault by the server's answer. is_sites is false if a user may have caused the hang, or if it is not proven.
 */
void sf_notice_blame(struct sf_notice *notice, enum sf_server_answer answer, bool is_sites);
/* Whether the two name the same cause and place. */
bool sf_notice_is_like(const struct sf_notice *one, const struct sf_notice *other);

#endif
