#include "unkillable/confined.h"

#include "lib/base/lock.h"
#include "lib/incident/follow.h"
#include "lib/incident/spell.h"
#include "lib/jobs/job.h"
#include "lib/slurm/stepd.h"

#include <sys/stat.h>

#define HOST_USERS 0xEFFFFFFDU /* PROC_USER_INIT_INO */
#define PAUSE 0.2

bool sf_is_confined(void)
{
	struct stat own, first;

	if (sf_stepd_is_init())
		return true;
	/* Where slurmd itself runs in a container, its first process shares our users. */
	return stat("/proc/self/ns/user", &own) == 0 && own.st_ino != HOST_USERS &&
	       (stat("/proc/1/ns/user", &first) < 0 || first.st_ino != own.st_ino);
}

/* The register has what we cannot see from here: the node's name, and slurmstepd's id on the host. */
static int find_step(struct sf_trigger *trigger, char node[SF_NAME], struct sf_err *err)
{
	SF_FREE struct sf_names entries = { 0 };
	SF_CLOSE int lock = sf_lock(SF_LOCK_JOB, trigger->job, 1, NULL);
	int found = 0;

	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };
		bool ours = sf_job_entry_id(entry->text) == trigger->job && sf_job_read(entry->text, &job, NULL) == 0;
		const struct sf_step *step = ours ? sf_job_step(&job, trigger->step) : NULL;

		if (!step || step->ended)
			continue;
		found++;
		trigger->process = step->stepd;
		trigger->place = job.place;
		sf_format(node, SF_NAME, "%s", job.node);
	}
	if (found == 1)
		return 0;
	return sf_fail(err, found ? "the step runs on several nodes of this host" :
				    "the plugin has not registered the step");
}

static bool is_taken_up(const struct sf_incident *incident, double since)
{
	struct sf_spell spell;

	if (incident->fence.released || incident->cleared)
		return true;
	if (!incident->fence.drained)
		return !incident->partial;
	sf_spell_load(incident, &spell);
	return since - spell.read_at <= SF_BURST_SECONDS;
}

int sf_hand_over(uint32_t job, uint32_t step, pid_t parent, double deadline, struct sf_err *err)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	char node[SF_NAME], name[SF_PATH];
	struct sf_trigger trigger = { .kind = "hook", .node = node, .job = job, .step = step };
	double start = sf_now();

	/* The first process of the namespace is as old as the job, which is the next best. */
	trigger.alias = parent || !sf_stepd_is_init() ? parent : 1;
	if (find_step(&trigger, node, err) < 0)
		return -1;
	sf_incident_open(&trigger, &incident);
	if (!sf_lock_is_held(SF_LOCK_WATCHER, 0))
		return sf_fail(err, "no watcher runs to take up incident %s", incident.id);
	SF_SET(name, "%s", strrchr(sf_incident_dir(&incident).text, '/') + 1);
	while (sf_now() < deadline && sf_incident_load(name, &incident, NULL) == 0 && !is_taken_up(&incident, start))
		sf_sleep(PAUSE);
	return 0;
}
