/* stepfence selftest */
#include "cli/cli.h"

#include "cli/doctor/checkup.h"
#include "lib/config/deadline.h"
#include "lib/jobs/job.h"
#include "lib/slurm/stepd.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>

#define EXAMPLE "srun -w NODE --max-pids=50 stepfence selftest"
/* The most threads that the test ever holds. It tries to pass the cap only if the cap is lower. */
#define MOST_THREADS 200
#define FEW_THREADS 10
#define STACK_BYTES (256 << 10)

struct trial {
	struct sf_name entry;
	uint32_t step;
	struct sf_job job; /* has no id if the plugin has not registered it */
	struct sf_config config;
	pthread_t threads[MOST_THREADS];
	int64_t started;
};

static void *wait_for_cancel(void *unused)
{
	pause();
	return unused;
}

static void start_threads(struct trial *trial, int64_t wanted)
{
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_BYTES);
	while (trial->started < wanted &&
	       pthread_create(&trial->threads[trial->started], &small, wait_for_cancel, NULL) == 0)
		trial->started++;
	pthread_attr_destroy(&small);
}

static void end_threads(struct trial *trial)
{
	while (trial->started) {
		pthread_cancel(trial->threads[--trial->started]);
		pthread_join(trial->threads[trial->started], NULL);
	}
}

static bool has_other_steps(const struct trial *trial)
{
	SF_EACH(step, trial->job.steps)
		if (step->id != trial->step && step->holds > (step->id == SF_STEP_EXTERN))
			return true;
	return false;
}

static double patience_of(const struct trial *trial)
{
	return (double)SF_MIN(trial->config.watch_interval, 60) + 15;
}

/* While no step starts or ends, only the watcher renews a job's counts. Returns 0 if it has not counted the threads. */
static int64_t await_count(const struct trial *trial, int64_t least_refusals)
{
	for (double deadline = sf_now() + patience_of(trial); sf_now() < deadline; sf_sleep(0.2)) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };

		if (sf_job_read(trial->entry.text, &job, NULL) == 0 && job.holds > trial->started &&
		    job.refusals >= least_refusals)
			return job.holds;
	}
	return 0;
}

static void test_plugin(struct trial *trial, struct sf_checkup *result)
{
	if (trial->job.id && sf_job_step(&trial->job, trial->step)) {
		sf_grade(result, SF_PASS, NULL,
			 "slurmstepd has loaded the plugin, and job %u has a cap of %s with CapMode=%s", trial->job.id,
			 sf_count(trial->job.cap).text, sf_cap_modes[trial->job.limits.mode]);
		return;
	}
	trial->job.id = 0;
	sf_grade(result, SF_FAIL, "plugstack.conf: optional stepfence.so; then restart slurmd, and read its log",
		 "the plugin has not registered this step");
}

static void test_cap(struct trial *trial, struct sf_checkup *result)
{
	const struct sf_job *job = &trial->job;
	bool reachable = job->limits.mode != SF_CAP_OFF && job->cap + FEW_THREADS <= MOST_THREADS;
	int64_t wanted = reachable ? job->cap + FEW_THREADS : FEW_THREADS;

	start_threads(trial, wanted);
	if (job->limits.mode == SF_CAP_OFF)
		sf_grade(result, SF_PASS, NULL, "not tested, because CapMode=off");
	else if (!sf_job_step(job, trial->step)->counted)
		sf_grade(result, SF_FAIL, "run 'stepfence doctor' on the node",
			 "this step has no pids cgroup, so no cap can hold");
	else if (!reachable)
		sf_grade(result, SF_WARN, EXAMPLE, "not tested, because the cap is too high to reach harmlessly");
	else if (job->limits.mode == SF_CAP_ENFORCE && trial->started < job->cap &&
		 await_count(trial, job->refusals + 1))
		sf_grade(result, SF_PASS, NULL, "tried to start %lld threads, and was refused after %lld",
			 (long long)wanted, (long long)trial->started);
	else if (trial->started < (job->limits.mode == SF_CAP_ENFORCE ? job->cap : wanted))
		sf_grade(result, SF_WARN, "check 'ulimit -u', 'ulimit -v' and the next line",
			 "a thread was refused after %lld, but the watcher has counted no refusal at the cap",
			 (long long)trial->started);
	else if (job->limits.mode != SF_CAP_ENFORCE && trial->started == wanted)
		sf_grade(result, SF_PASS, NULL,
			 "started %lld threads, and none was refused, because the cap only observes",
			 (long long)wanted);
	else
		sf_grade(result, SF_FAIL, "run 'stepfence doctor' on the node",
			 "%lld of %lld threads started, which does not fit a cap of %lld with CapMode=%s",
			 (long long)trial->started, (long long)wanted, (long long)job->cap,
			 sf_cap_modes[job->limits.mode]);
}

static void test_watcher(struct trial *trial, struct sf_checkup *result)
{
	int64_t counted = await_count(trial, 0);

	if (counted)
		sf_grade(result, SF_PASS, NULL, "the watcher has counted the job's %lld processes and threads",
			 (long long)counted);
	else
		sf_grade(result, SF_FAIL, "restart slurmd, and read what stepfence writes to syslog",
			 "no watcher has counted the job's threads in %s", sf_span(patience_of(trial)).text);
}

static void test_hook_setting(struct trial *trial, struct sf_checkup *result)
{
	const char *fix = "slurm.conf: UnkillableStepProgram=" SF_HOOK "; then restart slurmd";
	char hook[SF_PATH];

	if (!trial->job.id || sf_file_read(sf_roots.run, "hook", hook, sizeof(hook)) < 0)
		sf_grade(result, SF_WARN, "run 'stepfence doctor' on the node, which reads slurm.conf",
			 "not tested, because only the plugin can see slurmstepd's UnkillableStepProgram");
	else if (!hook[0])
		sf_grade(result, SF_FAIL, fix, "this step's slurmstepd has no UnkillableStepProgram");
	else if (access(hook, F_OK) < 0 && errno == ENOENT)
		sf_grade(result, SF_FAIL, fix, "this step's slurmstepd would run %s, which does not exist", hook);
	else if (!sf_program_runs_hook(hook))
		sf_grade(result, SF_WARN, SF_CHAIN_FIX,
			 "this step's slurmstepd would run %s, which does not name " SF_HOOK, hook);
	else
		sf_grade(result, SF_PASS, NULL, "this step's slurmstepd would run %s if the step could not be killed",
			 hook);
}

/* With only the two variables that slurmstepd gives the hook. The hook keeps its own deadline. Returns its status. */
static int run_hook(const struct trial *trial, struct sf_buf *said)
{
	char job[48], step[48];
	posix_spawn_file_actions_t actions;
	int ends[2], status = -1;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0) {
		sf_buf_printf(said, "cannot make a pipe: %s", strerror(errno));
		return -1;
	}
	SF_SET(job, "SLURM_JOB_ID=%u", sf_job_entry_id(trial->entry.text));
	SF_SET(step, "SLURM_STEP_ID=%u", trial->step);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);

	int error = posix_spawn(&pid, SF_HOOK, &actions, NULL,
				(char *const[]){ (char *)SF_HOOK, (char *)"--rehearse", NULL },
				(char *const[]){ job, step, NULL });

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (error)
		sf_buf_printf(said, "cannot run " SF_HOOK ": %s", strerror(error));
	else if (waitpid(pid, &status, 0) == pid && fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0)
		sf_buf_read(said, ends[0]);
	close(ends[0]);
	return status;
}

static void test_hook(struct trial *trial, struct sf_checkup *result)
{
	SF_FREE struct sf_buf said = { 0 };

	end_threads(trial);
	if (geteuid() != 0) {
		sf_grade(result, SF_WARN, "run the same srun command as root",
			 "not tested, because the hook needs root");
		return;
	}
	if (sf_stepd_is_init()) {
		sf_grade(result, SF_WARN, NULL,
			 "not tested: in a job's PID namespace, the watcher does the hook's work");
		return;
	}

	bool passed = run_hook(trial, &said) == 0;

	sf_grade(result, passed ? SF_PASS : SF_FAIL, passed ? NULL : "run 'stepfence doctor' on the node",
		 "the hook %s: %.*s", passed ? "works" : "has failed", (int)strcspn(sf_buf_text(&said), "\n"),
		 sf_buf_text(&said));
}

static int run(const struct sf_call *call)
{
	static const struct test {
		const char *name;
		void (*run)(struct trial *trial, struct sf_checkup *result);
		bool needs_plugin;
	} tests[] = {
		{ "plugin", test_plugin, false },  { "cap", test_cap, true },
		{ "watcher", test_watcher, true }, { "slurmstepd", test_hook_setting, false },
		{ "hook", test_hook, false },
	};
	const char *job = getenv("SLURM_JOB_ID"), *step = getenv("SLURM_STEP_ID"), *node = getenv("SLURMD_NODENAME");
	int64_t job_id, step_id;

	if (!job || !step || !node || !sf_parse_count(job, UINT32_MAX, &job_id) ||
	    !sf_parse_count(step, UINT32_MAX, &step_id))
		return sf_call_misuse(call, "selftest runs as a job step; start it with: " EXAMPLE);

	SF_JSON document = sf_json_document();
	json_object *results = sf_json_add_array(document, "checks");
	struct trial trial = { .entry = sf_job_entry((uint32_t)job_id, node), .step = (uint32_t)step_id };
	bool failed = false;

	if (sf_job_read(trial.entry.text, &trial.job, NULL) < 0)
		trial.job.id = 0;
	if (has_other_steps(&trial)) {
		sf_job_free(&trial.job);
		return sf_call_misuse(call,
				      "the test would use up the cap of job %s, which has other work here; "
				      "run it outside an allocation",
				      job);
	}
	sf_config_load_with_deadline(&trial.config, false);
	for (const struct test *test = tests; test < tests + SF_LEN(tests); test++) {
		struct sf_checkup result = { 0 };

		if (test->needs_plugin && !trial.job.id)
			continue;
		test->run(&trial, &result);
		failed |= sf_checkup_show(call, results, test->name, &result);
	}
	sf_job_free(&trial.job);
	sf_json_add_bool(document, "ok", !failed);
	if (call->json)
		puts(sf_json_pretty(document));
	return failed ? SF_EXIT_FAILURE : SF_EXIT_OK;
}

const struct sf_command sf_command_selftest = {
	.name = "selftest",
	.operands = "",
	.summary =
		"Prove, from inside a job, that the plugin and the hook work on a node.\n"
		"It drains nothing, and exits 1 if a test fails. Run it as root, outside an allocation:\n    " EXAMPLE,
	.run = run,
	.options = { { "quiet", NULL, "show only warnings and failures" } },
};
