#include "lib/evidence/progress.h"

#include "lib/causes/diagnosis.h"

/* Less than this could be the kernel's own housekeeping. */
#define FREED_KB 8192
#define WAKEUPS 2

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

static const char *movement(const struct sf_thread *before, const struct sf_thread *after)
{
	if (!after || (after->task.started && before->task.started && after->task.started != before->task.started))
		return "threads are ending";
	if (before->read == SF_STACK_READ && after->read == SF_STACK_READ && after->io_bytes > before->io_bytes)
		return "data is being read or written";
	if (before->task.resident_kb && !after->task.resident_kb)
		return "memory is being freed";
	if (after->task.switches - before->task.switches >= WAKEUPS && after->task.state != 'R' && !polls(after) &&
	    !polls(before))
		return "its waits keep ending";
	return NULL;
}

enum sf_progress sf_progress_between(const struct sf_sample *before, const struct sf_sample *after, enum sf_role role,
				     const char **sign)
{
	bool left = false, freeing = false, held = role == SF_ROLE_DAEMON;

	*sign = NULL;
	SF_EACH(thread, before->threads) {
		if (thread->role != role)
			continue;

		const struct sf_thread *later = sf_sample_find(after, thread->task.tid);

		left = left || later;
		if (!thread->task.dying && !sf_task_is_blocked(&thread->task))
			continue;
		held = true;
		freeing = freeing || !thread->task.resident_kb;
		if (!*sign)
			*sign = movement(thread, later);
	}
	if (after->cut_short)
		return SF_PROGRESS_UNMEASURED;
	if (!left)
		return SF_PROGRESS_GONE;
	if (!*sign && freeing && after->anonymous_bytes >= 0 &&
	    before->anonymous_bytes - after->anonymous_bytes > FREED_KB * 1024L)
		*sign = "memory is being freed";
	return *sign ? SF_PROGRESS_SLOW : held ? SF_PROGRESS_STUCK : SF_PROGRESS_UNMEASURED;
}
