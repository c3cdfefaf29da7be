/* How the world goes on by itself, and what jobs and administrators do to it. */
#include "tests/sim/world.h"

#include "tests/sim/judge/judge.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define EPOCH 1798761600

struct world world;
const char *const node_names[] = { "n1", "n2", "n9" };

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

struct model_job *record_of_job(const struct job *job)
{
	return &world.slurm.jobs[job - world.jobs];
}

bool other_step_runs(const struct job *job)
{
	return job->has_other_step && world.time < job->other_step_ends;
}

/* Up to 25.11.5, a slurmstepd whose hook has run takes its socket away, and slurmd then goes on without it. */
double epilog_start(const struct job *job)
{
	double sockets_gone = job->has_other_step ? job->other_step_ends : job->ended;

	EACH_STEP(step)
		if (step->job == job)
			sockets_gone = fmax(sockets_gone, fmin(step->daemon_ends, job->let_go));
	return sockets_gone + job->epilog_delay;
}

bool epilog_runs(const struct job *job)
{
	return job->epilog_ends == NEVER && job->ended < NEVER && world.time >= epilog_start(job);
}

int64_t host_date(void)
{
	return EPOCH + (int64_t)world.time + world.clock_error;
}

void set_clock_back(int64_t seconds)
{
	world.highest_date = host_date() > world.highest_date ? host_date() : world.highest_date;
	world.clock_error -= seconds;
}

bool log_has_failure(int node, int64_t since)
{
	return world.script_failed_at[node] > 0 && world.script_failure_reaches[node] >= since;
}

struct job *start_job(int node, uint32_t id, uint32_t het_id)
{
	struct model *slurm = &world.slurm;

	if (slurm->job_count == MODEL_JOBS || !model_in_service(&slurm->nodes[node]) ||
	    slurm->nodes[node].powering_down)
		return NULL;
	EACH_JOB(earlier) {
		struct model_job *record = record_of_job(earlier);

		if (record->id == id && (model_is_active(record) || record->awaited || record->het_id))
			return NULL;
		record->id = record->id == id ? 0 : record->id;
	}

	struct job *job = &world.jobs[slurm->job_count++];

	*job = (struct job){
		id, node, world.time, .ended = NEVER, .other_step_ends = NEVER, .let_go = NEVER, .epilog_ends = NEVER
	};
	*record_of_job(job) = (struct model_job){ id, het_id, MODEL_RUNNING, 1U << node };
	TRACE("job %u starts on %s%s", id, node_names[node], het_id ? ", as a component" : "");
	return job;
}

static void stop_job(struct job *job)
{
	job->ended = world.time;
	job->other_step_ends = fmin(job->other_step_ends, world.time + 2 * job->epilog_delay + job->epilog_seconds / 4);
	TRACE("job %u ends", job->id);
}

void end_job(struct job *job)
{
	model_end_job(&world.slurm, record_of_job(job), MODEL_ENDED);
	stop_job(job);
}

struct step *stick_step(struct job *job, enum cause cause, enum pace pace)
{
	static const char *const causes[] = { "NFS", "a disk", "a tracer", "its user's mount" };
	static const char *const paces[] = { "unmeasurable", "slow", "stuck" };

	if (world.step_count == MOST_STEPS)
		return NULL;

	struct step *step = &world.steps[world.step_count++];

	*step = (struct step){ world.step_count, job->node, job, cause, pace, job->began, NEVER, NEVER };
	TRACE("step %u.%d waits for %s on %s, and is %s", job->id, step->number, causes[cause], node_names[job->node],
	      paces[pace]);
	return step;
}

void clear_step(struct step *step, double daemon_seconds)
{
	TRACE("the tasks of step %u.%d end, and slurmstepd %.0f s later", step->job->id, step->number, daemon_seconds);
	step->pace = PACE_GONE;
	step->cleared = world.time;
	step->daemon_ends = world.time + daemon_seconds;
}

void admin_resumes_node(int node)
{
	if (!model_resume(&world.slurm, node))
		return;
	TRACE("the administrator resumes %s", node_names[node]);
	judge_outside_resume(node);
}

void admin_holds_node(int node, bool down, int64_t resume_after)
{
	char reason[32];

	snprintf(reason, sizeof(reason), "ticket %d", ++world.reasons);
	TRACE("the administrator %s %s: \"%s\"%s", down ? "downs" : "drains", node_names[node], reason,
	      resume_after ? ", with ResumeAfter" : "");
	(down ? model_down : model_drain)(&world.slurm, node, reason, resume_after);
	judge_outside_reason(node);
}

void admin_asks_for(int node, bool power_down)
{
	TRACE("the administrator asks for %s to be %s", node_names[node], power_down ? "powered down" : "rebooted");
	if (power_down)
		model_request_power_down(&world.slurm, node, world.seed && below(2) ? below(200) : 0);
	else
		model_request_reboot(&world.slurm, node);
	judge_outside_request(node);
}

void server_changes(bool is_found)
{
	world.server_silent ^= 1;
	TRACE("the file server %s", world.server_silent ? "falls silent" : "answers again");
	world.hang = world.server_silent && is_found ? ++world.reasons : 0;
	EACH_NODE(node)
		world.hang_has_incident[node] = false;
}

static void register_node(int node)
{
	struct model_node *record = &world.slurm.nodes[node];
	bool was_out = !model_in_service(record);

	world.registers_at[node] = 0;
	model_register(&world.slurm, node, world.gpu_is_missing && node == 0);
	TRACE("%s registers%s", node_names[node], record->invalid ? " with too few GPUs" : "");
	if (record->invalid)
		judge_outside_reason(node);
	else if (was_out && model_in_service(record))
		judge_outside_resume(node);
}

void world_reboots(double seconds, double register_delay)
{
	EACH_STEP(step) {
		step->pace = PACE_GONE;
		step->cleared = fmin(step->cleared, world.time);
		step->daemon_ends = fmin(step->daemon_ends, world.time);
		step->overwrite = 0;
	}
	EACH_JOB(job) {
		struct model_job *record = record_of_job(job);

		if (job->node == ELSEWHERE)
			continue;
		record->state = model_is_active(record) ? MODEL_ENDED : record->state;
		record->awaited &= 1U << ELSEWHERE;
		job->ended = fmin(job->ended, world.time);
		job->epilog_ends = fmin(job->epilog_ends, world.time);
		job->has_other_step = false;
	}
	pass_time(seconds);
	world.booted = world.time - 20;
	world.boots++;
	world.run_full = false;
	world.hang = 0;
	/* The watcher starts before slurmd has registered. */
	EACH_NODE(node)
		if (world.slurm.nodes[node].reboot_issued && register_delay > 0)
			world.registers_at[node] = world.time + register_delay;
		else
			register_node(node);
}

static void end_epilog(struct job *job)
{
	job->epilog_ends = world.time;
	TRACE("the epilog of job %u %s", job->id, job->epilog_fails ? "fails" : "ends");

	bool drained = model_complete(&world.slurm, record_of_job(job), job->node, job->epilog_fails);

	if (job->node == ELSEWHERE || !job->epilog_fails)
		return;
	world.script_failed_at[job->node] = world.time;
	world.script_failure_reaches[job->node] = host_date() > world.highest_date ? host_date() : world.highest_date;
	judge_script_failure(job->node, drained);
}

static void overwrite_reason(struct step *step)
{
	step->overwrite = 0;
	TRACE("slurmstepd drains %s with Slurm's own reason", node_names[step->node]);
	judge_overwrite(step);
	model_drain(&world.slurm, step->node,
		    step->job->id % 2 ? "Kill task failed" : "Kill task failed (JobId=2 StepId=0)", 0);
}

static void run_background(int node)
{
	enum model_news news = model_background(&world.slurm, node);

	if (!news)
		return;
	TRACE("slurmctld %s %s",
	      news == MODEL_REBOOT_ISSUED ? "issues the reboot of" :
	      news == MODEL_TIMER_FIRED   ? "resumes" :
					    "powers down",
	      node_names[node]);
	if (news != MODEL_REBOOT_ISSUED)
		judge_outside_resume(node);
	else if (!world.slurm.nodes[node].drain)
		judge_outside_down(node);
}

/* Does what is due, and returns when the next thing will be. */
static double do_what_is_due(void)
{
	double next = NEVER;

	world.slurm.date = (int64_t)world.time;
	EACH_STEP(step) {
		if (step->overwrite > 0 && step->overwrite <= world.time)
			overwrite_reason(step);
		next = step->overwrite > 0 ? fmin(next, step->overwrite) : next;
	}
	EACH_JOB(job) {
		if (job->epilog_ends < NEVER || model_is_active(record_of_job(job)))
			continue;
		/* A DOWN has ended it. */
		if (job->ended == NEVER)
			stop_job(job);

		double end = epilog_start(job) + job->epilog_seconds;

		if (end <= world.time)
			end_epilog(job);
		else
			next = fmin(next, end);
	}
	EACH_NODE(node) {
		if (world.registers_at[node] > 0 && world.registers_at[node] <= world.time)
			register_node(node);
		next = world.registers_at[node] > 0 ? fmin(next, world.registers_at[node]) : next;
		run_background(node);
	}
	return next;
}

void pass_time(double seconds)
{
	double end = world.time + fmax(seconds, 0);

	for (double next = do_what_is_due(); world.time < end; next = do_what_is_due())
		world.time = fmin(next, end);
}
