#include "tests/unit/fence_support.h"

struct sf_config config;
struct sf_node_fence fence;
struct sf_incident_state incidents[3];
struct sf_slurm_node reading;
struct sf_slurm_jobs jobs;
struct sf_neighbours neighbours;
struct sf_node_turn t;

struct sf_incident_state *add_incident(void)
{
	struct sf_incident_state *incident = &incidents[t.incident_count++];

	*incident = (struct sf_incident_state){ .phase = SF_INCIDENT_CAPTURED,
						.step = "0",
						.job = (int64_t)t.incident_count,
						.steps = 1,
						.opened = DATE - 1000,
						.opened_at = NOW - 1000 + (double)t.incident_count,
						.cause = sf_cause_named("localfs"),
						.brief = "1 task in io_schedule",
						.progress = SF_PROGRESS_STUCK,
						.servers = SF_SERVER_CLIENT_AT_FAULT,
						.captures = 1,
						.sampled_at = NOW,
						.sample_at = NOW + 300,
						.action = SF_ACTION_DRAINED,
						.logged = true,
						.told_opened = true };
	SF_SET(incident->id, "20270101T000000-%zu", t.incident_count);
	return incident;
}

void clear_incident(struct sf_incident_state *incident, double gone_at)
{
	incident->phase = SF_INCIDENT_TASKS_GONE;
	incident->progress = SF_PROGRESS_GONE;
	incident->gone_at = gone_at;
}

void set_our_reason(void)
{
	sf_turn_sum_up(&t);
	sf_node_compose_reason(&t, &SF_OBJECTION(NONE), fence.drain.reason);
	SF_SET(reading.reason, "%s", fence.drain.reason);
}

void begin_drained(void)
{
	sf_config_defaults(&config);
	fence = (struct sf_node_fence){
		.seen = { .at = NOW - 1, .date = DATE - 1, .reason = SF_SEEN_OURS, .drain = true },
		.calls = { .ration.earned_at = NOW, .recheck_at = NOW + 300 },
		.drain = { .phase = SF_NODE_DRAINED, .drained = true, .earlier_known = true },
	};
	reading = (struct sf_slurm_node){ .drain = true, .empty = true, .date = DATE };
	jobs.n = 0;
	neighbours = (struct sf_neighbours){ .n = 0 };
	t = (struct sf_node_turn){ &fence, &config, incidents, .now = NOW, .jitter = 1, .date = DATE };
	t.answers.failure = t.answers.check_failure = "a failure";
	add_incident();
	set_our_reason();
}

void begin_downed(void)
{
	begin_drained();
	fence.drain.downed = fence.seen.down = reading.down = true;
	fence.down.sent_at = NOW - 900;
}

void answer_with_reading(void)
{
	t.answers.node = &reading;
	t.result = SF_CALL_NODE_READ;
}

void leave_calls(int calls)
{
	fence.calls.ration.used = SF_RATION_CALLS - calls;
}
