#include "lib/ranks/activity.h"

/* Libraries and monitoring threads read and write a little even while a rank only waits. */
#define LIBRARY_BYTES (64 << 10)
#define OTHER_THREADS_BYTES (1 << 20)
#define BUSY_SHARE 0.05

/* Where a program without such a library waits for a message. The first ones return only when a message has come. */
static const char receives[] =
	"sk_wait_data unix_stream_data_wait unix_stream_read_generic __skb_wait_for_more_packets "
	"pipe_read anon_pipe_read pipe_wait";
static const char awaits[] =
	"do_poll do_sys_poll do_select poll_schedule_timeout ep_poll do_epoll_wait inet_csk_accept "
	"sk_stream_wait_memory pipe_write anon_pipe_write";

static bool has_progressed(const struct sf_rank_activity *activity, const struct sf_followed_stack *stack)
{
	bool in_library = stack->kind || stack->maps_library;

	return activity->gone || stack->moved || activity->own_bytes >= (in_library ? LIBRARY_BYTES : 1) ||
	       activity->all_bytes >= OTHER_THREADS_BYTES ||
	       (!in_library && activity->has_woken && sf_matches(receives, activity->wchan));
}

void sf_rank_judge(const struct sf_rank_activity *activity, const struct sf_followed_stack *stack, struct sf_rank *rank)
{
	const bool runs = stack->samples ? 2 * stack->running > stack->samples : activity->runs;
	const bool stands = !activity->has_woken && !runs && !stack->running;

	rank->traced = activity->traced;
	if (activity->stopped) {
		rank->state = SF_RANK_STOPPED;
	} else if (has_progressed(activity, stack)) {
		rank->state = SF_RANK_WORKING;
	} else if (stack->kind) {
		rank->state = runs ? SF_RANK_SPINNING : SF_RANK_WAITING;
		rank->in_library = true;
		rank->peer_wait = stands || (stack->kind == SF_CALL_WAITS && stack->watched) ? SF_PEER_WAIT_PROVEN :
											       SF_PEER_WAIT_LIKELY;
	} else if (!stack->whole && stack->maps_library) {
		rank->state = runs ? SF_RANK_RUNNING : SF_RANK_WAITING;
		rank->peer_wait = SF_PEER_WAIT_LIKELY;
	} else if (runs) {
		rank->state = stack->samples ? SF_RANK_COMPUTING : SF_RANK_RUNNING;
	} else if (stands && (sf_matches(receives, activity->wchan) || sf_matches(awaits, activity->wchan))) {
		/* It may wait for threads or children of its own. */
		rank->state = activity->all_share > BUSY_SHARE ? SF_RANK_COMPUTING : SF_RANK_WAITING;
		rank->peer_wait = rank->state == SF_RANK_WAITING ? SF_PEER_WAIT_PROVEN : SF_PEER_WAIT_NONE;
	} else if (activity->all_share > BUSY_SHARE) {
		rank->state = SF_RANK_COMPUTING;
	} else {
		rank->state = stands && !strstr(activity->wchan, "nanosleep") ? SF_RANK_WAITING : SF_RANK_SLEEPING;
	}
}
