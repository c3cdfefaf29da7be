#include "lib/incident/hung_incident.h"

#include "lib/incident/store.h"

static const struct sf_hung_mount *find(const struct sf_hung_mounts *mounts, int64_t number)
{
	SF_EACH(mount, *mounts)
		if (mount->number == number)
			return mount;
	return NULL;
}

const struct sf_hung_mount *sf_hung_incident_finding(const struct sf_incident *incident, struct sf_hung_mounts *mounts)
{
	return sf_hung_mounts_load(mounts) == SF_YES ? find(mounts, incident->hung_mount.number) : NULL;
}

enum sf_tristate sf_hung_incident_remains(const struct sf_incident *incident)
{
	SF_AUTO(sf_hung_mounts_free) struct sf_hung_mounts mounts = { 0 };

	return sf_hung_mounts_load(&mounts) == SF_UNKNOWN ? SF_UNKNOWN :
	       find(&mounts, incident->hung_mount.number) ? SF_YES :
							    SF_NO;
}

/* An item that does not fit whole is left out. */
static void add_to_list(char *list, size_t size, const char *item)
{
	size_t length = strlen(list);

	if (!sf_list_has(list, ',', item) && !sf_format(list + length, size - length, "%s%s", length ? "," : "", item))
		list[length] = '\0';
}

void sf_hung_incident_update(struct sf_incident *incident, const struct sf_hung_mount *mount)
{
	struct sf_evidence *evidence = &incident->evidence;
	struct sf_blocked_place *blocked =
		evidence->blocked_places.n ? evidence->blocked_places.at : SF_PUSH(evidence->blocked_places);
	char id[24];

	evidence->taken = true;
	evidence->diagnosis = mount->blocked.diagnosis;
	evidence->where = mount->blocked.where;
	evidence->waiting = SF_MAX(evidence->waiting, mount->blocked.threads);
	if (blocked)
		*blocked = mount->blocked;
	SF_EACH(job, mount->jobs)
		if (strcmp(job->node, incident->node) == 0 && SF_SET(id, "%lld", (long long)job->id))
			add_to_list(incident->hung_mount.jobs, sizeof(incident->hung_mount.jobs), id);
	sf_incident_sum_up(incident);
}

enum sf_progress sf_hung_incident_sample(struct sf_incident *incident)
{
	SF_AUTO(sf_hung_mounts_free) struct sf_hung_mounts mounts = { 0 };
	const struct sf_hung_mount *mount = sf_hung_incident_finding(incident, &mounts);
	const struct sf_incident_hung_mount before = incident->hung_mount;

	if (mount)
		sf_hung_incident_update(incident, mount);
	sf_hung_incident_relate(incident);
	incident->state.unpublished |= strcmp(before.jobs, incident->hung_mount.jobs) != 0 ||
				       strcmp(before.related, incident->hung_mount.related) != 0;
	return incident->state.progress;
}

static void find_earlier_hang(struct sf_incident *incident)
{
	SF_AUTO(sf_hung_mounts_free) struct sf_hung_mounts mounts = { 0 };

	sf_hung_mounts_load(&mounts);
	SF_EACH(mount, mounts) {
		if (incident->hung_mount.number || !sf_hung_mount_job(mount, incident->state.job, incident->node))
			continue;
		incident->hung_mount.number = mount->number;
		incident->hung_mount.since = mount->since;
	}
}

void sf_hung_incident_relate(struct sf_incident *incident)
{
	SF_AUTO(sf_incident_free) struct sf_incident other = { 0 };
	SF_FREE struct sf_store_entries entries = { 0 };

	if (!incident->hung_mount.number)
		find_earlier_hang(incident);
	if (incident->hung_mount.number)
		sf_store_list_incidents(&entries);
	SF_EACH(entry, entries)
		if (strcmp(entry->node, incident->node) == 0 && sf_store_load_incident(entry, &other) == SF_YES &&
		    other.hung_mount.number == incident->hung_mount.number && other.state.hung != incident->state.hung)
			add_to_list(incident->hung_mount.related, sizeof(incident->hung_mount.related), other.state.id);
}
