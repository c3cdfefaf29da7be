#include "lib/evidence/hung.h"

#include "lib/evidence/verdict.h"

#define MOST_NAMED 12

void sf_hung_free(struct sf_hung *hung)
{
	free(hung->jobs.at);
	free(hung->processes.at);
	free(hung->drained.at);
}

void sf_hungs_free(struct sf_hungs *hungs)
{
	SF_EACH(hung, *hungs)
		sf_hung_free(hung);
	free(hungs->at);
	*hungs = (struct sf_hungs){ 0 };
}

static bool is_frozen(const struct sf_hang *hang)
{
	return hang->diagnosis.activity == SF_ACTIVITY_FREEZE;
}

uint64_t sf_hung_key(const struct sf_hang *hang)
{
	const struct sf_where *where = &hang->where;
	char key[2 * SF_PATH];

	SF_SET(key, "%d %d %s", where->public, is_frozen(hang),
	       where->server[0] ? where->server :
	       where->number[0] ? where->number :
				  where->device);
	return sf_hash(key, strlen(key));
}

static bool is_nfs(const struct sf_hang *hang)
{
	return sf_matches("nfs nfs4", hang->where.type);
}

/* An NFS server that refuses connections has no request to leave unanswered. */
static bool looks_silent(const struct sf_hang *hang, const struct sf_hung_look *look)
{
	return (is_frozen(hang) && look->threads) || look->server.state == SF_SERVER_SILENT ||
	       (is_nfs(hang) && look->server.state == SF_SERVER_UNKNOWN && look->server.answered_at > 0);
}

/* Once the jobs have been killed, nothing on the node may send the server another request. */
static bool has_ended(const struct sf_hung *hung, const struct sf_hung_look *look)
{
	if (look->threads)
		return !hung->proven && look->moved_at > hung->opened_at;
	if (look->unsure)
		return false;
	if (!hung->proven)
		return true;
	return is_nfs(&hung->hang) ? look->reachable != SF_NO : look->server.state != SF_SERVER_SILENT;
}

enum sf_hung_turn sf_hung_judge(struct sf_hung *hung, const struct sf_hung_look *look, double now, double hold)
{
	const struct sf_server before = hung->hang.server;
	bool answered = (before.answered_at > 0 && look->server.answered != before.answered) ||
			(before.state == SF_SERVER_SILENT && look->server.state == SF_SERVER_ANSWERS) ||
			(hung->hang.where.suspended && look->server.answered_at > before.answered_at);

	hung->hang.server = look->server;
	hung->hang.threads = look->threads;
	if (hung->number && (answered || has_ended(hung, look)))
		return SF_HUNG_ENDS;
	if (!look->threads)
		return hung->number ? SF_HUNG_STAYS : SF_HUNG_ENDS;
	if (answered || hung->since_at == 0)
		hung->since_at = answered ? now : look->waiting_at;
	if (answered || !look->direct || !looks_silent(&hung->hang, look))
		hung->silent_at = 0;
	else if (hung->silent_at == 0)
		hung->silent_at = now;
	hung->proven |= hung->silent_at > 0 && now - hung->silent_at >= hold && now - look->waiting_at >= hold;
	if (hung->number)
		return SF_HUNG_STAYS;

	/* With no proof from the counters, no thread may have run at all. */
	bool still = hung->silent_at == 0 && now - SF_MAX(SF_MAX(look->moved_at, look->waiting_at),
							  SF_MAX(look->server.answered_at, hung->since_at)) >=
						     hold;

	if (!hung->proven && !still)
		return SF_HUNG_STAYS;
	hung->opened_at = now;
	return SF_HUNG_OPENS;
}

/* The file behind a loop device may be on a user's own mount. */
bool sf_hung_is_sites(const struct sf_hung *hung)
{
	const struct sf_where *where = &hung->hang.where;

	return hung->proven && where->public && (is_frozen(&hung->hang) || !sf_starts(where->device, "/dev/loop"));
}

struct sf_line sf_hung_evidence(const struct sf_hung *hung)
{
	const struct sf_hang *hang = &hung->hang;
	SF_FREE struct sf_buf text = { 0 };
	struct sf_line line;

	sf_buf_printf(&text, "job%s ", hung->jobs.n == 1 ? "" : "s");
	for (size_t i = 0; i < SF_MIN(hung->jobs.n, MOST_NAMED); i++)
		sf_buf_printf(&text, "%s%lld", i ? ", " : "", (long long)hung->jobs.at[i].id);
	if (hung->jobs.n > MOST_NAMED)
		sf_buf_printf(&text, " and %zu more", hung->jobs.n - MOST_NAMED);
	sf_buf_printf(&text, " hung in %s", sf_verdict_hang_place(hang).text);
	if (hang->server.text[0])
		sf_buf_printf(&text, "; %.*s", (int)strlen(hang->server.text) - 1, hang->server.text);
	else if (!hung->proven)
		sf_buf_printf(&text, "; the kernel does not show whether its server answers");
	SF_SET(line.text, "%s", sf_buf_text(&text));
	sf_plain(line.text);
	return line;
}
