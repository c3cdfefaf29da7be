#include "lib/evidence/server.h"

#include "lib/evidence/clues.h"
#include "lib/kernel/nfs_ping.h"
#include "lib/kernel/requests.h"

#define QUIET_SECONDS 1.2
#define PING_SECONDS 0.3
#define MOUNTSTATS_BYTES (64 << 20)

/* Returns for how long the count has stood still, or -1 if it has moved within this series. */
static double seconds_quiet(const struct sf_requests *requests, bool first_of_series, struct sf_server *server)
{
	bool moved = server->answered_at == 0 || server->answered != requests->answered;

	if (moved) {
		if (server->left_waiting < 0 || server->left_waiting > requests->unanswered)
			server->left_waiting = requests->unanswered + 1;
		server->answered = requests->answered;
		server->answered_at = sf_now();
	}
	return moved && !first_of_series ? -1 : sf_now() - server->answered_at;
}

static bool decide(struct sf_server *server, enum sf_server_state state, const char *predicate)
{
	server->state = state;
	SF_SET(server->text, "%s %s.", server->name, predicate);
	return true;
}

static bool decide_unanswered(struct sf_server *server, const char *verb, int64_t requests, double seconds)
{
	char predicate[128];

	if (requests == 1)
		SF_SET(predicate, "has not %s its one request in %s", verb, sf_span(seconds).text);
	else
		SF_SET(predicate, "has %s none of %s requests in %s", verb, sf_count(requests).text,
		       sf_span(seconds).text);
	return decide(server, SF_SERVER_SILENT, predicate);
}

static bool read_nfs(const struct sf_where *where, bool first_of_series, struct sf_server *server)
{
	SF_FREE struct sf_buf mountstats = { 0 };
	struct sf_requests requests;
	char point[SF_PATH];

	sf_file_load(sf_roots.proc, "self/mountstats", MOUNTSTATS_BYTES, &mountstats, NULL);
	SF_SET(point, "%s", where->mount);
	if (!sf_nfs_requests(sf_buf_text(&mountstats), sf_plain(point), &requests))
		return true;
	SF_SET(server->name, "%s", where->server);

	double quiet = seconds_quiet(&requests, first_of_series, server);

	server->waiting = requests.unanswered;
	if (quiet < 0)
		return decide(server, SF_SERVER_ANSWERS, "answers this node's requests");
	if (quiet < QUIET_SECONDS)
		return false;
	/*
	 * Requests that an outage has lost stay unanswered for good, and a client with nothing to send closes its
	 * connection. Neither is excused unless a ping has shown the outage: a server that answered pings throughout
	 * may be sitting on those requests.
	 */
	bool excused = requests.unanswered ? requests.unanswered < server->left_waiting :
					     !requests.idle_seconds && server->left_waiting;
	bool turns_quiet = (requests.unanswered || !requests.idle_seconds) && server->left_waiting >= 0 &&
			   server->pinged_at < server->answered_at;
	enum sf_tristate ping = excused || turns_quiet ? sf_nfs_ping(where->number, PING_SECONDS) : SF_UNKNOWN;

	if (excused && ping == SF_YES)
		return decide(server, SF_SERVER_ANSWERS,
			      "answers a ping again, and has left no new request unanswered");
	if (turns_quiet && !excused)
		server->pinged_at = sf_now();
	if (ping == SF_NO && !excused)
		server->left_waiting = -1;
	if (requests.unanswered)
		return decide_unanswered(server, "answered", requests.unanswered,
					 SF_MAX(quiet, (double)requests.idle_seconds));
	/* Either requests wait unsent, or the client has had none to send and has closed the connection. */
	if (!requests.idle_seconds)
		return decide(server, SF_SERVER_UNKNOWN, "has no connection with this node");
	return decide(server, SF_SERVER_ANSWERS, "has answered every request that this node has sent");
}

static bool read_block(const struct sf_where *where, bool first_of_series, struct sf_server *server)
{
	struct sf_requests requests;
	char flag[64];

	SF_SET(server->name, "%s", where->device);
	SF_SET(flag, "dev/block/%s/dm/suspended", where->number);
	if (where->suspended && sf_file_number(sf_roots.sys, flag) != 0)
		return decide(server, SF_SERVER_SILENT, "is suspended, and accepts no requests");
	if (!sf_block_requests(where->number, &requests))
		return true;

	double quiet = seconds_quiet(&requests, first_of_series, server);

	server->waiting = requests.unanswered;
	if (quiet < 0)
		return decide(server, SF_SERVER_ANSWERS, "completes requests");
	if (quiet < QUIET_SECONDS)
		return false;
	/* A queue that has been stopped holds its requests back uncounted, so none in flight proves nothing. */
	server->state = SF_SERVER_UNKNOWN;
	return !requests.unanswered || decide_unanswered(server, "completed", requests.unanswered, quiet);
}

static bool read_lustre(const struct sf_where *where, const char *log, struct sf_server *server)
{
	const char *slash = strstr(where->source, ":/");
	struct sf_lustre_targets targets;
	char filesystem[SF_NAME], predicate[128];

	SF_SET(filesystem, "%.*s", slash ? (int)strcspn(slash + 2, "/") : 0, slash ? slash + 2 : "");
	sf_lustre_targets(filesystem, &targets);
	if (!targets.count) {
		SF_FREE struct sf_clues *clues = calloc(1, sizeof(*clues));

		if (clues)
			sf_clues_read_kernel_log(clues, log);

		const struct sf_clue *clue = clues ? sf_clues_about(clues, sf_cause_named("lustre")) : NULL;

		if (clue && sf_starts(clue->server.name, filesystem))
			*server = clue->server;
		return true;
	}
	server->waiting = targets.in_flight;
	if (!targets.lost) {
		SF_SET(server->name, "Lustre %s", filesystem);
		SF_SET(predicate, "is connected to all of its %s", sf_counted(targets.count, "target").text);
		return decide(server, SF_SERVER_ANSWERS, predicate);
	}
	SF_SET(server->name, "%s at %s", targets.name, targets.address);
	SF_SET(predicate, "is in state %s; %s of %s not connected", targets.state, sf_count(targets.lost).text,
	       sf_counted(targets.count, "target").text);
	return decide(server, SF_SERVER_SILENT, predicate);
}

bool sf_server_read(const struct sf_where *where, const char *log, bool first_of_series, struct sf_server *server)
{
	if (sf_matches("nfs nfs4", where->type))
		return read_nfs(where, first_of_series, server);
	if (sf_matches("lustre", where->type))
		return read_lustre(where, log, server);
	return !where->device[0] || read_block(where, first_of_series, server);
}
