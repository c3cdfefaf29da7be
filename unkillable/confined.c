#include "unkillable/confined.h"

#include "lib/base/lock.h"
#include "lib/fence/node_machine.h"
#include "lib/incident/driver.h"
#include "lib/incident/store.h"
#include "lib/jobs/job.h"
#include "lib/slurm/stepd.h"

#include <sys/stat.h>

#define HOST_USERS 0xEFFFFFFDU /* PROC_USER_INIT_INO */
#define PAUSE 0.2
#define LAST_READING_WAIT 5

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
static int find_step(struct sf_stuck_step *stuck, struct sf_err *err)
{
	SF_FREE struct sf_names entries = { 0 };
	SF_CLOSE int lock = sf_lock(SF_LOCK_JOB, (uint32_t)stuck->job, 1, NULL);
	int found = 0;

	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };
		bool ours = sf_job_entry_id(entry->text) == (uint32_t)stuck->job &&
			    sf_job_read(entry->text, &job, NULL) == 0;
		const struct sf_step *step = ours ? sf_job_step(&job, (uint32_t)stuck->id) : NULL;

		if (!step || step->ended)
			continue;
		found++;
		stuck->process = step->stepd;
		stuck->place = job.place;
		SF_SET(stuck->node, "%s", job.node);
	}
	if (found == 1)
		return 0;
	return sf_fail(err, found ? "the step runs on several nodes of this host" :
				    "the plugin has not registered the step");
}

/* The watcher reads the node before it takes the evidence. */
static bool is_captured(const struct sf_stuck_step *stuck)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	SF_FREE struct sf_store_entries entries = { 0 };

	sf_store_list_incidents(&entries);
	SF_EACH(entry, entries)
		if (entry->job == stuck->job && sf_store_load_incident(entry, &incident) == SF_YES &&
		    sf_incident_has_process(&incident, stuck->process) && !incident.state.partial &&
		    incident.state.hook_at > stuck->found_at - 1)
			return true;
	return false;
}

static bool node_was_read(const char *node, double since)
{
	struct sf_node_fence fence;

	return sf_store_load_node(node, &fence) == SF_YES && fence.seen.at >= since;
}

/* slurmstepd overwrites the reason when we end, so the watcher reads the node once more. */
static void await_last_reading(const char *node, double deadline)
{
	SF_UNLOCK int ending = sf_hook_end_lock(node);
	double since = sf_now() - SF_LAST_READING_SECONDS;

	while (sf_now() < deadline && !node_was_read(node, since))
		sf_sleep(PAUSE);
}

int sf_hand_over(struct sf_stuck_step *stuck, double deadline, struct sf_err *err)
{
	if (find_step(stuck, err) < 0)
		return -1;

	SF_UNLOCK int running = sf_hook_lock(stuck->node);

	if (sf_store_queue_step(stuck) < 0)
		return sf_fail(err, "the step cannot be stored in %s", sf_roots.run);
	if (!sf_lock_is_held(SF_LOCK_WATCHER, 0))
		return sf_fail(err, "no watcher runs to take up the step");
	while (sf_now() < deadline && !is_captured(stuck))
		sf_sleep(PAUSE);
	await_last_reading(stuck->node, SF_MIN(deadline, sf_now() + LAST_READING_WAIT));
	return 0;
}
