#include "lib/incident/neighbours.h"

#include "lib/kernel/host.h"
#include "lib/slurm/stepd.h"

#define EPILOG_SECONDS 1.5
#define MOST_NAMED 6

void sf_neighbours_add(struct sf_neighbours *neighbours, uint32_t job)
{
	SF_EACH(known, neighbours->jobs)
		if (*known == job)
			return;

	uint32_t *slot = SF_PUSH(neighbours->jobs);

	if (slot)
		*slot = job;
	else
		neighbours->unknown = true;
}

static void consider(const struct sf_incident *incident, uint32_t job, struct sf_neighbours *neighbours)
{
	if (job != incident->job && !sf_incident_covers(incident->node, job, 0))
		sf_neighbours_add(neighbours, job);
}

static void consider_cgroup(const struct sf_incident *incident, const char *dir, struct sf_neighbours *neighbours)
{
	struct sf_place place = { .version = incident->place.version };
	SF_FREE struct sf_pids stepds = { 0 };
	struct sf_stepd_identity identity;
	const char *name = strrchr(dir, '/') + 1;

	/* A folder with no slurmstepd is what an earlier job left behind. */
	SF_SET(place.job, "%s", dir);
	sf_cgroup_stepds(&place, &stepds);
	if (strcmp(dir, incident->place.job) == 0) {
		SF_EACH(stepd, stepds)
			neighbours->own_steps |= !sf_incident_has_process(incident, *stepd);
	} else if (stepds.n && sf_starts(name, "job_")) {
		consider(incident, (uint32_t)strtoul(name + strlen("job_"), NULL, 10), neighbours);
	} else if (stepds.n) {
		/* From 26.05 the folder's name is not the job's id. */
		if (sf_stepd_identify(stepds.at[0], &identity))
			consider(incident, identity.job, neighbours);
		else
			neighbours->unknown = true;
	}
}

void sf_neighbours_find(const struct sf_incident *incident, struct sf_neighbours *neighbours)
{
	SF_FREE struct sf_paths dirs = { 0 };
	SF_FREE struct sf_pids children = { 0 };
	struct sf_epilogs epilogs;

	if (incident->place.version)
		sf_cgroup_jobs(&incident->place, &dirs);
	SF_EACH(dir, dirs)
		consider_cgroup(incident, dir->text, neighbours);
	if (neighbours->jobs.n)
		return;
	sf_slurmd_children(sf_slurmd_pid(), &children);
	if (sf_epilogs_find(&children, EPILOG_SECONDS, &epilogs, NULL) < 0)
		neighbours->unknown = true;
	for (size_t i = 0; i < epilogs.n; i++)
		if (strcmp(epilogs.at[i].node, incident->node) == 0)
			consider(incident, epilogs.at[i].job, neighbours);
}

struct sf_name sf_neighbours_text(const struct sf_neighbours *neighbours)
{
	SF_FREE struct sf_buf list = { 0 };
	size_t n = neighbours->jobs.n, named = SF_MIN(n, MOST_NAMED);
	struct sf_name text;

	for (size_t i = 0; i < named; i++)
		sf_buf_printf(&list, "%s%u", i == 0 ? "" : i + 1 == n ? " and " : ", ", neighbours->jobs.at[i]);
	if (n > named)
		sf_buf_printf(&list, " and %zu more", n - named);
	if (n)
		SF_SET(text.text, "job%s %s run%s here", n > 1 ? "s" : "", sf_buf_text(&list), n > 1 ? "" : "s");
	else
		SF_SET(text.text, "the node may hold another job");
	return text;
}

void sf_siblings_read(const struct sf_incident *incident, struct sf_siblings *siblings)
{
	SF_AUTO(sf_incident_free) struct sf_incident other = { 0 };
	SF_FREE struct sf_names names = { 0 };

	memset(siblings, 0, sizeof(*siblings));
	sf_incident_list(&names);
	SF_EACH(name, names) {
		if (sf_incident_load(name->text, &other, NULL) < 0 || other.cleared ||
		    strcmp(other.node, incident->node) != 0 || strcmp(other.id, incident->id) == 0)
			continue;
		siblings->any_open = true;
		if (!other.fence.drained || other.fence.released ||
		    strcmp(other.fence.spell, incident->fence.spell) != 0)
			continue;
		siblings->newer_acting = strverscmp(other.id, incident->id) > 0;
		SF_SET(siblings->heir, "%s", other.fence.reason);
	}
}
