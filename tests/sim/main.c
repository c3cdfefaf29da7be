/* Runs histories, counts the transitions that they take, and prints TAP. */
#include "tests/sim/sim.h"

#include "lib/fence/incident_machine.h"
#include "lib/fence/node_rules.h"
#include "lib/incident/incident_json.h"

#include <inttypes.h>
#include <stdarg.h>

#define MOST_ROWS 96
#define USUAL_HISTORIES 100000

static const char usage[] = "usage: simulate [COUNT [FIRST-SEED]]    runs that many histories\n"
			    "       simulate --seed SEED            prints one\n"
			    "       simulate --plain                prints one incident with no fault\n";
static const char *const incident_phases[] = { "opened", "captured", "tasks_gone", "closed" };
/* For each row, the phases that it has fired from. */
static unsigned incident_rows[MOST_ROWS], node_rows[MOST_ROWS];

/* The linker routes the driver's calls through these two. */
struct sf_transition __real_sf_incident_step(struct sf_incident_turn *turn, enum sf_incident_event event);
struct sf_transition __real_sf_node_step(struct sf_node_turn *turn, enum sf_node_event event);

struct sf_transition __wrap_sf_incident_step(struct sf_incident_turn *turn, enum sf_incident_event event)
{
	enum sf_incident_phase phase = turn->state->phase;
	struct sf_transition done = __real_sf_incident_step(turn, event);

	if (done.row >= 0)
		incident_rows[done.row] |= 1U << phase;
	return done;
}

/* A reading that stands in for a lost answer fires two rows. This finds the first, on a copy. */
static enum sf_node_phase count_lost_answer(struct sf_node_turn turn)
{
	struct sf_node_fence fence = *turn.fence;
	enum sf_node_phase phase = fence.drain.phase;

	turn.fence = &fence;

	int row = __real_sf_node_step(&turn, SF_NODE_WAS_CHANGED).row;

	if (row >= 0)
		node_rows[row] |= 1U << phase;
	return fence.drain.phase;
}

struct sf_transition __wrap_sf_node_step(struct sf_node_turn *turn, enum sf_node_event event)
{
	enum sf_node_phase phase = turn->fence->drain.phase, from = phase;

	if (event == SF_NODE_WAS_READ && sf_rules_change_arrived(turn->fence, turn->reading))
		from = count_lost_answer(*turn);

	struct sf_transition done = __real_sf_node_step(turn, event);

	if (done.row >= 0)
		node_rows[done.row] |= 1U << from;
	if (turn->fence->drain.phase != phase)
		TRACE("the node's machine goes to %s, by row %d", sf_node_phase_names[turn->fence->drain.phase],
		      done.row + 1);
	return done;
}

/* Runs the history again, this time aloud, up to the same point. */
void violated(const char *rule, const char *format, ...)
{
	va_list args;

	if (!world.tracing)
		run_history(world.seed, true);
	printf("not ok simulator: seed %" PRIu64 " breaks %s%s: ", world.seed, rule[1] ? "the " : "invariant ", rule);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	fflush(stdout);
	_exit(1);
}

static bool report_rows(const char *machine, unsigned (*phases_of)(int), const unsigned *taken,
			const char *const *names)
{
	int all = 0, missed = 0;

	for (int row = 0; phases_of(row); row++) {
		all += __builtin_popcount(phases_of(row));
		for (unsigned left = phases_of(row) & ~taken[row]; left; left &= left - 1, missed++)
			printf("# row %d never fired from %s\n", row + 1, names[__builtin_ctz(left)]);
	}
	printf("%s simulator: %d of the %s machine's %d transitions were taken\n", missed ? "not ok" : "ok",
	       all - missed, machine, all);
	return !missed;
}

int main(int argc, char **argv)
{
	bool one = argc == 3 && strcmp(argv[1], "--seed") == 0;
	int64_t count = one ? 1 : USUAL_HISTORIES, first = 1;

	if (argc == 2 && strcmp(argv[1], "--plain") == 0) {
		run_plain_incident();
		return 0;
	}
	if (argc > 3 || (argc > 1 && !one && !sf_parse_count(argv[1], INT64_MAX / 2, &count)) ||
	    (argc > 2 && !sf_parse_count(argv[2], INT64_MAX / 2, &first))) {
		fputs(usage, stderr);
		return 2;
	}
	for (int64_t seed = first; seed < first + count; seed++)
		run_history((uint64_t)seed, one);
	printf("ok simulator: the invariants and the limit on calls hold for seeds %" PRId64 " to %" PRId64 "\n", first,
	       first + count - 1);
	if (count < USUAL_HISTORIES)
		return 0;

	bool incident = report_rows("incident", sf_incident_row_phases, incident_rows, incident_phases);
	bool node = report_rows("node", sf_node_row_phases, node_rows, sf_node_phase_names);

	return incident && node ? 0 : 1;
}
