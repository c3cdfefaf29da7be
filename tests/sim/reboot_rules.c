/* The brakes on reboots that docs/outage.md lists, judged by what really happened. */
#include "tests/sim/sim.h"

#include "lib/fence/reason.h"

/* A minute for the try, and the longest that the last reading and the request can take. */
#define OLDEST_ANSWER (60 + 22 + 22)

static struct {
	double sampled_at[MOST_STEPS + 1]; /* by an incident's first process */
	bool saw_silence[MOST_STEPS + 1];
	double counted_at;
	int64_t counted;
	int recorded_boot;    /* plus one */
	uint64_t ended_boots; /* a bit for each boot in which we have asked */
	bool asked;
	int asked_in_boot;
	size_t steps_when_asked;
} facts;

void brakes_reset(void)
{
	memset(&facts, 0, sizeof(facts));
}

void brakes_sample(const struct sf_incident *incident)
{
	if (world.running->crashed)
		return;
	facts.sampled_at[incident->steps.at->process] = world.time;
	facts.saw_silence[incident->steps.at->process] = world.server_silent;
}

void brakes_count(void)
{
	facts.counted_at = world.time;
	facts.counted = world.others_fenced + 1;
}

void brakes_record(void)
{
	facts.recorded_boot = world.boots + 1;
}

static int64_t most_fenced(void)
{
	return SF_MAX(CLUSTER_NODES * world.config.reboot_cluster_percent / 100, 1);
}

static int earlier_reboots(void)
{
	return __builtin_popcountll(facts.ended_boots & ~((uint64_t)1 << world.boots % 64));
}

/* Returns when the incident was last sampled. */
static double judge_incident(const struct sf_incident *incident)
{
	const struct sf_incident *report = store_report_of(incident);
	const struct step *step = step_of(incident->steps.at->process);

	if (!sf_config_reboots_for(&world.config, step->cause->name))
		violated("brakes", "a reboot for %s, which is not in RebootCauses", step->cause->name);
	if (world.time - step->found < (double)world.config.reboot_after)
		violated("brakes", "a reboot before RebootAfter");
	if (sf_cause_is_remote(step->cause) && facts.saw_silence[step->process])
		violated("brakes", "a reboot while the server is silent");
	if (!report || report->state.partial || report->drain.reboot != SF_REBOOT_PLANNED)
		violated("brakes", "a reboot before report %s is on disk and says so", incident->state.id);
	return facts.sampled_at[step->process];
}

void brakes_judge(const struct node *node)
{
	const struct sf_incident *incident;
	double sampled_at = 0;

	/* An incident that has opened since the driver last looked is excused. */
	for (size_t i = 0; (incident = store_incident_at(i)); i++)
		if (!incident->state.cleared && !incident->state.hung && !incident->state.partial &&
		    incident->drain.reboot == SF_REBOOT_PLANNED)
			sampled_at = SF_MAX(sampled_at, judge_incident(incident));
		else if (!incident->state.cleared && incident->state.opened_at + world.booted < facts.counted_at &&
			 incident->drain.reboot != SF_REBOOT_PLANNED)
			violated("brakes", "a reboot that incident %s has had no say in", incident->state.id);
		else if (!incident->state.cleared && incident->state.hung &&
			 incident->drain.reboot == SF_REBOOT_PLANNED)
			violated("brakes", "a reboot while a mount hangs on a silent server");
	if (world.time - sampled_at > OLDEST_ANSWER)
		violated("brakes", "a reboot, and no job has just been seen stuck");
	if (world.shared_host || node != world.nodes)
		violated("brakes", "a reboot of a host that has another node");
	if (world.time - facts.counted_at > OLDEST_ANSWER || facts.counted > most_fenced())
		violated("brakes", "a reboot against RebootClusterPercent");
	if (facts.recorded_boot != world.boots + 1)
		violated("brakes", "a reboot that is not on record");
	if (earlier_reboots() >= world.config.reboot_max_per_week)
		violated("brakes", "a reboot against RebootMaxPerWeek");
	facts.ended_boots |= (uint64_t)1 << world.boots % 64;
	facts.asked = true;
	facts.asked_in_boot = world.boots;
	facts.steps_when_asked = world.step_count;
}

const char *brakes_missing_reboot(const struct node *node)
{
	const struct sf_incident *incident;
	bool wanted = false;

	if (facts.recorded_boot || world.shared_host || world.server_silent || world.hang || !node->slurm.down ||
	    world.others_fenced >= most_fenced() || !world.config.reboot_max_per_week ||
	    world.config.node_action != SF_NODE_ACTION_AUTO)
		return NULL;
	for (size_t i = 0; (incident = store_incident_at(i)); i++) {
		if (incident->state.cleared)
			continue;
		if (!sf_config_reboots_for(&world.config, incident->state.cause->name) ||
		    incident->state.progress != SF_PROGRESS_STUCK || !incident->drain.earlier_known)
			return NULL;
		wanted = true;
	}
	return wanted ? "no brake holds, and the node is not rebooted" : NULL;
}

const char *brakes_missing_return(const struct node *node)
{
	bool rebooted_once = facts.asked && facts.asked_in_boot == 0 && world.boots == 1 &&
			     facts.steps_when_asked == world.step_count;

	return rebooted_once && world.config.auto_resume && !world.config.resume_check_program[0] &&
			       world.config.node_action == SF_NODE_ACTION_AUTO &&
			       strstr(node->slurm.reason, SF_REBOOT_ISSUED) &&
			       sf_starts(node->slurm.reason, SF_REASON_STUCK ":") && !model_in_service(&node->slurm) ?
		       "the node has rebooted, and still has the reason from before" :
		       NULL;
}
