/* The host: its clock, its locks, and the hooks and the watcher as processes that overlap and crash. */
#include "tests/sim/sim.h"

#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/jobs/spawn.h"

#include <stdarg.h>

#define EPOCH 1798761600
#define HOOK_SECONDS 17

struct world world;

static struct lock {
	struct process *holder;
	enum sf_lock_kind kind;
	uint32_t number;
} locks[4 * DEEPEST];
static struct process processes[DEEPEST];

/* splitmix64. */
unsigned below(unsigned limit)
{
	uint64_t z = world.random += 0x9e3779b97f4a7c15U;

	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
	z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
	return (unsigned)(((z ^ (z >> 31)) >> 32) * limit >> 32);
}

bool happens(unsigned in_a_thousand)
{
	return in_a_thousand && below(1000) < in_a_thousand;
}

void trace(const char *format, ...)
{
	va_list args;

	printf("# %8.1f  %*s", world.time, 2 * world.depth, "");
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

struct node *node_named(const char *name)
{
	EACH_NODE(node)
		if (strcmp(node->name, name) == 0)
			return node;
	violated("1", "there is no node \"%s\"", name);
}

struct step *step_of(int64_t process)
{
	return &world.steps[process - 1];
}

void host_reset(void)
{
	memset(locks, 0, sizeof(locks));
}

void pass_time(double seconds)
{
	double end = world.time + SF_MAX(seconds, 0);

	EACH_STEP(step) {
		if (step->overwrite == 0 || step->overwrite > end)
			continue;
		world.time = SF_MAX(world.time, step->overwrite);
		step->overwrite = 0;
		TRACE("slurmstepd drains %s with Slurm's own reason", step->node->name);
		model_drain(&step->node->slurm,
			    step->job % 2 ? "Kill task failed" : "Kill task failed (JobId=2 StepId=0)");
	}
	world.time = end;
	EACH_NODE(node) {
		if (node->registers_at > 0 && node->registers_at <= end) {
			node->registers_at = 0;
			model_register(&node->slurm, world.return_to_service && node->slurm.drain);
		}
		model_background(&node->slurm);
	}
}

void host_reboot(void)
{
	for (int i = 0; i < world.depth; i++)
		processes[i].crashed = true;
	EACH_STEP(step) {
		step->progress = SF_PROGRESS_GONE;
		step->overwrite = 0;
	}
	pass_time(60 + below(600));
	world.booted = world.time - 20 - below(100);
	world.boots++;
	world.run_full = false;
	world.hang = 0;
	world.must_recover = true;
	store_reboot(below(8) == 0);
	judge_reboot();
	EACH_NODE(node) {
		for (int i = 0; i < MODEL_JOBS; i++)
			node->slurm.jobs[i].state = MODEL_ENDED;
		/* The watcher starts before slurmd has registered. */
		node->registers_at = node->slurm.reboot_issued && below(2) ? world.time + below(20) : 0;
		if (node->registers_at == 0)
			model_register(&node->slurm, world.return_to_service);
	}
}

bool survives(void)
{
	struct process *self = world.running;

	if (!self || self->crashed)
		return !self;
	world.time += 0.001;
	if (world.depth < DEEPEST && happens(world.odds.overlap))
		run_overlapping_event();
	if (!self->crashed && happens(world.odds.crash)) {
		TRACE("the process crashes");
		self->crashed = true;
	}
	return !self->crashed;
}

static void enter(void)
{
	world.running = &processes[world.depth++];
	*world.running = (struct process){ ++world.processes };
}

static void leave(void)
{
	world.running = --world.depth ? &processes[world.depth - 1] : NULL;
	EACH_NODE(node)
		if (!world.depth && !store_has_work(node))
			judge_idle(node);
}

static struct sf_stuck_step report_of(struct step *step, enum sf_trigger trigger)
{
	struct sf_stuck_step stuck = { .trigger = trigger,
				       .job = step->job,
				       .id = step->process,
				       .process = step->process,
				       .found = sf_date(),
				       .found_at = sf_now() };

	step->found = step->found > 0 ? step->found : world.time;
	memcpy(stuck.node, step->node->name, strlen(step->node->name));
	return stuck;
}

void run_hook(struct step *step)
{
	struct sf_stuck_step stuck = report_of(step, SF_TRIGGER_HOOK);
	int boots = world.boots;

	TRACE("the hook runs for step %u.%d", step->job, (int)step->process);
	step->hook_has_run = true;
	enter();
	sf_drive_from_hook(&stuck, &world.config, sf_now() + HOOK_SECONDS);
	leave();
	/* slurmstepd sends its drain once, and ignores a failure. */
	if (boots == world.boots && !world.controller_silent && !happens(world.odds.call))
		step->overwrite = world.time + 0.01 * (1 + below(happens(world.odds.call) ? 2000 : 100));
}

void run_watcher(void)
{
	if (world.watcher_runs)
		return;
	world.watcher_runs = true;
	enter();
	if (world.must_recover && !world.run_full && !world.report_dir_fails)
		store_recover();
	EACH_STEP(step) {
		if (step->queued > 0 || step->progress == SF_PROGRESS_GONE || world.run_full ||
		    store_incident_of(step, false) || (step->hook_has_run && world.depth > 1))
			continue;

		struct sf_stuck_step stuck = report_of(step, SF_TRIGGER_WATCHER);

		TRACE("the watcher finds step %u.%d", step->job, (int)step->process);
		sf_store_queue_step(&stuck);
	}
	open_hang_incidents();
	sf_drive_from_watcher(&world.config);
	leave();
	world.watcher_runs = false;
}

/* What the driver calls. */

double sf_now(void)
{
	return world.time - world.booted;
}

int64_t sf_date(void)
{
	return EPOCH + (int64_t)world.time + world.clock_error;
}

double sf_jitter(void)
{
	return 1 + 0.01 * below(26);
}

void sf_sleep(double seconds)
{
	pass_time(seconds);
}

struct sf_word __wrap_sf_boot_id(void)
{
	return (struct sf_word){ { (char)('a' + world.boots % 26), (char)('a' + world.boots / 26 % 26) } };
}

bool sf_lock_is_held(enum sf_lock_kind kind, uint32_t number)
{
	for (const struct lock *lock = locks; lock < locks + SF_LEN(locks); lock++)
		if (lock->holder && !lock->holder->crashed && lock->kind == kind && lock->number == number)
			return true;
	return false;
}

int sf_lock_shared(enum sf_lock_kind kind, uint32_t number)
{
	int slot = 0;

	while (locks[slot].holder)
		slot++;
	locks[slot] = (struct lock){ world.running, kind, number };
	return slot;
}

/* The holder is a process further out, which cannot go on until this one has ended. */
int sf_lock(enum sf_lock_kind kind, uint32_t number, double wait, struct sf_err *err)
{
	if (!survives())
		return sf_fail(err, "crashed");
	if (!sf_lock_is_held(kind, number))
		return sf_lock_shared(kind, number);
	pass_time(wait);
	return -1;
}

void sf_unlock(int *lock)
{
	if (*lock >= 0)
		locks[*lock].holder = NULL;
	*lock = -1;
}

int sf_spawn_watcher(struct sf_err *err)
{
	return survives() ? 0 : sf_fail(err, "crashed");
}

void sf_log(int priority, const char *format, ...)
{
	char line[512];
	va_list args;

	if (!world.tracing || priority == LOG_ERR)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	trace("%s", line);
}
