/* What the driver asks about hung mounts, and about the host before a reboot. */
#include "tests/sim/sim.h"

#include "lib/incident/capture.h"
#include "lib/incident/reboot.h"

#define WEEK (7 * 86400 + 600)

/* The record in ReportDir: when each boot was entered in it, or 0. */
static double recorded_at[64];

void outage_reset(void)
{
	memset(recorded_at, 0, sizeof(recorded_at));
}

static void describe_hang(struct sf_hung_mount *mount)
{
	mount->number = world.hang;
	mount->blocked.diagnosis.cause = sf_cause_named("nfs");
	mount->blocked.where.public = true;
	SF_SET(mount->blocked.where.mount, "/home");
	EACH_JOB(job) {
		if (job->node == ELSEWHERE || record_of_job(job)->state != MODEL_RUNNING || !SF_GROW(mount->jobs))
			continue;
		SF_LAST(mount->jobs).id = job->id;
		SF_SET(SF_LAST(mount->jobs).node, "%s", node_names[job->node]);
	}
}

void open_hang_incidents(void)
{
	if (!world.hang || !world.site.drains_for_hangs || world.site.node_action == MAY_NOTHING)
		return;

	SF_AUTO(sf_hung_mount_free) struct sf_hung_mount mount = { 0 };

	describe_hang(&mount);
	SF_EACH(job, mount.jobs) {
		bool *has_incident = &world.hang_has_incident[node_named(job->node)];

		if (!*has_incident && sf_drive_open_hang(&mount, job, &config) == 0 && survives())
			*has_incident = true;
	}
}

enum sf_tristate sf_hung_mounts_load(struct sf_hung_mounts *mounts)
{
	if (!survives() || is_hindered(world.odds.read))
		return SF_UNKNOWN;
	if (!world.hang)
		return SF_NO;
	if (!SF_GROW(*mounts))
		return SF_UNKNOWN;
	describe_hang(mounts->at);
	return SF_YES;
}

enum sf_progress sf_capture_hang(struct sf_incident *incident, const struct sf_config *settings, double seconds)
{
	(void)incident, (void)settings, (void)seconds;
	if (survives())
		pass_time(SF_SAMPLE_GAP);
	return SF_PROGRESS_STUCK;
}

static int use_report_dir(struct sf_err *err)
{
	if (!survives())
		return sf_fail(err, "crashed");
	pass_time(world.report_dir_fails ? 5 : 0.05);
	return world.report_dir_fails || is_hindered(world.odds.read) ? sf_fail(err, "ReportDir hangs") : 0;
}

int sf_reboot_check_host(const struct sf_slurm *slurm, int64_t *recent, struct sf_err *err)
{
	(void)slurm;
	*recent = 0;
	for (int boot = 0; boot < world.boots; boot++)
		*recent += recorded_at[boot % 64] > SF_MAX(world.time - WEEK, 0);
	return world.site.shared_host ? sf_fail(err, "this host runs another slurmd") : use_report_dir(err);
}

int sf_reboot_record(const struct sf_slurm *slurm, struct sf_err *err)
{
	(void)slurm;
	if (use_report_dir(err) < 0)
		return -1;
	recorded_at[world.boots % 64] = world.time;
	judge_reboot_record();
	return 0;
}
