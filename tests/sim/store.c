/* The run folder and ReportDir. Some histories pass every document through its real JSON, which is much slower. */
#include "tests/sim/sim.h"

#include "lib/incident/archive.h"
#include "lib/incident/incident_json.h"
#include "lib/incident/node_json.h"

struct folder {
	size_t n;
	struct stored_incident {
		struct sf_store_entry entry;
		bool there;
		struct sf_incident incident;
	} at[MOST_INCIDENTS];
};

static struct folder run, report_dir;
static struct stored_step {
	struct sf_store_entry entry;
	bool there;
	struct sf_stuck_step step;
} queue[MOST_STEPS];
static struct {
	bool there;
	struct sf_node_fence fence;
} nodes[HOST_NODES];

void store_reboot(bool run_is_kept)
{
	for (size_t i = 0; i < run.n && !run_is_kept; i++)
		if (run.at[i].there)
			judge_incident_removal(node_named(run.at[i].entry.node), run.at[i].incident.state.id);
	run.n = run_is_kept ? run.n : 0;
	for (size_t i = 0; i < MOST_STEPS; i++)
		queue[i].there = false;
	for (size_t i = 0; i < HOST_NODES; i++)
		nodes[i].there = false;
}

void store_reset(void)
{
	run.n = report_dir.n = 0;
	store_reboot(false);
}

static bool can_read(void)
{
	if (!survives())
		return false;
	if (!is_hindered(world.odds.read / 8))
		return true;
	TRACE("a read of the run folder fails");
	return false;
}

static bool can_write(void)
{
	if (!survives())
		return false;
	if (!is_hindered(world.run_full ? 1000 : world.odds.write))
		return true;
	if (!world.run_full)
		TRACE("a write to the run folder fails");
	return false;
}

/* The earlier reason comes last in both structs, and most of its 16 KiB are unused. */
static size_t used_size(const void *whole, const struct sf_node_drain *drain)
{
	return (size_t)(drain->earlier - (const char *)whole) + strlen(drain->earlier) + 1;
}

static void copy_incident(struct sf_incident *to, const struct sf_incident *from)
{
	void *steps = realloc(to->steps.at, MOST_STEPS * sizeof(*to->steps.at));
	struct sf_blocked_places blocked_places = { to->evidence.blocked_places.at, 0,
						    to->evidence.blocked_places.room };

	if (from->evidence.blocked_places.n && SF_GROW(blocked_places))
		*blocked_places.at = *from->evidence.blocked_places.at;
	memcpy(to, from, used_size(from, &from->drain));
	to->evidence.blocked_places = blocked_places;
	to->steps.at = steps;
	to->steps.room = MOST_STEPS;
	if (from->steps.n)
		memcpy(steps, from->steps.at, from->steps.n * sizeof(*from->steps.at));
}

static struct stored_incident *find(struct folder *folder, const struct sf_incident *incident)
{
	for (struct stored_incident *one = folder->at; one < folder->at + folder->n; one++)
		if (strcmp(one->incident.state.id, incident->state.id) == 0 &&
		    strcmp(one->entry.node, incident->node) == 0)
			return one;
	return NULL;
}

static void put(struct folder *folder, const struct sf_incident *incident)
{
	struct stored_incident *stored = find(folder, incident);

	if (!stored && folder->n == MOST_INCIDENTS)
		violated("6", "incidents open without end");
	if (!stored) {
		stored = &folder->at[folder->n++];
		stored->entry.job = (uint32_t)incident->state.job;
		SF_SET(stored->entry.name, "%s.%s", incident->state.id, incident->node);
		SF_SET(stored->entry.node, "%s", incident->node);
	}
	stored->there = true;
	if (world.through_json) {
		SF_JSON document = sf_incident_to_json(incident);

		sf_incident_from_json(document, &stored->incident);
	} else {
		copy_incident(&stored->incident, incident);
	}
}

static int add_entry(struct sf_store_entries *entries, const struct sf_store_entry *entry)
{
	struct sf_store_entry *added = SF_PUSH(*entries);

	if (added)
		*added = *entry;
	return added ? 0 : -1;
}

int sf_store_list_steps(struct sf_store_entries *entries)
{
	if (!can_read())
		return -1;
	for (int i = 0; i < world.step_count; i++)
		if (queue[i].there && add_entry(entries, &queue[i].entry) < 0)
			return -1;
	return 0;
}

int sf_store_list_incidents(struct sf_store_entries *entries)
{
	if (!can_read())
		return -1;
	for (size_t i = 0; i < run.n; i++)
		if (run.at[i].there && add_entry(entries, &run.at[i].entry) < 0)
			return -1;
	return 0;
}

int sf_store_queue_step(const struct sf_stuck_step *step)
{
	struct stored_step *stored = &queue[step->process - 1];
	struct step *real = step_of(step->process);

	if (!can_write()) {
		/* The watcher notices a run folder that stays full from one try to the next. */
		world.must_recover |= real->queued > 0 || real->refusals++;
		return -1;
	}
	*stored = (struct stored_step){ { { (char)step->process }, .job = real->job->id }, true, *step };
	memcpy(stored->entry.node, step->node, sizeof(step->node));
	real->queued = real->queued > 0 ? real->queued : world.time;
	return 0;
}

enum sf_tristate sf_store_load_step(const struct sf_store_entry *entry, struct sf_stuck_step *step)
{
	if (!can_read())
		return SF_UNKNOWN;
	*step = queue[entry->name[0] - 1].step;
	return queue[entry->name[0] - 1].there ? SF_YES : SF_NO;
}

void sf_store_remove_step(const struct sf_store_entry *entry)
{
	if (survives())
		queue[entry->name[0] - 1].there = false;
}

static struct stored_incident *named(const struct sf_store_entry *entry)
{
	for (struct stored_incident *one = run.at; one < run.at + run.n; one++)
		if (one->there && strcmp(one->entry.name, entry->name) == 0)
			return one;
	return NULL;
}

enum sf_tristate sf_store_load_incident(const struct sf_store_entry *entry, struct sf_incident *incident)
{
	if (!can_read())
		return SF_UNKNOWN;

	const struct stored_incident *stored = named(entry);

	if (stored)
		copy_incident(incident, &stored->incident);
	return stored ? SF_YES : SF_NO;
}

struct report report_for(const struct sf_incident *incident)
{
	const struct sf_incident_state *state = &incident->state;
	struct report report = { .node = node_named(incident->node),
				 .id = state->id,
				 .action = sf_action_names[state->action],
				 .reboot = sf_reboot_names[incident->drain.reboot],
				 .reason = state->reason,
				 .hang = incident->trigger == SF_TRIGGER_HUNG ? incident->hung_mount.number : 0,
				 .cleared = state->cleared,
				 .rebooted = state->rebooted,
				 .partial = state->partial,
				 .finished = state->phase == SF_INCIDENT_CLOSED,
				 .lasted_seconds = state->lasted };

	SF_EACH(step, incident->steps)
		report.steps |= 1U << step->process;
	return report;
}

static bool save(const struct sf_incident *incident, bool written)
{
	struct report report = report_for(incident);

	judge_incident_file(&report, written);
	if (written)
		put(&run, incident);
	return written;
}

int sf_store_save_incident(const struct sf_incident *incident)
{
	return save(incident, can_write()) ? 0 : -1;
}

void sf_store_remove_incident(const struct sf_store_entry *entry)
{
	struct stored_incident *stored = survives() ? named(entry) : NULL;

	if (!stored)
		return;
	stored->there = false;
	judge_incident_removal(node_named(entry->node), stored->incident.state.id);
}

bool sf_store_has_incident(const struct sf_incident *incident)
{
	const struct stored_incident *stored = find(&run, incident);

	return stored && stored->there;
}

enum sf_tristate sf_store_load_node(const char *node, struct sf_node_fence *fence)
{
	static const struct sf_node_fence none;
	int i = node_named(node);
	bool read = can_read();
	const struct sf_node_fence *from = read && nodes[i].there ? &nodes[i].fence : &none;

	memcpy(fence, from, used_size(from, &from->drain));
	return !read ? SF_UNKNOWN : nodes[i].there ? SF_YES : SF_NO;
}

int sf_store_save_node(const char *node, const struct sf_node_fence *fence)
{
	int i = node_named(node);
	bool saved = can_write();

	judge_node_file(i, saved);
	if (!saved)
		return -1;
	nodes[i].there = true;
	if (world.through_json) {
		SF_JSON document = sf_node_fence_to_json(fence);

		sf_node_fence_from_json(document, &nodes[i].fence);
	} else {
		memcpy(&nodes[i].fence, fence, used_size(fence, &fence->drain));
	}
	return 0;
}

int sf_archive_publish(const struct sf_incident *incident, const struct sf_config *settings, double seconds)
{
	struct report report = report_for(incident);

	(void)settings;
	if (!survives())
		return -1;
	story_note("publish");
	pass_time(is_hindered(world.report_dir_fails ? 1000 : 0) ? seconds : 0.05);
	if (world.report_dir_fails)
		return -1;
	put(&report_dir, incident);
	judge_publication(&report);
	/* The watcher looks again once the hooks that found the run folder full have ended. */
	world.must_recover |= !sf_store_has_incident(incident);
	return 0;
}

void sf_archive_prune(const struct sf_config *settings)
{
	(void)settings;
}

void store_recover(void)
{
	world.must_recover = false;
	for (struct stored_incident *one = report_dir.at; one < report_dir.at + report_dir.n; one++) {
		if (one->incident.state.phase == SF_INCIDENT_CLOSED || sf_store_has_incident(&one->incident))
			continue;
		TRACE("incident %s is brought back from ReportDir", one->incident.state.id);
		save(&one->incident, true);
	}
}

bool store_has_steps(void)
{
	for (int i = 0; i < world.step_count; i++)
		if (queue[i].there)
			return true;
	return false;
}

const struct sf_incident *store_incident_of(const struct step *step, bool in_report_dir)
{
	const struct folder *folder = in_report_dir ? &report_dir : &run;

	for (size_t i = folder->n; i--;)
		if (folder->at[i].there && sf_incident_has_process(&folder->at[i].incident, step->number))
			return &folder->at[i].incident;
	return NULL;
}

const struct sf_incident *store_hang_report(void)
{
	for (size_t i = report_dir.n; i--;)
		if (report_dir.at[i].incident.state.hung)
			return &report_dir.at[i].incident;
	return NULL;
}
