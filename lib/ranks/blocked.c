#include "lib/ranks/blocked.h"

#include "lib/evidence/surroundings.h"
#include "lib/evidence/verdict.h"
#include "lib/evidence/wait_read.h"
#include "lib/kernel/kernel_log.h"
#include "lib/kernel/user_stack.h"

#define SAMPLE_SECONDS 2
#define WAITS_SECONDS 8
#define SERVER_SECONDS 3

/* The owner may not learn what a process outside her job waits for, so the chain then ends at her own thread. */
static struct sf_blocked_place place_of(const struct sf_thread *thread, uint32_t job)
{
	struct sf_blocked_place place = { .threads = 1 };
	struct sf_stack stack;

	sf_stack_parse(thread->stack, &stack);
	sf_diagnose(&stack, thread->task.wchan, &place.diagnosis);
	if (!sf_wait_stays_in_job(thread->wait, job))
		return place;
	sf_wait_correct(thread->wait, &place.diagnosis);
	place.where = *sf_wait_place(thread->wait);
	return place;
}

static struct sf_blocked_place *find_place(const struct sf_blocked_places *places, const struct sf_blocked_place *like)
{
	SF_EACH(place, *places)
		if (place->diagnosis.cause == like->diagnosis.cause &&
		    sf_blocked_place_key(place) == sf_blocked_place_key(like))
			return place;
	return NULL;
}

static void describe(const struct sf_job *job, const struct sf_thread *thread, const struct sf_blocked_place *place,
		     bool slow, struct sf_rank_remark *remark)
{
	const struct sf_cause *cause = place->diagnosis.cause;

	if (!sf_wait_stays_in_job(thread->wait, job->id)) {
		SF_SET(remark->text, "waits for a lock in the kernel, which a process outside the job holds");
		SF_SET(remark->blame, "Tell your administrators, who can see which process that is.");
	} else {
		SF_SET(remark->text, "%s in %s", slow ? "waits" : "is stuck", sf_verdict_blocked_place(place).text);
		SF_SET(remark->blame, "%s", slow ? "" : sf_cause_blame(cause, place->where.public));
	}
	SF_SET(remark->cause, "%s", cause->name);
	SF_SET(remark->server, "%s", place->server.text);
	if (thread->wait && sf_thread_is_readable_by(thread->task.tid, job->uid, NULL))
		SF_SET(remark->file, "%s", thread->wait->where.file);
}

static void mark(const struct sf_job *job, const struct sf_held_thread *held, const struct sf_thread *thread,
		 const struct sf_blocked_places *places, struct sf_ranks *ranks)
{
	struct sf_rank *rank = &ranks->list.at[held->rank];
	struct sf_blocked_place place = place_of(thread, job->id);
	const struct sf_blocked_place *asked = find_place(places, &place);
	struct sf_rank_remark remark = { 0 };

	place.server = asked ? asked->server : place.server;

	/* Some filesystems wake their threads on a timer. */
	bool slow = place.server.answer == SF_SERVER_WORKING ||
		    (!place.server.answer && held->has_woken && !place.diagnosis.cause->polls);

	if (rank->state == SF_RANK_BLOCKED)
		return;
	describe(job, thread, &place, slow, &remark);
	rank->state = slow ? SF_RANK_WORKING : SF_RANK_BLOCKED;
	rank->peer_wait = SF_PEER_WAIT_NONE;
	rank->remark = sf_ranks_keep(ranks, &remark, sizeof(remark));
}

void sf_ranks_diagnose(const struct sf_job *job, bool read_kernel, const struct sf_held_threads *held,
		       struct sf_ranks *ranks)
{
	SF_AUTO(sf_sample_free) struct sf_sample sample = { .deadline = sf_now() + SAMPLE_SECONDS };
	SF_FREE struct sf_blocked_places places = { 0 };
	SF_FREE struct sf_lines missing = { 0 };
	SF_FREE struct sf_buf log = { 0 };
	const struct sf_thread *thread;

	SF_EACH(one, *held)
		sf_sample_thread(&sample, one->tid, SF_ROLE_SUBJECT);
	sf_sample_read(&sample, false);
	sf_kernel_log_read(&log, NULL);
	sf_waits_read(&sample,
		      &(struct sf_wait_search){ read_kernel, sf_buf_text(&log), sf_now() + WAITS_SECONDS, &missing });
	SF_EACH(each, sample.threads) {
		struct sf_blocked_place place = place_of(each, job->id);

		if (!find_place(&places, &place) && SF_GROW(places))
			SF_LAST(places) = place;
	}
	sf_surroundings_ask_servers(&places, sf_buf_text(&log), SERVER_SECONDS, NULL);
	SF_EACH(one, *held)
		if ((thread = sf_sample_find(&sample, one->tid)))
			mark(job, one, thread, &places, ranks);
}
