#include "lib/incident/neighbours.h"

#include "lib/incident/store.h"
#include "lib/kernel/procfs.h"
#include "lib/slurm/slurmd.h"
#include "lib/slurm/stepd.h"

#define EPILOG_SECONDS 1.5

/* What the node's open incidents cover. */
struct stuck {
	struct sf_pids jobs, processes;
	struct sf_place place; /* of any one of those jobs */
};

static void read_stuck(const char *node, struct stuck *stuck)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	SF_FREE struct sf_store_entries entries = { 0 };

	sf_store_list_incidents(&entries);
	SF_EACH(entry, entries) {
		if (strcmp(entry->node, node) != 0 || sf_store_load_incident(entry, &incident) != SF_YES ||
		    incident.state.cleared || incident.state.hung)
			continue;
		sf_pids_add(&stuck->jobs, (pid_t)entry->job);
		SF_EACH(step, incident.steps)
			sf_pids_add(&stuck->processes, (pid_t)step->process);
		if (incident.place.version)
			stuck->place = incident.place;
	}
	SF_SORT(stuck->jobs, sf_pid_order);
	SF_SORT(stuck->processes, sf_pid_order);
}

static bool is_stuck(const struct stuck *stuck, uint32_t job)
{
	return SF_FIND(stuck->jobs, &(pid_t){ (pid_t)job }, sf_pid_order);
}

static void consider_cgroup(const struct stuck *stuck, const char *dir, struct sf_neighbours *neighbours)
{
	struct sf_place place = { .version = stuck->place.version };
	SF_FREE struct sf_pids stepds = { 0 };
	const char *name = strrchr(dir, '/') + 1;
	struct sf_stepd_identity identity = { .job = sf_starts(name, "job_") ?
							     (uint32_t)strtoul(name + strlen("job_"), NULL, 10) :
							     0 };

	/* A folder with no slurmstepd is what an earlier job left behind. */
	SF_SET(place.job, "%s", dir);
	sf_cgroup_stepds(&place, &stepds);
	SF_EACH(stepd, stepds) {
		if (SF_FIND(stuck->processes, stepd, sf_pid_order))
			continue;
		/* From 26.05 the folder's name is not the job's id. */
		if (!identity.job && !sf_stepd_identify(*stepd, &identity))
			neighbours->unknown = true;
		else if (is_stuck(stuck, identity.job))
			neighbours->own_steps = true;
		else
			sf_neighbours_add(neighbours, identity.job);
	}
}

static int find_epilogs(struct sf_epilogs *epilogs)
{
	SF_FREE struct sf_pids children = { 0 };

	sf_slurmd_children(sf_slurmd_pid(), &children);
	return sf_epilogs_find(&children, EPILOG_SECONDS, epilogs, NULL);
}

static void consider_epilogs(const char *node, const struct stuck *stuck, struct sf_neighbours *neighbours)
{
	struct sf_epilogs epilogs;

	neighbours->unknown |= find_epilogs(&epilogs) < 0;
	for (size_t i = 0; i < epilogs.n; i++)
		if (strcmp(epilogs.at[i].node, node) == 0 && !is_stuck(stuck, epilogs.at[i].job))
			sf_neighbours_add(neighbours, epilogs.at[i].job);
}

void sf_neighbours_find(const char *node, struct sf_neighbours *neighbours)
{
	SF_FREE struct sf_paths dirs = { 0 };
	struct stuck stuck = { 0 };

	read_stuck(node, &stuck);
	*neighbours =
		(struct sf_neighbours){ .unknown = stuck.place.version && sf_cgroup_jobs(&stuck.place, &dirs) < 0 };
	SF_EACH(dir, dirs)
		consider_cgroup(&stuck, dir->text, neighbours);
	if (!neighbours->n)
		consider_epilogs(node, &stuck, neighbours);
	free(stuck.jobs.at);
	free(stuck.processes.at);
}

/* A slurmstepd that Slurm has given up on may have left its cgroup. */
static void add_leftovers(const struct sf_incident *incident, const struct sf_epilogs *epilogs,
			  struct sf_leftovers *leftovers)
{
	SF_FREE struct sf_pids stepds = { 0 };
	struct sf_task task;

	SF_EACH(step, incident->steps)
		leftovers->ending |= sf_task_status((pid_t)step->process, &task) &&
				     sf_task_is_daemon(&task, "slurmstepd") && sf_proc_alive(task.pid);
	for (size_t i = 0; i < epilogs->n; i++)
		leftovers->ending |=
			epilogs->at[i].job == incident->state.job && strcmp(epilogs->at[i].node, incident->node) == 0;
	if (incident->place.version)
		sf_cgroup_stepds(&incident->place, &stepds);
	leftovers->other_steps |= stepds.n > 0;
}

void sf_leftovers_find(const char *node, struct sf_leftovers *leftovers)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	SF_FREE struct sf_store_entries entries = { 0 };
	struct sf_epilogs epilogs;

	*leftovers =
		(struct sf_leftovers){ .ending = find_epilogs(&epilogs) < 0 || sf_store_list_incidents(&entries) < 0 };
	SF_EACH(entry, entries) {
		enum sf_tristate found =
			strcmp(entry->node, node) == 0 ? sf_store_load_incident(entry, &incident) : SF_NO;

		leftovers->ending |= found == SF_UNKNOWN;
		/* A process id from before a reboot means nothing. */
		if (found == SF_YES && !incident.state.hung && incident.state.opened_at > 0)
			add_leftovers(&incident, &epilogs, leftovers);
	}
}
