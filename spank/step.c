/* In slurmstepd: register the step, keep its job's cap, and take the step out again. */
#include "spank/plugin.h"

#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/causes/cause.h"
#include "lib/findings/store.h"
#include "lib/jobs/pids.h"
#include "lib/jobs/identity.h"
#include "lib/jobs/spawn.h"
#include "lib/slurm/stepd.h"
#include "watch/checks/check.h"

#include <errno.h>
#include <time.h>

/* Holders keep the lock for well under a millisecond. These are for one that is starved or stopped. */
#define LOCK_SECONDS 1
#define LATE_LOCK_SECONDS 4
/* For slurmstepd to be root again; see leave. */
#define ROOT_TRIES 100
#define ROOT_PAUSE 0.002
/* Of a step's tasks that end well, and of those that fail. */
#define ENDS_NOTED 3

/* A slurmstepd serves one step. */
static struct {
	bool registered, counted, late;
	struct sf_job job; /* as we know it from Slurm; without steps */
	struct sf_config config;
	char request_message[200]; /* for the first task to say, or empty */
	struct sf_name entry;
	struct sf_host host;
	uint32_t id, tasks, forked, ended;
	pid_t stepd;
} self;

static void complain(const struct sf_err *err, const char *consequence)
{
	sf_log(LOG_ERR, "%s; step %u.%s %s", err->text, self.job.id, sf_step_name(self.id).text, consequence);
}

static void update(sf_job_change *change, void *data, double wait, const char *consequence)
{
	struct sf_err err;

	if (sf_job_update(self.entry.text, wait, change, data, &err) < 0)
		complain(&err, consequence);
}

static int describe(spank_t spank, struct sf_job *job, struct sf_err *err)
{
	const char *node = getenv("SLURMD_NODENAME");
	char *cores = NULL, limit[24];
	uint16_t cpus = 0;

	if (spank_get_item(spank, S_JOB_ID, &job->id) || spank_get_item(spank, S_JOB_STEPID, &self.id) ||
	    spank_get_item(spank, S_JOB_UID, &job->uid) || !node)
		return sf_fail(err, "slurmstepd does not say which step this is");
	spank_get_item(spank, S_JOB_ALLOC_CORES, &cores);
	spank_get_item(spank, S_JOB_NCPUS, &cpus);
	spank_get_item(spank, S_JOB_NODEID, &job->node_index);
	spank_get_item(spank, S_JOB_NNODES, &job->node_count);
	spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &self.tasks);
	spank_get_item(spank, S_SLURM_RESTART_COUNT, &job->requeues);
	SF_SET(job->node, "%s", node);
	job->cores = cores ? sf_range_size(cores) : 0;
	/* A step can overcommit, so its own count serves only when the cores are unknown. */
	job->step_cpus = job->cores > 0 ? 1 : SF_MAX(cpus, 1);
	job->started = time(NULL);
	/* The submitter's ulimit -u, which Slurm passes on. It serves only for a message to that same user. */
	if (spank_getenv(spank, "SLURM_RLIMIT_NPROC", limit, sizeof(limit)) != ESPANK_SUCCESS ||
	    !sf_parse_count(limit + (limit[0] == 'U'), SF_PIDS_LIMIT, &job->process_limit))
		job->process_limit = 0;
	return sf_cgroup_locate(getpid(), &job->place, err);
}

static void answer_request(struct sf_job *job, int64_t asked)
{
	if (asked <= job->cap || job->told_request || job->limits.mode == SF_CAP_OFF || job->quiet)
		return;
	job->told_request = true;
	SF_SET(self.request_message,
	       "stepfence: --max-pids=%lld is more than this site allows, so job %u's limit on %s is %s processes and threads.\n",
	       (long long)asked, job->id, job->node, sf_count(job->cap).text);
}

static int join(struct sf_job *job, void *data, struct sf_err *err)
{
	(void)data;
	if (!job->id)
		*job = self.job;
	job->place = self.job.place;
	/* An edit is left to the watcher, which makes sure that the file was not half saved. */
	if (job->fingerprint == self.config.fingerprint && job->undecided)
		sf_job_follow_settings(job, &self.config);
	if (!job->partition[0] || (self.id == SF_STEP_BATCH && self.job.partition[0]))
		memcpy(job->partition, self.job.partition, sizeof(job->partition));
	job->process_limit = self.job.process_limit ? self.job.process_limit : job->process_limit;
	job->cores = SF_MAX(job->cores, self.job.cores);
	/* The next run of a requeued job numbers its steps from 0 again. */
	if (self.job.requeues > job->requeues)
		memset(job->ends, 0, sizeof(job->ends));
	job->requeues = self.job.requeues = SF_MAX(job->requeues, self.job.requeues);
	if (self.job.node_count >= job->node_count) {
		job->node_count = self.job.node_count;
		job->node_index = self.job.node_index;
	}

	/* A requeued job can find its own step still here. */
	struct sf_step *step = sf_job_step(job, self.id);

	if (!step)
		step = SF_PUSH(job->steps);
	if (!step)
		return sf_fail(err, "no memory");
	*step = (struct sf_step){ .id = self.id, .stepd = self.stepd, .asked = sf_option_asked() };
	self.registered = true;

	int status = job->limits.mode == SF_CAP_OFF ? 0 : sf_pids_prepare(job, step, err);

	self.counted = step->counted;
	status = sf_pids_balance(job, &self.host, err) < 0 ? -1 : status;
	answer_request(job, step->asked);
	return status;
}

/* After its processes have all been killed. One that we started in a job's PID namespace would end with the job. */
static void bring_back_watcher(void)
{
	struct sf_err err;

	if (self.stepd != SF_STEPD_UNKNOWN && !sf_lock_is_held(SF_LOCK_WATCHER, 0) && sf_spawn_watcher(&err) < 0)
		sf_log(LOG_ERR, "%s", err.text);
}

/*
 * The first change to cgroups after a pause sleeps through an RCU grace period, and those that follow do not. Slurm has
 * just made one, and is about to make more, so this is the time for ours.
 */
static void register_step(spank_t spank, int argc, char **argv)
{
	struct sf_err err;

	if (describe(spank, &self.job, &err) < 0) {
		sf_log(LOG_ERR, "%s; job %u runs without a cap", err.text, self.job.id);
		sf_settings_load(&self.config, NULL, argc, argv);
		return;
	}
	sf_settings_load_for_job(spank, &self.job, &self.config, argc, argv);
	sf_job_take_settings(&self.job, &self.config);
	self.entry = sf_job_entry(self.job.id, self.job.node);
	sf_publish("node", self.job.node, NULL);
	sf_host_read(&self.host);
	if (sf_job_update(self.entry.text, LOCK_SECONDS, join, NULL, &err) == 0)
		return;
	if (self.registered || errno != EAGAIN) {
		sf_log(LOG_ERR, "%s; step %u.%s runs without a cap", err.text, self.job.id, sf_step_name(self.id).text);
		return;
	}

	/* Too busy a node to wait for the lock: limit the step from a copy of the job, and register it later. */
	SF_AUTO(sf_job_free) struct sf_job copy = { 0 };

	if (sf_job_read(self.entry.text, &copy, NULL) < 0)
		copy.id = 0;
	join(&copy, NULL, NULL);
	self.late = true;
}

void sf_step_start(spank_t spank, int argc, char **argv)
{
	self.stepd = sf_stepd_is_init() ? SF_STEPD_UNKNOWN : getpid();
	register_step(spank, argc, argv);
	bring_back_watcher();
}

void sf_step_task_starts(spank_t spank)
{
	uint32_t rank = 1;

	spank_get_item(spank, S_TASK_GLOBAL_ID, &rank);
	if (self.counted)
		sf_task_prepare(&self.job, rank == 0 ? self.request_message : "");
}

static int count_tasks(struct sf_job *job, void *data, struct sf_err *err)
{
	pid_t task = *(pid_t *)data;

	if (self.late && join(job, NULL, err) < 0)
		return -1;
	sf_pids_note_counters(job, task);
	sf_pids_follow_adoptions(job);
	return sf_pids_balance(job, &self.host, err);
}

void sf_step_task_forked(spank_t spank)
{
	struct sf_err err;
	pid_t task = 0;

	if (!self.registered)
		return;
	/* The extern step has no task. */
	if (spank_get_item(spank, S_TASK_PID, &task) != ESPANK_SUCCESS)
		task = 0;
	if (task && self.counted && sf_pids_attach(&self.job, self.id, task, &err) < 0)
		sf_log(LOG_ERR, "%s; task %d runs without a cap", err.text, task);
	/* On v2 Slurm has put the tasks under the limit itself, and the watcher counts them within a second. */
	if ((self.late || !sf_cgroup_is_unified(&self.job.place)) && (!task || ++self.forked == self.tasks))
		update(count_tasks, &task, self.late ? LATE_LOCK_SECONDS : LOCK_SECONDS, "may pass its cap");
}

/* For a step's end, when the node's count from its start may be days old. */
static int balance(struct sf_job *job, struct sf_err *err)
{
	self.host.in_use = sf_host_threads();
	return sf_pids_balance(job, &self.host, err);
}

/* NULL once a later run of a requeued job has taken the step's place. */
static struct sf_step *own_step(const struct sf_job *job)
{
	struct sf_step *step = sf_job_step(job, self.id);

	if (self.stepd == SF_STEPD_UNKNOWN)
		return job->requeues == self.job.requeues ? step : NULL;
	return step && step->stepd == self.stepd ? step : NULL;
}

struct ending {
	bool can_tell;     /* the job's owner reads this step's errors */
	struct sf_job job; /* a copy, if so */
	bool peak_is_new;
};

static int note_end_of_tasks(struct sf_job *job, void *data, struct sf_err *err)
{
	struct ending *ending = data;
	struct sf_step *step = own_step(job);
	int status = balance(job, err);

	if (step && step->told_to_end == 0)
		step->told_to_end = sf_now();
	if (step)
		step->tasks_ended = true;
	/* Slurm now kills what is left, one id at a time, and a fork bomb would fill each gap as it opens. */
	if (step && step->holds) {
		step->closed = true;
		status = sf_pids_balance(job, &self.host, err);
	}
	if (ending->can_tell) {
		ending->peak_is_new = sf_pids_take_new_peak(job);
		sf_job_copy(&ending->job, job);
	}
	return status;
}

/* slurmstepd can start no child to read a wchan, so any sleeping task of another step may wait for a filesystem. */
static bool others_may_wait(const struct sf_job *job)
{
	SF_EACH(step, job->steps)
		if (step->id != self.id && step->id != SF_STEP_EXTERN && step->holds)
			return sf_node_may_have_sleepers(false);
	return false;
}

/* The watcher cannot reach a job that has ended, so what it has not said yet is said here. */
static void take_messages(const struct sf_job *job, struct sf_findings *findings, void *messages)
{
	SF_EACH(finding, *findings) {
		if (finding->message != SF_MESSAGE_DUE)
			continue;
		if (!((struct sf_buf *)messages)->length &&
		    (others_may_wait(job) || !sf_findings_may_tell(job, findings, "")))
			return;
		sf_buf_printf(messages, "stepfence: %s\n", finding->text.message);
		finding->message = SF_MESSAGE_DONE;
	}
}

static int add_end(struct sf_job *job, void *end, struct sf_err *err)
{
	(void)err;
	sf_job_add_end(job, *(struct sf_task_end *)end);
	return 0;
}

/*
 * Whether this is the step of "stepfence why". Its tasks are no ranks, and nobody reads their errors. Any user can make
 * a step look like that, and may lose only her own messages by it.
 */
static bool carries_question(spank_t spank)
{
	char **words = NULL;
	int count = 0;

	spank_get_item(spank, S_JOB_ARGV, &count, &words);
	return count > 2 && strcmp(basename(words[0]), "stepfence") == 0 && strcmp(words[2], "--carry") == 0;
}

/* The other ranks may wait for this one, and "stepfence why" then says how it ended. */
static void note_end(spank_t spank)
{
	static int noted[2];
	struct sf_task_end end = { .step = self.id };
	uint32_t tasks = 0;

	spank_get_item(spank, S_JOB_TOTAL_TASK_COUNT, &tasks);
	if (tasks > 1 && !spank_get_item(spank, S_TASK_GLOBAL_ID, &end.rank) &&
	    !spank_get_item(spank, S_TASK_PID, &end.pid) && !spank_get_item(spank, S_TASK_EXIT_STATUS, &end.status) &&
	    noted[end.status != 0]++ < ENDS_NOTED)
		sf_job_update(self.entry.text, LOCK_SECONDS, add_end, &end, NULL);
}

void sf_step_task_ended(spank_t spank)
{
	SF_AUTO(sf_results_free) struct sf_check_results results = { 0 };
	SF_FREE struct sf_findings findings = { 0 };
	SF_FREE struct sf_buf messages = { 0 };
	struct ending ending = { 0 };

	if (!self.registered)
		return;
	ending.can_tell = !carries_question(spank);
	if (ending.can_tell)
		note_end(spank);
	if (++self.ended != self.tasks)
		return;
	update(note_end_of_tasks, &ending, LOCK_SECONDS, "may get no message about its cap");
	if (ending.job.id) {
		sf_findings_load(&ending.job, &findings);
		sf_check_pid_limits(&ending.job, ending.peak_is_new, &self.config, &self.host, &findings, &results);
	}
	if (findings.n || results.holding.n)
		sf_findings_hand_over(&ending.job, &results, take_messages, &messages, &findings);
	/* Otherwise every later step would say it again. */
	if (messages.length && !findings.unsaved)
		slurm_spank_log("%.*s", (int)messages.length - 1, messages.data);
	sf_job_free(&ending.job);
}

/*
 * From 24.11 another thread of the extern step becomes the user for a moment, just as we are called, and takes the
 * whole process with it. So that step only marks itself, which works through files that are already open.
 */
static int leave(struct sf_job *job, void *data, struct sf_err *err)
{
	struct sf_step *step = own_step(job);

	(void)data;
	if (!step)
		return 0;
	step->ended = true;
	errno = 0;

	bool watched = sf_lock_is_held(SF_LOCK_WATCHER, 0) || errno == EACCES;

	if (watched && self.id == SF_STEP_EXTERN)
		return 0;

	int status = balance(job, err);

	sf_pids_retire(job);
	/* The watcher writes the job's record and then removes the entry. */
	if (!job->steps.n && !watched)
		job->id = 0;
	return status;
}

void sf_step_end(void)
{
	struct sf_err err;

	for (int tries = 1; self.registered && sf_job_update(self.entry.text, LOCK_SECONDS, leave, NULL, &err) < 0;
	     tries++) {
		if (errno != EACCES || tries == ROOT_TRIES) {
			complain(&err, "is left for the watcher to remove");
			return;
		}
		sf_sleep(ROOT_PAUSE);
	}
}
