#include "lib/evidence/hung_mount.h"

#include "lib/evidence/verdict.h"

#define PAUSE_SECONDS 30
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

static bool shows_fault(const struct sf_blocked_place *blocked, const struct sf_hung_reading *reading)
{
	return (is_frozen(blocked) && reading->threads) || reading->server.certain;
}

static bool has_worked(const struct sf_server *before, const struct sf_server *now)
{
	return now->answer == SF_SERVER_WORKING || (before->certain && !now->certain && now->answer) ||
	       (before->named.since > 0 && now->named.id == before->named.id && now->named.since > before->named.since);
}

static bool has_ended(const struct sf_hung_mount *mount, const struct sf_hung_reading *reading)
{
	if (reading->threads)
		return !mount->proven && !reading->server.certain && reading->moved_at > mount->opened_at;
	return !reading->unsure && !(mount->proven && reading->server.certain);
}

enum sf_hung_change sf_hung_mount_judge(struct sf_hung_mount *mount, const struct sf_hung_reading *reading, double now,
					double hold)
{
	/* A thread with an excuse waits for something else than the work that the server does for others. */
	const bool excused = mount->blocked.diagnosis.excuse && !reading->server.certain && !mount->proven;
	const bool worked = !excused && has_worked(&mount->blocked.server, &reading->server);
	const bool other_target = reading->server.named.id != mount->blocked.server.named.id;
	const bool reading_failed = reading->server.read_at > 0 &&
				    reading->server.read_at == mount->blocked.server.read_at &&
				    !is_frozen(&mount->blocked);

	mount->blocked.server = reading->server;
	mount->blocked.threads = reading->threads;
	if (mount->number && (worked || has_ended(mount, reading)))
		return SF_HUNG_ENDS;
	if (!reading->threads)
		return mount->number ? SF_HUNG_STAYS : SF_HUNG_ENDS;
	if (worked || mount->since_at == 0)
		mount->since_at = worked ? now : reading->waiting_at;
	if (worked || !reading->direct || !shows_fault(&mount->blocked, reading))
		mount->silent_at = 0;
	else if (mount->silent_at == 0 || other_target || reading_failed)
		mount->silent_at = now;
	mount->proven |= mount->silent_at > 0 && now - mount->silent_at >= hold && now - reading->waiting_at >= hold;
	mount->holds_two_users |= mount->number && reading->second_user_at > 0 &&
				  now - SF_MAX(reading->second_user_at, mount->since_at) >= SF_TWO_USERS_HOLDS * hold;
	if (mount->number)
		return SF_HUNG_STAYS;

	/* With no proof from the kernel, no thread may have run at all. */
	bool still = mount->silent_at == 0 &&
		     now - SF_MAX(SF_MAX(reading->moved_at, reading->waiting_at), mount->since_at) >= hold;

	if (!mount->proven && !still)
		return SF_HUNG_STAYS;
	mount->opened_at = now;
	return SF_HUNG_OPENS;
}

/* A program that gives up and tries again at once has not stopped waiting. */
void sf_hung_job_follow(struct sf_hung_job *job, int64_t since, int64_t date)
{
	if (!since) {
		job->has_stopped_waiting |= date - job->seen > PAUSE_SECONDS;
		return;
	}
	if (!job->since || job->has_stopped_waiting)
		job->since = SF_MAX(since, job->seen + 1);
	job->has_stopped_waiting = false;
	job->seen = date;
}

/* The file behind a loop device may be on a user's own mount. */
bool sf_hung_mount_is_sites(const struct sf_hung_mount *mount)
{
	const struct sf_where *where = &mount->blocked.where;

	return (mount->proven || mount->holds_two_users) && where->public &&
	       (is_frozen(&mount->blocked) || !sf_starts(where->device, "/dev/loop"));
}

/* The jobs are sorted. With several slurmd on the host, one may be there for each of its nodes. */
static void name_jobs(const struct sf_hung_mount *mount, struct sf_buf *text)
{
	size_t count = 0;

	sf_buf_printf(text, "job%s ", mount->jobs.n && mount->jobs.at->id == SF_LAST(mount->jobs).id ? "" : "s");
	SF_EACH(job, mount->jobs)
		if ((job == mount->jobs.at || job[-1].id != job->id) && count++ < MOST_NAMED)
			sf_buf_printf(text, "%s%lld", count > 1 ? ", " : "", (long long)job->id);
	if (count > MOST_NAMED)
		sf_buf_printf(text, " and %zu more", count - MOST_NAMED);
}

struct sf_line sf_hung_mount_evidence(const struct sf_hung_mount *mount)
{
	const struct sf_blocked_place *blocked = &mount->blocked;
	SF_FREE struct sf_buf text = { 0 };
	struct sf_line line;

	name_jobs(mount, &text);
	sf_buf_printf(&text, " hung in %s", sf_verdict_blocked_place(blocked).text);
	if (blocked->server.text[0])
		sf_buf_printf(&text, "; %.*s", (int)strlen(blocked->server.text) - 1, blocked->server.text);
	if (!mount->proven)
		sf_buf_printf(&text, "; it is not proven that the server is at fault");
	SF_SET(line.text, "%s", sf_buf_text(&text));
	sf_plain(line.text);
	return line;
}
