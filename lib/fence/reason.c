#include "lib/fence/reason.h"

#include <inttypes.h>

static bool is_appended_by_slurm(const char *rest)
{
	static const char *const additions[] = { (" : " SF_REASON_SILENT), SF_REASON_REBOOT_ISSUED,
						 SF_REASON_REBOOT_TIMED_OUT, " : reboot complete",
						 " : ResumeTimeout reached" };

	for (size_t i = 0; i < SF_LEN(additions);) {
		bool found = sf_starts(rest, additions[i]);

		rest += found ? strlen(additions[i]) : 0;
		i = found ? 0 : i + 1;
	}
	return !*rest;
}

bool sf_reason_is_stock(const char *reason)
{
	static const char *const phrases[] = { SF_REASON_STUCK, "Job step not running", "batch job complete failure" };

	for (size_t i = 0; i < SF_LEN(phrases); i++) {
		if (!sf_starts(reason, phrases[i]))
			continue;

		const char *rest = reason + strlen(phrases[i]);

		/* From 25.05: " (JobId=N StepId=X)". */
		if (sf_starts(rest, " (") && strchr(rest, ')') && strstr(rest, "Id="))
			rest = strchr(rest, ')') + 1;
		return is_appended_by_slurm(rest);
	}
	return false;
}

bool sf_reason_is(const char *reason, const char *text)
{
	return *text && sf_starts(reason, text) && is_appended_by_slurm(reason + strlen(text));
}

bool sf_reason_names(const char *reason, const char *id)
{
	const char *named = strstr(reason, " report=");

	named = named ? named + strlen(" report=") : "";
	return sf_starts(named, id) && strcspn(named, "; ") == strlen(id);
}

bool sf_reason_has_timed_out(const char *reason)
{
	return strstr(reason, SF_REASON_REBOOT_TIMED_OUT);
}

/* How much of the text fits in that room. A cut leaves no half of a name or of a number. */
static int fitting(const char *text, int room)
{
	if ((int)strlen(text) <= room)
		return room;
	while (room > 0 && !strchr(", ", text[room]))
		room--;
	return room;
}

void sf_reason_compose(const struct sf_incident_state *incident, const struct sf_node_drain *drain,
		       const struct sf_config *config, bool resume_refused, char reason[SF_REASON_SIZE])
{
	/* The reason shows the doubt, so that after a reboot an older copy of the drain cannot resume the node. */
	const char *earlier =
		drain->earlier[0] || drain->earlier_known || !config->auto_resume ? drain->earlier : "unknown";
	bool gone = !sf_incident_is_open(incident);
	char head[80], cleared[SF_REASON_SIZE], tail[96];
	const char *tag = gone ? "OK" : incident->cause->tag;

	/* After a reboot, nobody has seen the mount answer. */
	bool refused = resume_refused || (incident->hung && incident->rebooted);

	if (incident->hung)
		SF_SET(head, SF_REASON_HUNG ":%s ", tag);
	else
		SF_SET(head, SF_REASON_STUCK ":%s job=%" PRId64 ".%s ", tag, incident->job, incident->step);
	SF_SET(tail, "%s report=%s%s",
	       gone                              ? (refused ? SF_REASON_REFUSED : "") :
	       drain->reboot == SF_REBOOT_FAILED ? SF_REASON_NO_REBOOT :
						   "",
	       incident->id, *earlier ? "; was: " : "");
	if (gone)
		SF_SET(cleared, "%s %s; cause was %s%s%s",
		       incident->rebooted ? "gone with a reboot within" : "cleared after",
		       sf_span((double)incident->lasted).text, incident->cause->name, incident->keys,
		       incident->hung_since ? sf_utc(incident->hung_since, " since=" SF_ISO_DATE).text : "");

	const char *description = gone ? cleared : incident->brief;
	int room = SF_REASON_SIZE - 1 - (int)(strlen(head) + strlen(tail));

	sf_format(reason, SF_REASON_SIZE, "%s%.*s%s%s", head,
		  fitting(description, room - (int)strnlen(earlier, (size_t)room / 2)), description, tail, earlier);
	sf_plain(reason);
}
