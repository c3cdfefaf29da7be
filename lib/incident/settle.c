#include "lib/incident/settle.h"

#include "lib/base/program.h"
#include "lib/fence/decide.h"
#include "lib/incident/fence.h"

#include <time.h>

#define SLURM_SECONDS 20
#define CHECK_SECONDS 30
/* A node that we have resumed this often within a day is flapping. */
#define MOST_RESUMES 3
#define DAY 86400

static const char *deed(const struct sf_incident *incident)
{
	return incident->fence.downed ? "Downed" : "Drained";
}

static void note_kept(struct sf_incident *incident, const char *why)
{
	sf_fence_note(incident, incident->fence.downed ? "downed" : "drained", "%s. %s", deed(incident), why);
}

/* Counts the resumes of the last day. With add, counts this one too from now on. */
static int recent_resumes(const char *node, bool add)
{
	SF_FREE struct sf_buf kept = { 0 };
	char name[SF_PATH], text[256], *at = text;
	int count = 0;

	SF_SET(name, "resumes.%s", node);
	sf_file_read(sf_roots.run, name, text, sizeof(text));
	for (long long when; (when = strtoll(at, &at, 10)) > 0;) {
		if (time(NULL) - when >= DAY)
			continue;
		sf_buf_printf(&kept, "%lld\n", when);
		count++;
	}
	sf_buf_printf(&kept, "%lld\n", (long long)time(NULL));
	if (add)
		sf_file_replace(sf_roots.run, name, kept.data, kept.length, SF_FILE_PRIVATE, NULL);
	return count;
}

/* NULL if nothing speaks against resuming the node. */
static const char *objection(const struct sf_incident *incident, const struct sf_config *config, bool others_open)
{
	if (!config->auto_resume)
		return "The node waits to be resumed.";
	if (!incident->fence.drained || !incident->fence.earlier_known || incident->fence.earlier[0])
		return "Not resumed: someone else may have drained the node too.";
	if (others_open)
		return "Not resumed: another incident is open.";
	if (recent_resumes(incident->node, false) >= MOST_RESUMES)
		return "Not resumed: the node is flapping, with three resumes within a day.";
	return NULL;
}

/* Runs before the node is read, so that the reading is fresh when we act on it. */
static bool passes_check(struct sf_incident *incident, const struct sf_config *config, struct sf_err *failure)
{
	struct sf_siblings siblings;

	sf_siblings_read(incident, &siblings);
	if (objection(incident, config, siblings.any_open))
		return sf_fail(failure, "another incident was open") == 0;
	return !config->resume_check_program[0] ||
	       sf_program_run(config->resume_check_program, sf_incident_document(incident), CHECK_SECONDS, failure) ==
		       0;
}

static int finish(struct sf_visit *visit, const struct sf_config *config, const char *failed_check, struct sf_err *err)
{
	struct sf_incident *incident = visit->incident;
	const char *against = objection(incident, config, visit->siblings.any_open);
	char text[sizeof(struct sf_err) + 32];

	/* A resume would call it off. */
	if (!against && visit->node.rebooting)
		against = "Not resumed: a reboot has been asked for.";
	if (!against && !failed_check) {
		if (sf_slurm_change(&visit->slurm, SF_SLURM_RESUME, NULL, err) < 0)
			return -1;
		recent_resumes(incident->node, true);
		visit->spell.id[0] = '\0';
		sf_spell_save(incident->node, &visit->spell);
		sf_fence_note(incident, "resumed", "%s, and resumed once it had cleared.", deed(incident));
		return 0;
	}
	if (sf_visit_refresh_reason(visit, err) < 0)
		return -1;
	SF_SET(text, "Not resumed: %s.", failed_check ? failed_check : "");
	note_kept(incident, against ? against : text);
	return 0;
}

int sf_settle(struct sf_incident *incident, const struct sf_config *config, struct sf_err *err)
{
	struct sf_err failure;
	bool passed = passes_check(incident, config, &failure);
	SF_VISIT(visit, incident, config, sf_now() + SLURM_SECONDS);
	const struct sf_fence *fence = &incident->fence;

	if (sf_visit_begin(&visit, err) < 0)
		return -1;
	if (fence->released)
		return 0;
	if (!fence->drained && (!visit.stock || !visit.node.drain)) {
		sf_fence_note(incident, "none", "None: the job ended before the node could be drained.");
	} else if (visit.siblings.heir[0]) {
		if (!sf_reason_is(visit.node.reason, visit.siblings.heir) &&
		    sf_visit_send(&visit, SF_SLURM_REASON, visit.siblings.heir, err) < 0)
			return -1;
		note_kept(incident, "The node stays so, for another incident.");
	} else if (fence->earlier[0]) {
		if (sf_slurm_change(&visit.slurm, SF_SLURM_REASON, fence->earlier, err) < 0)
			return -1;
		sf_fence_note(incident, "restored",
			      "%s. The node has its earlier reason back, and stays out of service.", deed(incident));
	} else {
		return finish(&visit, config, passed ? NULL : failure.text, err);
	}
	return 0;
}
