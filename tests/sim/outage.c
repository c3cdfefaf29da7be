/* What the driver asks about hung mounts, and about the host before a reboot. */
#include "tests/sim/sim.h"

#include "lib/incident/capture.h"
#include "lib/incident/reboot.h"

/* The record in ReportDir: a bit for each boot that is in it. No history lasts a week. */
static uint64_t recorded_boots;

void outage_reset(void)
{
	recorded_boots = 0;
}

static void describe_hang(struct sf_hung *hung)
{
	hung->number = world.hang;
	hung->hang.diagnosis.cause = sf_cause_named("nfs");
	hung->hang.where.public = true;
	SF_SET(hung->hang.where.mount, "/home");
	EACH_NODE(node) {
		for (int i = 0; i < MODEL_JOBS; i++) {
			if (node->slurm.jobs[i].state != MODEL_RUNNING || !SF_GROW(hung->jobs))
				continue;
			SF_LAST(hung->jobs).id = node->slurm.jobs[i].id;
			SF_SET(SF_LAST(hung->jobs).node, "%s", node->name);
		}
	}
}

void open_hang_incidents(void)
{
	if (!world.hang || world.config.hung_action != SF_HUNG_ACTION_DRAIN ||
	    world.config.node_action == SF_NODE_ACTION_NONE)
		return;

	SF_AUTO(sf_hung_free) struct sf_hung hung = { 0 };

	describe_hang(&hung);
	SF_EACH(job, hung.jobs) {
		struct node *node = node_named(job->node);

		if (!node->hang_has_incident && sf_drive_open_hang(&hung, job, &world.config) == 0 && survives())
			node->hang_has_incident = true;
	}
}

enum sf_tristate sf_hungs_load(struct sf_hungs *hungs)
{
	if (!survives() || happens(world.odds.read))
		return SF_UNKNOWN;
	if (!world.hang)
		return SF_NO;
	if (!SF_GROW(*hungs))
		return SF_UNKNOWN;
	describe_hang(hungs->at);
	return SF_YES;
}

enum sf_progress sf_capture_hang(struct sf_incident *incident, const struct sf_config *config, double seconds)
{
	(void)incident, (void)config, (void)seconds;
	if (survives())
		pass_time(SF_SAMPLE_GAP);
	return SF_PROGRESS_STUCK;
}

static int use_report_dir(struct sf_err *err)
{
	if (!survives())
		return sf_fail(err, "crashed");
	pass_time(world.report_dir_fails ? 5 : 0.05);
	return world.report_dir_fails || happens(world.odds.read) ? sf_fail(err, "ReportDir hangs") : 0;
}

static uint64_t this_boot(void)
{
	return (uint64_t)1 << world.boots % 64;
}

int sf_reboot_check_host(const struct sf_slurm *slurm, int64_t *recent, struct sf_err *err)
{
	(void)slurm;
	*recent = __builtin_popcountll(recorded_boots & ~this_boot());
	return world.shared_host ? sf_fail(err, "this host runs another slurmd") : use_report_dir(err);
}

int sf_reboot_record(const struct sf_slurm *slurm, struct sf_err *err)
{
	(void)slurm;
	if (use_report_dir(err) < 0)
		return -1;
	recorded_boots |= this_boot();
	brakes_record();
	return 0;
}
