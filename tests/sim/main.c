/* Runs histories, counts the transitions that they take, and prints TAP. */
#include "tests/sim/sim.h"

#include "lib/fence/incident_machine.h"
#include "lib/fence/node_machine.h"
#include "lib/fence/reboot_machine.h"
#include "lib/incident/incident_json.h"

#include <inttypes.h>
#include <stdarg.h>

#define MOST_EVENTS 64
#define MOST_STEPS_OF_PROCESS 3000
#define USUAL_HISTORIES 100000
/* One seed in so many also makes a history of publishing. */
#define PUBLISHING_SHARE 20

static const char usage[] = "usage: simulate [COUNT [FIRST-SEED]]    runs that many histories\n"
			    "       simulate --seed SEED            prints one\n"
			    "       simulate --stories FILE         runs the stories in that file\n"
			    "       simulate --tell FILE            prints them too\n"
			    "       simulate --plain                prints one incident and one hang with no fault\n";
/* The kind of history that runs now. */
static void (*run_seed)(uint64_t seed, bool tracing);

static struct machine {
	const char *name;
	int events;
	unsigned (*phases_of)(int event);
	unsigned taken[MOST_EVENTS]; /* the phases that each event has come in */
} incident = { "incident", SF_INCIDENT_EVENTS, sf_incident_event_phases },
  node = { "node", SF_NODE_EVENTS, sf_node_event_phases },
  reboot = { "reboot", SF_REBOOT_EVENTS, sf_reboot_event_phases };

static void count_step(struct machine *machine, int event, unsigned phase)
{
	machine->taken[event] |= SF_PHASE(phase);
	if (++world.running->steps > MOST_STEPS_OF_PROCESS)
		violated("6", "the %s machine goes round without end, by event %d", machine->name, event);
}

/* The linker routes the driver's calls through these three. */
struct sf_transition __real_sf_incident_step(struct sf_incident_turn *turn, enum sf_incident_event event);
struct sf_transition __real_sf_node_step(struct sf_node_turn *turn);
struct sf_transition __real_sf_reboot_step(struct sf_node_turn *turn);

struct sf_transition __wrap_sf_incident_step(struct sf_incident_turn *turn, enum sf_incident_event event)
{
	enum sf_incident_phase phase = turn->state->phase;
	struct sf_transition done = __real_sf_incident_step(turn, event);

	count_step(&incident, done.event, phase);
	return done;
}

struct sf_transition __wrap_sf_node_step(struct sf_node_turn *turn)
{
	enum sf_node_phase phase = turn->fence->drain.phase;
	struct sf_transition done = __real_sf_node_step(turn);

	count_step(&node, done.event, phase);
	if (turn->fence->drain.phase != phase)
		TRACE("the node's machine goes to %s, by event %d", sf_node_phase_names[turn->fence->drain.phase],
		      done.event);
	return done;
}

struct sf_transition __wrap_sf_reboot_step(struct sf_node_turn *turn)
{
	enum sf_reboot_phase phase = turn->fence->drain.reboot;
	struct sf_transition done = __real_sf_reboot_step(turn);

	count_step(&reboot, done.event, phase);
	return done;
}

/* Runs the history again, this time aloud, up to the same point. A story has the seed 0. */
void violated(const char *rule, const char *format, ...)
{
	va_list args;

	if (!world.tracing && world.seed && run_seed)
		run_seed(world.seed, true);
	if (world.seed)
		printf("not ok simulator: seed %" PRIu64, world.seed);
	else
		printf("not ok story: %s", story_place);
	printf(" breaks %s%s: ", rule[1] ? "the " : "invariant ", rule);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	fflush(stdout);
	_exit(1);
}

static bool report_rows(const struct machine *machine)
{
	int all = 0, missed = 0;

	for (int event = 1; event < machine->events; event++) {
		all += __builtin_popcount(machine->phases_of(event));
		for (unsigned left = machine->phases_of(event) & ~machine->taken[event]; left;
		     left &= left - 1, missed++)
			printf("# event %d never came in phase %d\n", event, __builtin_ctz(left));
	}
	printf("%s simulator: %d of the %s machine's %d transitions were taken\n", missed ? "not ok" : "ok",
	       all - missed, machine->name, all);
	return !missed;
}

int main(int argc, char **argv)
{
	bool one = argc == 3 && strcmp(argv[1], "--seed") == 0;
	int64_t count = one ? 1 : USUAL_HISTORIES, first = 1;

	if (argc == 2 && strcmp(argv[1], "--plain") == 0) {
		run_plain_incident();
		return !run_wide_outage(true);
	}
	if (argc == 3 && (strcmp(argv[1], "--stories") == 0 || strcmp(argv[1], "--tell") == 0))
		return !run_stories(argv[2], strcmp(argv[1], "--tell") == 0);
	if (argc > 3 || (argc > 1 && !one && !sf_parse_count(argv[1], INT64_MAX / 2, &count)) ||
	    (argc > 2 && !sf_parse_count(argv[2], INT64_MAX / 2, &first))) {
		fputs(usage, stderr);
		return 2;
	}
	if (!one && !run_wide_outage(false))
		return 1;
	for (int64_t seed = first; seed < first + count; seed++) {
		(run_seed = run_history)((uint64_t)seed, one);
		if (seed % PUBLISHING_SHARE == 0)
			(run_seed = run_publishing_history)((uint64_t)seed, one);
	}
	printf("ok simulator: the invariants and the limit on calls hold for seeds %" PRId64 " to %" PRId64 "\n", first,
	       first + count - 1);
	return count >= USUAL_HISTORIES && report_rows(&incident) + report_rows(&node) + report_rows(&reboot) < 3;
}
