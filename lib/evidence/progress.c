#include "lib/evidence/progress.h"

#include "lib/causes/diagnosis.h"

/* Less than this could be the kernel's own housekeeping. */
#define FREED_KB 8192
#define WRITTEN_KB 256
#define WAKEUPS 2
/* After this, a server's work is for others. */
#define STARVED_SECONDS 60

const char *const sf_progress_names[] = { "unmeasured", "slow", "stuck", "gone", NULL };

/* Drivers and some filesystems wake on a timer to look again, and that is not progress. Their page waits are. */
static bool polls(const struct sf_thread *thread)
{
	struct sf_frame frame;

	if (!sf_stack_innermost(thread->stack, &frame))
		return false;
	SF_EACH_CAUSE(cause)
		if (sf_matches(cause->polls, frame.module))
			return true;
	return sf_mentions(frame.symbol, "sleep|timeout|delay|timedwait");
}

/* The stack of a thread in state R need not show its wait, so it must be asleep in one of the samples. */
static bool waits_have_ended(const struct sf_thread *before, const struct sf_thread *after)
{
	return after->task.switches - before->task.switches >= WAKEUPS &&
	       (before->task.state != 'R' || after->task.state != 'R') && !polls(before) && !polls(after);
}

static const char *movement(const struct sf_thread *before, const struct sf_thread *after, bool server_stands)
{
	if (!after || (after->task.started && before->task.started && after->task.started != before->task.started))
		return "threads are ending";
	if (before->read == SF_STACK_READ && after->read == SF_STACK_READ && after->io_bytes > before->io_bytes)
		return "data is being read or written";
	if (before->task.resident_kb && !after->task.resident_kb)
		return "memory is being freed";
	/* A request that is sent again also wakes its thread. */
	if (!server_stands && waits_have_ended(before, after))
		return "its waits keep ending";
	return NULL;
}

static bool any_server_stands(const struct sf_blocked_places *places)
{
	SF_EACH(place, *places)
		if (place->server.certain)
			return true;
	return false;
}

/* What is true of at least one held thread. */
struct held {
	bool any, freeing;
	bool was_asleep, is_asleep; /* in the first sample, and in the second */
	bool slept_between;
};

static void note_held(struct held *held, const struct sf_thread *before, const struct sf_thread *after)
{
	held->any = true;
	held->freeing |= !before->task.resident_kb;
	held->was_asleep |= before->task.state != 'R';
	held->is_asleep |= after && after->task.state != 'R';
	held->slept_between |= after && after->task.switches != before->task.switches;
}

/* A thread with no known cause may do so too. One that was on a CPU has shown no stack at all. */
static bool may_wait_for_data(const struct sf_diagnosis *diagnosis)
{
	const struct sf_cause *cause = diagnosis->cause;

	return diagnosis->activity != SF_ACTIVITY_FREEZE &&
	       (sf_cause_filesystems(cause) || cause->any_filesystem || cause == &sf_cause_other);
}

/* One wait can last for as long as all of the job's data takes. */
static const char *data_movement(const struct sf_sample *before, const struct sf_sample *after, const struct held *held,
				 const struct sf_progress_context *context)
{
	const struct sf_blocked_place *place = context->places->n ? context->places->at : NULL;
	const int64_t unwritten = after->memory.unwritten;

	if (!place || !may_wait_for_data(&place->diagnosis))
		return NULL;
	if (unwritten >= 0 &&
	    SF_MAX(before->memory.unwritten, context->unwritten_before) - unwritten >= WRITTEN_KB * 1024L)
		return "its data is being written";
	/* A thread that never sleeps waits for no answer. */
	if (!held->was_asleep && !held->slept_between)
		return NULL;
	if (place->server.answer != SF_SERVER_WORKING || !place->server.waiting ||
	    (unwritten >= WRITTEN_KB * 1024L && context->unwritten_seconds >= STARVED_SECONDS))
		return NULL;
	return "its requests are being served";
}

bool sf_progress_awaits_server(const struct sf_blocked_places *places)
{
	SF_EACH(place, *places)
		if (place->server.undecided)
			return true;
	return false;
}

enum sf_progress sf_progress_between(const struct sf_sample *before, const struct sf_sample *after, enum sf_role role,
				     const struct sf_progress_context *context, const char **sign)
{
	struct held held = { .any = role == SF_ROLE_DAEMON, .was_asleep = role == SF_ROLE_DAEMON };
	bool left = false;

	*sign = NULL;
	SF_EACH(thread, before->threads) {
		if (thread->role != role)
			continue;

		const struct sf_thread *later = sf_sample_find(after, thread->task.tid);

		left = left || later;
		if (!thread->task.dying && !sf_task_is_blocked(&thread->task))
			continue;
		note_held(&held, thread, later);
		if (!*sign)
			*sign = movement(thread, later, any_server_stands(context->places));
	}
	if (after->cut_short)
		return SF_PROGRESS_UNMEASURED;
	if (!left)
		return SF_PROGRESS_GONE;
	if (!*sign && held.freeing && after->memory.anonymous >= 0 &&
	    before->memory.anonymous - after->memory.anonymous > FREED_KB * 1024L)
		*sign = "memory is being freed";
	if (!*sign && held.any)
		*sign = data_movement(before, after, &held, context);
	if (*sign)
		return SF_PROGRESS_SLOW;

	const bool waits_are_new = !held.was_asleep && held.is_asleep;

	return held.any && !waits_are_new && !sf_progress_awaits_server(context->places) ? SF_PROGRESS_STUCK :
											   SF_PROGRESS_UNMEASURED;
}
