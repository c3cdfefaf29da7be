#include "lib/incident/hung_incident.h"

#include "lib/incident/store.h"

static const struct sf_hung *find(const struct sf_hungs *hungs, int64_t number)
{
	SF_EACH(hung, *hungs)
		if (hung->number == number)
			return hung;
	return NULL;
}

const struct sf_hung *sf_hung_incident_finding(const struct sf_incident *incident, struct sf_hungs *hungs)
{
	return sf_hungs_load(hungs) == SF_YES ? find(hungs, incident->hang.number) : NULL;
}

enum sf_tristate sf_hung_incident_remains(const struct sf_incident *incident)
{
	SF_AUTO(sf_hungs_free) struct sf_hungs hungs = { 0 };

	return sf_hungs_load(&hungs) == SF_UNKNOWN ? SF_UNKNOWN : find(&hungs, incident->hang.number) ? SF_YES : SF_NO;
}

/* An item that does not fit whole is left out. */
static void add_to_list(char *list, size_t size, const char *item)
{
	size_t length = strlen(list);

	if (!sf_list_has(list, ',', item) && !sf_format(list + length, size - length, "%s%s", length ? "," : "", item))
		list[length] = '\0';
}

void sf_hung_incident_update(struct sf_incident *incident, const struct sf_hung *hung)
{
	struct sf_evidence *evidence = &incident->evidence;
	struct sf_hang *hang = evidence->hangs.n ? evidence->hangs.at : SF_PUSH(evidence->hangs);
	char id[24];

	evidence->taken = true;
	evidence->diagnosis = hung->hang.diagnosis;
	evidence->where = hung->hang.where;
	evidence->waiting = SF_MAX(evidence->waiting, hung->hang.threads);
	if (hang)
		*hang = hung->hang;
	SF_EACH(job, hung->jobs)
		if (strcmp(job->node, incident->node) == 0 && SF_SET(id, "%lld", (long long)job->id))
			add_to_list(incident->hang.jobs, sizeof(incident->hang.jobs), id);
	sf_incident_sum_up(incident);
}

enum sf_progress sf_hung_incident_sample(struct sf_incident *incident)
{
	SF_AUTO(sf_hungs_free) struct sf_hungs hungs = { 0 };
	const struct sf_hung *hung = sf_hung_incident_finding(incident, &hungs);
	const struct sf_incident_hang before = incident->hang;

	if (hung)
		sf_hung_incident_update(incident, hung);
	sf_hung_incident_relate(incident);
	incident->state.unpublished |=
		strcmp(before.jobs, incident->hang.jobs) != 0 || strcmp(before.related, incident->hang.related) != 0;
	return incident->state.progress;
}

static void find_earlier_hang(struct sf_incident *incident)
{
	SF_AUTO(sf_hungs_free) struct sf_hungs hungs = { 0 };

	sf_hungs_load(&hungs);
	SF_EACH(hung, hungs) {
		SF_EACH(job, hung->jobs) {
			if (job->id != incident->state.job || incident->hang.number)
				continue;
			incident->hang.number = hung->number;
			incident->hang.since = hung->since;
		}
	}
}

void sf_hung_incident_relate(struct sf_incident *incident)
{
	SF_AUTO(sf_incident_free) struct sf_incident other = { 0 };
	SF_FREE struct sf_store_entries entries = { 0 };

	if (!incident->hang.number)
		find_earlier_hang(incident);
	if (incident->hang.number)
		sf_store_list_incidents(&entries);
	SF_EACH(entry, entries)
		if (strcmp(entry->node, incident->node) == 0 && sf_store_load_incident(entry, &other) == SF_YES &&
		    other.hang.number == incident->hang.number && other.state.hung != incident->state.hung)
			add_to_list(incident->hang.related, sizeof(incident->hang.related), other.state.id);
}
