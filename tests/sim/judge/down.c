/* Invariants 2 and 7: when a node may be downed. */
#include "tests/sim/judge/record.h"

/* At the last reading: ten seconds until slurmctld is asked, and then three calls. */
#define OLDEST_SAMPLE (13 + 3 * CALL_SECONDS)

void judge_neighbours(int node, bool surely_none)
{
	records.nodes[node].found_alone = surely_none ? world.running->id : 0;
}

void judge_sample(unsigned steps, enum pace pace, bool servers_answer)
{
	records.samples[world.depth] =
		(struct sample_record){ world.running->id, steps, pace, servers_answer, world.time };
}

const struct step *first_step(const struct incident_record *incident)
{
	return &world.steps[__builtin_ctz(incident->steps) - 1];
}

/* An incident has the cause of its first step. */
bool cause_allows_down(const struct incident_record *incident)
{
	return incident->steps && first_step(incident)->cause != CAUSE_TRACER &&
	       first_step(incident)->cause != CAUSE_USERS_MOUNT;
}

bool may_be_downed_for(const struct step *step)
{
	EACH_INCIDENT(one)
		if ((one->steps >> step->number & 1) && cause_allows_down(one))
			return true;
	return false;
}

static bool was_seen_stuck(int node)
{
	EACH_INCIDENT(one)
		if (one->node == node && one->seen.stuck_until >= records.nodes[node].last.at &&
		    records.nodes[node].last.at - one->seen.sampled_at <= OLDEST_SAMPLE)
			return true;
	return false;
}

static bool was_reported(int node, uint32_t id)
{
	EACH_STEP(step)
		if (step->node == node && step->job->id == id && step->found > 0)
			return true;
	return false;
}

/* Tries the DOWN on a copy of slurmctld. */
static void judge_harm(int node)
{
	static struct model after;
	const struct node_record *record = &records.nodes[node];
	/* A job can have started only if someone has resumed the node. */
	bool table_is_stale =
		record->table_read_in_service || fmax(record->resumed_at, records.failure_at) >= record->table_read_at;

	after = world.slurm;
	model_down(&after, node, "", 0);
	for (int i = 0; i < after.job_count && !table_is_stale; i++) {
		const struct model_job *job = &world.slurm.jobs[i];

		if (model_is_active(job) && !model_is_active(&after.jobs[i]))
			violated("7", "DOWN ends job %u", job->id);
		if ((job->awaited >> node & 1) && !was_reported(node, job->id))
			violated("2", "DOWN releases job %u, which is not stuck", job->id);
	}
	if (world.site.power_saving)
		violated("7", "DOWN lets power saving power the node down");
	if (record->requested_at < record->last.at &&
	    (after.nodes[node].reboot_requested || after.nodes[node].power_down_requested))
		violated("7", "DOWN starts a reboot or a power-down");
}

void judge_down(int node)
{
	struct node_record *record = &records.nodes[node];

	if (world.site.node_action != MAY_DOWN)
		violated("2", "DOWN against NodeAction");
	if (!record->last.node.drain && !strstr(record->last.node.reason, "reboot timed out"))
		violated("2", "DOWN of a node that is not drained");
	if (record->table_reader != world.running->id || record->drained_at == 0 ||
	    record->table_read_at < record->first_drained_at)
		violated("2", "DOWN without a job table that was read after our DRAIN");
	if (record->found_alone != world.running->id)
		violated("2", "DOWN, and the node's cgroups have not shown that no other job is there");
	if (!was_seen_stuck(node))
		violated("2", "DOWN, and no job has just been seen stuck in the kernel");
	judge_harm(node);
	record->downed_at = world.time;
}
