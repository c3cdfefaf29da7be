/*
 * A server is judged by the target that has kept this node waiting for longest. That standstill may have begun in an
 * earlier series of readings.
 */
#include "lib/causes/judgement.h"

/* A server that is only slow can leave a request unanswered for this long. */
#define SLOW_SECONDS 40
/* An NFS client that has been told to wait asks again within 15 s. */
#define IDLE_SECONDS 20
/* More than pings and leases make between two readings, and for longer than a request that is sent again. */
#define TRAFFIC_BYTES 1024
#define TRAFFIC_STEPS 3
#define BACKLOG_BYTES 32768
#define BURST_BYTES 65536

static struct sf_standstill *standstill_of(struct sf_server *server, const struct sf_target *target)
{
	for (size_t i = 0; i < server->watched; i++)
		if (server->standstills[i].id == target->id)
			return &server->standstills[i];
	return NULL;
}

static bool keeps_waiting(const struct sf_target *target)
{
	return target->waiting || target->remark[0];
}

/* A target that has lost its connection drops or renumbers its requests, and that is no work. */
static bool is_cut_off(const struct sf_target *target)
{
	return target->remark[0] && target->answer != SF_SERVER_ANSWERING;
}

/* Where the kernel counts no work, a burst of data between two readings is work. */
static void count_bursts(struct sf_targets *targets)
{
	SF_EACH(target, *targets) {
		if (!target->counts_none || target->remark[0] || !target->peer.addresses[0])
			continue;
		target->work = sf_tcp_traffic(&target->peer).bytes;
		target->least_rise = BURST_BYTES;
	}
}

/* With more targets than room, those that stand still keep their places, and the others take turns. */
static void follow(struct sf_server *server, const struct sf_targets *targets, double now)
{
	struct sf_standstill next[SF_LEN(server->standstills)];
	size_t count = 0;

	if (!server->watched && server->named.since > 0)
		server->standstills[server->watched++] = server->named;
	for (int turn = 0; turn < 3; turn++) {
		for (size_t i = 0; i < targets->n; i++) {
			const struct sf_target *target =
				&targets->at[turn ? (server->first_in_turn + i) % targets->n : i];
			const struct sf_standstill *known = standstill_of(server, target);
			bool stands =
				known && (known->work == target->work || is_cut_off(target) ||
					  (target->least_rise && target->work - known->work < target->least_rise));
			int its_turn = target == targets->at || target->counts_delay || stands ? 0 : known ? 2 : 1;

			if (its_turn != turn || count == SF_LEN(next) ||
			    !(target == targets->at || target->counts_delay || keeps_waiting(target)))
				continue;
			next[count] = stands ?
					      *known :
					      (struct sf_standstill){ target->id, 0, now, known ? server->read_at : 0 };
			next[count++].work = target->work;
		}
	}
	memcpy(server->standstills, next, count * sizeof(*next));
	server->watched = count;
	server->first_in_turn += count;
	server->read_at = now;
}

/* Young standstills are all alike. A client is at fault only if no server is known to be. */
static int gravity(const struct sf_target *target, double seconds)
{
	static const int of_answer[] = { [SF_SERVER_SILENT] = 6,
					 [SF_SERVER_RECOVERING] = 5,
					 [SF_SERVER_ANSWERING] = 4,
					 [SF_SERVER_CLIENT_AT_FAULT] = 3 };

	return target->remark[0] ? of_answer[target->answer] : 1 + (!target->doubtful && seconds >= SLOW_SECONDS);
}

static bool any_has_requests(const struct sf_targets *targets)
{
	SF_EACH(target, *targets)
		if (target->waiting && !target->counts_none)
			return true;
	return false;
}

/* A target can be away for days and hold up nobody. */
static bool is_bystander(const struct sf_target *target, bool others_work, bool others_explain)
{
	if (!is_cut_off(target))
		return false;
	if (others_work)
		return !target->waiting || !target->answer;
	return others_explain && !target->waiting && !target->counts_none &&
	       target->answer != SF_SERVER_CLIENT_AT_FAULT;
}

/* Among those that have stood still since the series began. NULL if there is none. */
static const struct sf_target *worst_of(const struct sf_server_series *series, const struct sf_targets *targets,
					struct sf_server *server, bool others_work)
{
	const bool others_explain = series->excuse || any_has_requests(targets);
	const struct sf_target *worst = NULL;
	double worst_since = 0;
	int worst_gravity = -1;

	SF_EACH(target, *targets) {
		const struct sf_standstill *still = keeps_waiting(target) ? standstill_of(server, target) : NULL;

		if (!still || still->since > series->began || is_bystander(target, others_work, others_explain))
			continue;

		int its_gravity = gravity(target, server->read_at - still->since);

		if (its_gravity > worst_gravity || (its_gravity == worst_gravity && still->since < worst_since)) {
			worst = target;
			worst_since = still->since;
			worst_gravity = its_gravity;
		}
	}
	return worst;
}

static bool any_has_worked(const struct sf_targets *targets, struct sf_server *server, double began)
{
	SF_EACH(target, *targets) {
		const struct sf_standstill *still = target->counts_delay ? NULL : standstill_of(server, target);

		if (still && still->worked_at >= began)
			return true;
	}
	return false;
}

static void follow_traffic(struct sf_server_series *series, const struct sf_target *target)
{
	const int64_t before = series->traffic.bytes;

	series->traffic = sf_tcp_traffic(&target->peer);
	if (series->traffic_of != target->id)
		series->steps_with_traffic = 0;
	else if (series->traffic.bytes - before >= TRAFFIC_BYTES)
		series->steps_with_traffic++;
	series->traffic_of = target->id;
}

static void decide(struct sf_server *server, enum sf_server_answer answer, const char *remark)
{
	server->answer = answer;
	SF_SET(server->text, "%s%s%s%s", *remark ? server->name : "", *remark ? " " : "", remark, *remark ? "." : "");
}

static enum sf_tristate ping(const struct sf_server_series *series)
{
	return series->cause->ping ? series->cause->ping(series->where) : SF_UNKNOWN;
}

static double quiet_seconds(const struct sf_server *server, const struct sf_target *target)
{
	return server->read_at -
	       (target->heard_at > 0 ? SF_MIN(target->heard_at, server->named.since) : server->named.since);
}

static void judge_requests(const struct sf_server_series *series, const struct sf_target *target,
			   struct sf_server *server)
{
	const enum sf_tristate pinged = ping(series);
	const bool answers = series->cause->ping ? pinged == SF_YES : target->heard_at > server->named.since + 1;
	const char *verb = answers ? "done" : series->where->device[0] ? "completed" : "answered";
	const struct sf_word span = sf_span(quiet_seconds(server, target));
	char remark[160];

	if (target->waiting == 1)
		SF_SET(remark, "%shas not %s this node's one request in %s", answers ? "answers, but " : "", verb,
		       span.text);
	else
		SF_SET(remark, "%shas %s none of this node's %s requests in %s", answers ? "answers, but " : "", verb,
		       sf_count(target->waiting).text, span.text);
	decide(server, answers ? SF_SERVER_ANSWERING : SF_SERVER_SILENT, remark);
	/* On a congested link, the ping can fail while data still moves. */
	server->undecided = (pinged != SF_NO || series->steps_with_traffic) && !series->traffic.silent_for_root;
	server->certain = !target->doubtful || !server->undecided;
}

static void judge_connections(const struct sf_server_series *series, const struct sf_target *target,
			      struct sf_server *server)
{
	server->undecided = series->traffic.sockets && !series->traffic.silent_for_root;
	if (!series->traffic.silent[0]) {
		decide(server, SF_SERVER_UNKNOWN, "");
		return;
	}
	if (strchr(target->peer.addresses, ','))
		SF_SET(server->name, "%s", series->traffic.silent);
	decide(server, SF_SERVER_SILENT, "does not acknowledge what this node sends");
	server->certain = series->traffic.silent_for_root;
}

/* One connection can serve several targets, so its bytes may be another's. A full queue means that the link is slow. */
static bool data_moves(const struct sf_server_series *series, const struct sf_target *target, bool others_work)
{
	return series->steps_with_traffic >= TRAFFIC_STEPS && !series->traffic.silent_for_root &&
	       (!others_work || (series->traffic.unsent >= BACKLOG_BYTES && !target->remark[0]));
}

static void judge_standstill(const struct sf_server_series *series, const struct sf_target *target, bool others_work,
			     struct sf_server *server)
{
	if (data_moves(series, target, others_work)) {
		standstill_of(server, target)->worked_at = server->named.worked_at = server->read_at;
		decide(server, SF_SERVER_WORKING, "is slowly moving this node's data");
	} else if (!is_cut_off(target) && !series->traffic.silent_for_root && server->named.worked_at > 0 &&
		   server->read_at - server->named.worked_at < series->patience) {
		decide(server, SF_SERVER_WORKING, "is doing this node's work, with pauses");
	} else if (target->remark[0]) {
		decide(server, target->answer, target->remark);
		server->certain = target->answer && !target->doubtful;
		server->undecided = !server->certain || target->answer == SF_SERVER_ANSWERING;
	} else if (target->counts_none) {
		judge_connections(series, target, server);
	} else {
		judge_requests(series, target, server);
	}
	server->disconnected = is_cut_off(target) || series->traffic.silent_for_root;
	server->undecided &= (target->remark[0] ? server->read_at - server->named.since :
						  quiet_seconds(server, target)) < SLOW_SECONDS;
}

/* Once the jobs have been killed, nothing on the node may send a silent server another request. */
static void judge_idleness(const struct sf_server_series *series, const struct sf_target *whole,
			   struct sf_server *server)
{
	const bool answers = !series->cause->ping || ping(series) == SF_YES;

	if (!answers && server->answer == SF_SERVER_SILENT) {
		decide(server, SF_SERVER_SILENT, "still does not answer this node");
		server->certain = true;
	} else if (answers && whole->shows_all && !server->waiting) {
		decide(server,
		       quiet_seconds(server, whole) >= IDLE_SECONDS ? SF_SERVER_CLIENT_AT_FAULT : SF_SERVER_UNKNOWN,
		       "has answered every request that this node has sent");
	} else {
		decide(server, SF_SERVER_UNKNOWN,
		       answers ? "" : "does not answer a ping, and has no request from this node");
	}
}

static void excuse(const struct sf_server_series *series, const struct sf_targets *targets, struct sf_server *server)
{
	const struct sf_excuse *own = series->excuse;

	SF_EACH(target, *targets) {
		const struct sf_standstill *still = target->counts_delay ? standstill_of(server, target) : NULL;

		if (!server->certain && still && still->worked_at > 0 && server->read_at - still->since < IDLE_SECONDS)
			decide(server, SF_SERVER_RECOVERING, "keeps asking this node to wait");
	}
	if (!own)
		return;

	const bool unexplained = !server->answer || (server->answer == SF_SERVER_CLIENT_AT_FAULT && !server->certain);

	if (unexplained || (own->answer == SF_SERVER_RECOVERING && server->answer == SF_SERVER_ANSWERING)) {
		decide(server, own->answer, own->remark);
		SF_SET(server->advice, "%s", own->advice);
	}
}

bool sf_server_judge(struct sf_server_series *series, struct sf_server *server)
{
	SF_FREE struct sf_targets targets = { 0 };

	series->cause->read_targets(series->where, series->log, &targets);
	if (!targets.n) {
		*server = (struct sf_server){ 0 };
		return true;
	}
	count_bursts(&targets);
	follow(server, &targets, sf_now());
	series->began = series->began > 0 ? series->began : server->read_at;

	const bool works = any_has_worked(&targets, server, series->began);
	const struct sf_target *worst = worst_of(series, &targets, server, works), *named = worst ? worst : targets.at;

	if (worst)
		follow_traffic(series, worst);
	if ((worst || !works) && server->read_at - series->began < SF_SERIES_SECONDS)
		return false;
	SF_SET(server->name, "%s", named->name);
	server->named = *standstill_of(server, named);
	server->waiting = named->waiting;
	server->certain = server->undecided = server->disconnected = false;
	server->advice[0] = '\0';
	SF_EACH(target, targets)
		server->waiting = worst ? server->waiting : SF_MAX(server->waiting, target->waiting);
	if (worst)
		judge_standstill(series, worst, works, server);
	else if (works)
		decide(server, SF_SERVER_WORKING, "is doing this node's work");
	else
		judge_idleness(series, targets.at, server);
	excuse(series, &targets, server);
	return true;
}
