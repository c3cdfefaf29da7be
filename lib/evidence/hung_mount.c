#include "lib/evidence/hung_mount.h"

#include "lib/evidence/verdict.h"

#define MOST_NAMED 12

void sf_hung_mount_free(struct sf_hung_mount *mount)
{
	free(mount->jobs.at);
	free(mount->processes.at);
	free(mount->drained.at);
}

void sf_hung_mounts_free(struct sf_hung_mounts *mounts)
{
	SF_EACH(mount, *mounts)
		sf_hung_mount_free(mount);
	free(mounts->at);
	*mounts = (struct sf_hung_mounts){ 0 };
}

struct sf_hung_job *sf_hung_mount_job(const struct sf_hung_mount *mount, int64_t id, const char *node)
{
	SF_EACH(job, mount->jobs)
		if (job->id == id && strcmp(job->node, node) == 0)
			return job;
	return NULL;
}

static bool is_frozen(const struct sf_blocked_place *blocked)
{
	return blocked->diagnosis.activity == SF_ACTIVITY_FREEZE;
}

static bool takes_pings(const struct sf_blocked_place *blocked)
{
	return sf_cause_of_mount(blocked->where.type)->ping;
}

/* A server that refuses connections has no request to leave unanswered. */
static bool looks_silent(const struct sf_blocked_place *blocked, const struct sf_hung_reading *reading)
{
	return (is_frozen(blocked) && reading->threads) || reading->server.state == SF_SERVER_SILENT ||
	       (takes_pings(blocked) && reading->server.state == SF_SERVER_UNKNOWN && reading->server.answered_at > 0);
}

/* Once the jobs have been killed, nothing on the node may send the server another request. */
static bool has_ended(const struct sf_hung_mount *mount, const struct sf_hung_reading *reading)
{
	if (reading->threads)
		return !mount->proven && reading->moved_at > mount->opened_at;
	if (reading->unsure)
		return false;
	if (!mount->proven)
		return true;
	return takes_pings(&mount->blocked) ? reading->reachable != SF_NO : reading->server.state != SF_SERVER_SILENT;
}

enum sf_hung_change sf_hung_mount_judge(struct sf_hung_mount *mount, const struct sf_hung_reading *reading, double now,
					double hold)
{
	const struct sf_server before = mount->blocked.server;
	bool answered = (before.answered_at > 0 && reading->server.answered != before.answered) ||
			(before.state == SF_SERVER_SILENT && reading->server.state == SF_SERVER_ANSWERS) ||
			(mount->blocked.where.suspended && reading->server.answered_at > before.answered_at);

	mount->blocked.server = reading->server;
	mount->blocked.threads = reading->threads;
	if (mount->number && (answered || has_ended(mount, reading)))
		return SF_HUNG_ENDS;
	if (!reading->threads)
		return mount->number ? SF_HUNG_STAYS : SF_HUNG_ENDS;
	if (answered || mount->since_at == 0)
		mount->since_at = answered ? now : reading->waiting_at;
	if (answered || !reading->direct || !looks_silent(&mount->blocked, reading))
		mount->silent_at = 0;
	else if (mount->silent_at == 0)
		mount->silent_at = now;
	mount->proven |= mount->silent_at > 0 && now - mount->silent_at >= hold && now - reading->waiting_at >= hold;
	if (mount->number)
		return SF_HUNG_STAYS;

	/* With no proof from the counters, no thread may have run at all. */
	bool still = mount->silent_at == 0 && now - SF_MAX(SF_MAX(reading->moved_at, reading->waiting_at),
							   SF_MAX(reading->server.answered_at, mount->since_at)) >=
						      hold;

	if (!mount->proven && !still)
		return SF_HUNG_STAYS;
	mount->opened_at = now;
	return SF_HUNG_OPENS;
}

/* The file behind a loop device may be on a user's own mount. */
bool sf_hung_mount_is_sites(const struct sf_hung_mount *mount)
{
	const struct sf_where *where = &mount->blocked.where;

	return mount->proven && where->public && (is_frozen(&mount->blocked) || !sf_starts(where->device, "/dev/loop"));
}

struct sf_line sf_hung_mount_evidence(const struct sf_hung_mount *mount)
{
	const struct sf_blocked_place *blocked = &mount->blocked;
	SF_FREE struct sf_buf text = { 0 };
	struct sf_line line;

	sf_buf_printf(&text, "job%s ", mount->jobs.n == 1 ? "" : "s");
	for (size_t i = 0; i < SF_MIN(mount->jobs.n, MOST_NAMED); i++)
		sf_buf_printf(&text, "%s%lld", i ? ", " : "", (long long)mount->jobs.at[i].id);
	if (mount->jobs.n > MOST_NAMED)
		sf_buf_printf(&text, " and %zu more", mount->jobs.n - MOST_NAMED);
	sf_buf_printf(&text, " hung in %s", sf_verdict_blocked_place(blocked).text);
	if (blocked->server.text[0])
		sf_buf_printf(&text, "; %.*s", (int)strlen(blocked->server.text) - 1, blocked->server.text);
	else if (!mount->proven)
		sf_buf_printf(&text, "; the kernel does not show whether its server answers");
	SF_SET(line.text, "%s", sf_buf_text(&text));
	sf_plain(line.text);
	return line;
}
