#include "tests/unit/judging.h"

enum sf_tristate ping_result = SF_NO;
struct sf_server server;
struct sf_server_series series = { .log = "" };

static enum sf_tristate ping(const struct sf_where *where)
{
	(void)where;
	return ping_result;
}

void begin_series(const struct sf_where *where)
{
	static struct sf_cause cause;

	cause = *sf_cause_of_mount(where->type);
	cause.ping = cause.ping ? ping : NULL;
	series = (struct sf_server_series){ &cause, where, series.excuse, series.log, .patience = series.patience };
	sf_server_judge(&series, &server);
}

/* The host must have been up for that long. */
static void set_back(double *time, double seconds)
{
	*time -= *time > 0 ? seconds : 0;
}

void let_pass(double seconds)
{
	set_back(&series.began, seconds);
	set_back(&server.read_at, seconds);
	set_back(&server.named.since, seconds);
	for (size_t i = 0; i < server.watched; i++) {
		set_back(&server.standstills[i].since, seconds);
		set_back(&server.standstills[i].worked_at, seconds);
	}
}

enum sf_server_answer end_series(void)
{
	let_pass(2);
	cr_assert(sf_server_judge(&series, &server));
	return server.answer;
}

enum sf_server_answer judged(const struct sf_where *where)
{
	begin_series(where);
	return end_series();
}
