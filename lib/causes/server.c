#include "lib/causes/server.h"

double sf_server_count(struct sf_server *server, int64_t answered, int64_t unanswered, bool first_of_series)
{
	bool moved = server->answered_at == 0 || server->answered != answered;

	if (moved) {
		server->requests_lost = server->ping_failed ? unanswered : SF_MIN(server->requests_lost, unanswered);
		server->outage_was_seen |= server->ping_failed;
		server->ping_failed = false;
		server->answered = answered;
		server->answered_at = sf_now();
	}
	server->waiting = unanswered;
	return moved && !first_of_series ? -1 : sf_now() - server->answered_at;
}

bool sf_server_decide(struct sf_server *server, enum sf_server_state state, const char *predicate)
{
	server->state = state;
	SF_SET(server->text, "%s %s.", server->name, predicate);
	return true;
}

bool sf_server_decide_silent(struct sf_server *server, const char *verb, double seconds)
{
	char predicate[128];

	if (server->waiting == 1)
		SF_SET(predicate, "has not %s its one request in %s", verb, sf_span(seconds).text);
	else
		SF_SET(predicate, "has %s none of %s requests in %s", verb, sf_count(server->waiting).text,
		       sf_span(seconds).text);
	return sf_server_decide(server, SF_SERVER_SILENT, predicate);
}
