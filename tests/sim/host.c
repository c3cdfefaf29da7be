/* The host: its clock, its locks, and the hooks and the watcher as processes that overlap and crash. */
#include "tests/sim/sim.h"

#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/jobs/spawn.h"

#include <stdarg.h>

#define HOOK_SECONDS 17

struct sf_config config;

static struct lock {
	struct process *holder;
	enum sf_lock_kind kind;
	uint32_t number;
} locks[4 * DEEPEST];
static struct process processes[DEEPEST];

void apply_site(void)
{
	static const int64_t actions[] = { SF_NODE_ACTION_AUTO, SF_NODE_ACTION_DRAIN, SF_NODE_ACTION_NONE };
	static struct sf_config defaults;
	const struct site *site = &world.site;
	char causes[32];

	if (!defaults.recheck_interval)
		sf_config_defaults(&defaults);
	config = defaults;
	config.node_action = actions[site->node_action];
	config.auto_resume = site->auto_resume;
	config.resume_check_program[0] = site->has_check ? '/' : '\0';
	config.hung_action = site->drains_for_hangs ? SF_HUNG_ACTION_DRAIN : SF_HUNG_ACTION_REPORT;
	config.recheck_interval = site->recheck_interval;
	config.reboot_after = site->reboot_after;
	config.reboot_max_per_week = site->reboots_per_week;
	config.reboot_cluster_percent = site->reboot_percent;
	SF_SET(causes, "%s,%s,%s", site->reboot_causes >> CAUSE_NFS & 1 ? "nfs" : "",
	       site->reboot_causes >> CAUSE_DISK & 1 ? "localfs" : "",
	       site->reboot_causes >> CAUSE_USERS_MOUNT & 1 ? "fuse" : "");
	sf_config_set(&config, "RebootCauses", causes, SF_FROM_FILE, NULL);
}

int node_named(const char *name)
{
	EACH_NODE(node)
		if (strcmp(node_names[node], name) == 0)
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

void host_reboots(bool run_is_kept, double seconds, double register_delay)
{
	TRACE("the host reboots");
	for (int i = 0; i < world.depth; i++)
		processes[i].crashed = true;
	judge_boot();
	store_reboot(run_is_kept);
	world_reboots(seconds, register_delay);
	world.must_recover = true;
}

bool is_hindered(unsigned in_a_thousand)
{
	bool hit = in_a_thousand == 1000 || happens(in_a_thousand);

	world.running->hindered |= hit;
	return hit;
}

bool survives(void)
{
	struct process *self = world.running;

	if (!self || self->crashed)
		return !self;
	world.time += 0.001;
	if (world.depth < DEEPEST && happens(world.odds.overlap)) {
		double before = world.time;

		run_overlapping_event();
		self->hindered |= world.time - before > 0.5;
	}
	if (!self->crashed && is_hindered(world.odds.crash)) {
		TRACE("the process crashes");
		self->crashed = true;
	}
	return !self->crashed;
}

static void enter(void)
{
	world.running = &processes[world.depth++];
	*world.running = (struct process){ ++world.processes, world.time };
}

static void leave(void)
{
	world.running = --world.depth ? &processes[world.depth - 1] : NULL;
}

static struct sf_stuck_step report_of(struct step *step, enum sf_trigger trigger)
{
	struct sf_stuck_step stuck = { .trigger = trigger,
				       .job = step->job->id,
				       .id = step->number,
				       .process = step->number,
				       .found = sf_date(),
				       .found_at = sf_now() };

	step->found = step->found > 0 ? step->found : world.time;
	memcpy(stuck.node, node_names[step->node], strlen(node_names[step->node]));
	return stuck;
}

void run_hook(struct step *step)
{
	struct sf_stuck_step stuck = report_of(step, SF_TRIGGER_HOOK);
	int boots = world.boots;

	TRACE("the hook runs for step %u.%d", step->job->id, step->number);
	step->hook_has_run = true;
	enter();
	sf_drive_from_hook(&stuck, &config, sf_now() + HOOK_SECONDS);
	step->hook_was_hindered = world.running->hindered || world.running->crashed;
	step->hook_ended = world.time;
	leave();
	judge_hook_end(step);
	/* slurmstepd sends its drain once, and ignores a failure. */
	if (boots == world.boots && !world.controller_silent && !happens(world.odds.call))
		step->overwrite =
			world.time + (world.seed ? 0.01 * (1 + below(happens(world.odds.call) ? 2000 : 100)) : 0.5);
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
		if (step->queued > 0 || step->pace == PACE_GONE || world.run_full || store_incident_of(step, false) ||
		    (step->hook_has_run && world.depth > 1))
			continue;

		struct sf_stuck_step stuck = report_of(step, SF_TRIGGER_WATCHER);

		TRACE("the watcher finds step %u.%d", step->job->id, step->number);
		sf_store_queue_step(&stuck);
	}
	open_hang_incidents();
	sf_drive_from_watcher(&config);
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
	return host_date();
}

double sf_jitter(void)
{
	return world.seed ? 1 + 0.01 * below(26) : 1.125;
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
	world.running->hindered = true;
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

	if (sf_starts(format, "node %s: %s") && priority == LOG_WARNING)
		story_note("warning");
	if (!world.tracing || priority == LOG_ERR)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	trace("%s", line);
}

double sf_back_off(double first, int64_t earlier, double longest)
{
	return SF_DOUBLED(first, earlier, longest) * sf_jitter();
}
