/* The conditions for a reboot that docs/incidents.md lists. */
#include "tests/sim/judge/record.h"

/* A minute for the try, and the longest that the last reading and the request can take. */
#define OLDEST_ANSWER (63 + 2 * CALL_SECONDS)
#define WEEK (7 * DAY)

void judge_cluster_count(void)
{
	records.reboot.counted_at = world.time;
	records.reboot.counted = world.others_fenced + 1;
	records.reboot.was_alone = records.nodes[0].found_alone == world.running->id;
	records.nodes[0].last_is_unspent = false;
}

void judge_reboot_record(void)
{
	records.reboot.recorded_at[world.boots % 64] = world.time;
}

static int most_fenced(void)
{
	return (int)fmax(floor(CLUSTER_NODES * world.site.reboot_percent / 100.0), 1);
}

/* In earlier boots. */
static int count_since(const double times[64], double since)
{
	int count = 0;

	for (int boot = 0; boot < world.boots; boot++)
		count += times[boot % 64] > fmax(since, 0);
	return count;
}

static double first_found(const struct incident_record *incident)
{
	double found = NEVER;

	EACH_STEP(step)
		found = incident->steps >> step->number & 1 ? fmin(found, step->found) : found;
	return found;
}

static void judge_incident(const struct incident_record *incident)
{
	if (incident->hang)
		violated("brakes", "a reboot while a mount hangs on a silent server");

	const struct step *step = first_step(incident);
	const struct seen *seen = &incident->seen;

	if (incident->forbidden)
		violated("brakes", "a reboot while someone else has taken over incident %s", incident->id);
	if (step->cause == CAUSE_USERS_MOUNT)
		violated("brakes", "a reboot for a user's own mount");
	if (!(world.site.reboot_causes >> step->cause & 1))
		violated("brakes", "a reboot for a cause that is not in RebootCauses");
	if (world.time - first_found(incident) < world.site.reboot_after)
		violated("brakes", "a reboot before RebootAfter");
	if (seen->stuck_until < records.nodes[0].last.at)
		violated("brakes", "a reboot while job %u may yet end by itself", step->job->id);
	if (step->cause == CAUSE_NFS && !seen->servers_answer && seen->sampled_at < records.nodes[0].last.at)
		violated("brakes", "a reboot, and the server has not been seen to answer");
	if (!incident->report.there || incident->report.partial || !incident->report.planned)
		violated("brakes", "a reboot before report %s is on disk and says so", incident->id);
}

static void judge_incidents(double read_at)
{
	double oldest = NEVER, newest = 0;

	EACH_INCIDENT(one) {
		if (!one->in_run || one->cleared || fmax(one->stored_at, one->last_step_at) > read_at ||
		    (one->report.partial && one->report.at > read_at))
			continue;
		judge_incident(one);
		oldest = fmin(oldest, one->seen.sampled_at);
		newest = fmax(newest, one->seen.sampled_at);
	}
	/* An incident may have cleared since the reading. */
	if (newest > 0 && (world.time - newest > OLDEST_ANSWER || oldest < records.nodes[0].downed_at))
		violated("brakes", "a reboot, and the jobs have not just been seen stuck");
}

void judge_reboot_request(int node)
{
	struct node_record *record = &records.nodes[node];
	const struct model_node *read = &record->last.node;

	judge_any_change(node, NULL);
	if (world.site.shared_host || node != 0)
		violated("brakes", "a reboot of a host that has another node");
	if (world.site.node_action != MAY_DOWN ||
	    (record->downed_at <= fmax(world.booted, record->first_drained_at) && !(record->hold.unseen && read->down)))
		violated("brakes", "a reboot of a node that we have not downed");
	if (is_held(node) || !is_our_reason(read->reason))
		violated("brakes", "a reboot of a node that someone else holds");
	if (read->power_down_requested || read->powering_down || read->reboot_requested || read->reboot_issued)
		violated("brakes", "a reboot of a node that is to be powered down or rebooted");
	if (record->resumed_at < record->downed_at && model_count(&world.slurm, node, MODEL_RUNNING))
		violated("brakes", "a reboot of a node on which a job runs");
	if (!records.reboot.was_alone)
		violated("brakes", "a reboot, and the node's cgroups have not shown that no other job is there");
	if (world.time - records.reboot.counted_at > OLDEST_ANSWER || records.reboot.counted > most_fenced())
		violated("brakes", "a reboot against RebootClusterPercent");
	if (records.reboot.recorded_at[world.boots % 64] == 0)
		violated("brakes", "a reboot that is not on record");
	if (count_since(records.reboot.asked_at, world.time - WEEK) >= world.site.reboots_per_week)
		violated("brakes", "a reboot against RebootMaxPerWeek");
	judge_incidents(record->last.at);
	records.reboot.asked_at[world.boots % 64] = world.time;
}

const char *missing_reboot(int node)
{
	const struct node_record *record = &records.nodes[node];
	const struct model_node *slurm = &world.slurm.nodes[node];
	bool wanted = false;

	if (records.reboot.asked_at[world.boots % 64] > record->out_since || world.site.shared_host ||
	    world.server_silent || record->stays_out || record->downed_at <= fmax(world.booted, record->out_since) ||
	    slurm->reboot_requested || slurm->reboot_issued || world.others_fenced >= most_fenced() ||
	    count_since(records.reboot.recorded_at, world.time - WEEK - DAY) >= world.site.reboots_per_week ||
	    world.site.node_action != MAY_DOWN)
		return NULL;
	EACH_STEP(step) {
		if (step->pace == PACE_GONE)
			continue;
		if (step->pace != PACE_STUCK || step->cause == CAUSE_USERS_MOUNT || is_left_to_admin(step))
			return NULL;
		wanted = true;
	}
	EACH_INCIDENT(one)
		if (one->in_run && !one->cleared &&
		    (one->hang || !may_be_downed_for(first_step(one)) ||
		     !(world.site.reboot_causes >> first_step(one)->cause & 1)))
			return NULL;
	return wanted ? "no brake holds, and the node is not rebooted" : NULL;
}
