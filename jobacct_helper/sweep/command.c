/* stepfence-jobacct sweep */
#include "jobacct_helper/sweep/workload.h"

#include "lib/slurm/slurm.h"

#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <time.h>

#define SLURM_SECONDS 30

struct arguments SF_VEC(char *);

static volatile sig_atomic_t srun_pid, interrupted;

/* srun ends its step at SIGTERM, and gives up an allocation that it made. */
static void interrupt(int number)
{
	(void)number;
	interrupted = 1;
	if (srun_pid > 0)
		kill(srun_pid, SIGTERM);
}

static int check_site(struct sf_slurm_site *site, struct sf_err *err)
{
	struct sf_config config;
	struct sf_slurm slurm = { &config, "", sf_now() + SLURM_SECONDS };
	struct sf_slurm_job ignored;
	struct sf_err cause;

	sf_config_load(&config, NULL);
	if (sf_slurm_site(&slurm, site, &cause) < 0)
		return sf_fail(err, "cannot read slurm.conf (%s); run this where srun works, or set SLURM_CONF",
			       cause.text);
	if (strstr(site->gather_type, "none"))
		return sf_fail(
			err, "Slurm gathers no accounting, so there is no cost to measure; to turn accounting on, set "
			     "JobAcctGatherType=jobacct_gather/cgroup in slurm.conf");
	if (site->poll_interval <= 0)
		return sf_fail(err,
			       "polling is turned off by JobAcctGatherFrequency=%s; to measure polling, set task=30",
			       site->gather_frequency);
	if (sf_slurm_job(&slurm, 1, &ignored, &cause) < 0)
		return sf_fail(err, "slurmctld does not answer (%s); check it with 'scontrol ping'", cause.text);
	return 0;
}

static char **next_slot(struct arguments *arguments)
{
	char **slot = SF_PUSH(*arguments);

	if (!slot)
		exit(sf_call_fail("no memory"));
	return slot;
}

static SF_PRINTF(2, 3) void add(struct arguments *arguments, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (vasprintf(next_slot(arguments), format, args) < 0)
		exit(sf_call_fail("no memory"));
	va_end(args);
}

static void free_arguments(struct arguments *arguments)
{
	SF_EACH(argument, *arguments)
		free(*argument);
	free(arguments->at);
}

static void build_command(const struct sf_call *call, const struct sf_plan *plan, int64_t interval, int64_t wait,
			  struct arguments *arguments)
{
	SF_FREE struct sf_buf counts = { 0 };
	char self[PATH_MAX] = "";

	add(arguments, "srun");
	add(arguments, "--job-name=stepfence-jobacct");
	add(arguments, "--nodes=1");
	add(arguments, "--ntasks=1");
	add(arguments, "--acctg-freq=task=1");
	add(arguments, "--immediate=%lld", (long long)wait);
	if (getenv("SLURM_JOB_ID")) {
		add(arguments, "--overlap");
	} else {
		add(arguments, "--mem=%lldM", (long long)sf_plan_megabytes(plan));
		add(arguments, "--time=%lld", 10 + (long long)plan->n * plan->polls * interval / 30);
	}
	/* Later options win, so the user's come last. */
	for (int i = 0; i < call->count; i++)
		add(arguments, "%s", call->operands[i]);
	add(arguments, "%s", readlink("/proc/self/exe", self, sizeof(self) - 1) > 0 ? self : "stepfence-jobacct");
	for (size_t i = 0; i < plan->n; i++)
		sf_buf_printf(&counts, "%s%lld", i ? "," : "", (long long)plan->counts[i]);
	add(arguments, "probe");
	add(arguments, "--procs=%s", sf_buf_text(&counts));
	add(arguments, "--shape=%s", sf_shape_names[plan->shape]);
	add(arguments, "--polls=%lld", (long long)plan->polls);
	add(arguments, "--interval=%lld", (long long)interval);
	if (plan->sstat)
		add(arguments, "--sstat");
	/* The NULL that ends the list. */
	next_slot(arguments);
}

static void show_progress(json_object *message)
{
	static int64_t last;
	int64_t count = sf_json_int(message, "count");

	if (isatty(STDERR_FILENO) || count != last)
		fprintf(stderr,
			isatty(STDERR_FILENO) ? "\r\033[KMeasuring at %s; about %s left" :
						"Measuring at %s; about %s left\n",
			sf_count(count).text, sf_span(sf_json_real(message, "seconds_left")).text);
	last = count;
}

/* Returns whether the probe has said its last word. A TaskProlog may print lines of its own. */
static bool read_probe(int output, json_object *sweep, struct sf_err *err)
{
	FILE *in = fdopen(output, "r");
	bool ended = false;
	char line[4096];

	while (in && fgets(line, sizeof(line), in)) {
		SF_JSON message = sf_json_parse(line, strlen(line), "", NULL);
		char kind[16];

		if (!message)
			continue;
		SF_SET(kind, "%s", sf_json_text(message, "kind"));
		json_object_object_del(message, "kind");
		json_object_object_del(message, "format");
		if (strcmp(kind, "progress") == 0)
			show_progress(message);
		else if (strcmp(kind, "node") == 0)
			sf_json_add(sweep, "node", json_object_get(message));
		else if (strcmp(kind, "point") == 0)
			sf_json_add(sf_json_get(sweep, "points"), NULL, json_object_get(message));
		else
			ended = sf_fail(err, "%s", sf_json_text(message, "error")) < 0;
	}
	if (in)
		fclose(in);
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
	return ended;
}

static int run_probe(char *const *command, json_object *sweep, struct sf_err *err)
{
	int output, status = 0;

	signal(SIGINT, interrupt);
	signal(SIGTERM, interrupt);
	signal(SIGHUP, interrupt);
	srun_pid = sf_start_piped(command, -1, SIGTERM, &output);
	if (srun_pid < 0)
		return sf_fail(err, "cannot start srun: %m");
	if (interrupted)
		interrupt(SIGINT);

	bool ended = read_probe(output, sweep, err);

	waitpid(srun_pid, &status, 0);
	srun_pid = 0;
	if (ended)
		return err->text[0] ? -1 : 0;
	if (interrupted)
		return sf_fail(err, "interrupted; the step has been ended");
	if (WIFEXITED(status) && WEXITSTATUS(status) == 127)
		return sf_fail(err, "cannot run srun; is it in PATH?");
	if (!sf_json_get(sweep, "node"))
		return sf_fail(err,
			       "the job did not start; srun says why above. Allow longer with --wait, or give srun a "
			       "partition or account: stepfence-jobacct sweep -- -p debug");
	return sf_fail(
		err,
		"the step ended early, perhaps at its time or memory limit; raise the limits with srun options after '--'");
}

static int run(const struct sf_call *call)
{
	SF_AUTO(free_arguments) struct arguments command = { 0 };
	SF_JSON sweep = sf_json_document();
	struct sf_slurm_site site;
	struct sf_plan plan;
	struct sf_err err;
	int64_t wait = 120;
	double budget;

	if (!sf_plan_read(call, &plan) || !sf_output_budget(call, &budget) ||
	    !sf_call_number(call, "wait", 1, 604800, &wait))
		return SF_EXIT_USAGE;
	if (check_site(&site, &err) < 0)
		return sf_call_fail("%s", err.text);

	json_object *slurm = sf_json_add_object(sweep, "slurm");

	sf_json_add_text(sweep, "shape", "%s", sf_shape_names[plan.shape]);
	sf_json_add_int(sweep, "taken", time(NULL));
	sf_json_add_text(slurm, "version", "%s", sf_slurm_version());
	sf_json_add_text(slurm, "gather_type", "%s", site.gather_type);
	sf_json_add_text(slurm, "gather_params", "%s", site.gather_params);
	sf_json_add_text(slurm, "gather_frequency", "%s", site.gather_frequency);
	sf_json_add_text(slurm, "proctrack", "%s", site.proctrack);
	sf_json_add_int(slurm, "interval", site.poll_interval);
	sf_json_add_array(sweep, "points");
	build_command(call, &plan, plan.shape == SF_SSH ? site.poll_interval : 1, wait, &command);

	int status = run_probe(command.at, sweep, &err) < 0 ? sf_call_fail("%s", err.text) : SF_EXIT_OK;

	/* What was measured before a failure is still worth having. */
	sf_json_add_bool(sweep, "complete", status == SF_EXIT_OK);
	if (sf_json_length(sf_json_get(sweep, "points")) && sf_output(call, sweep, budget) != SF_EXIT_OK)
		status = SF_EXIT_FAILURE;
	return status;
}

const struct sf_command sf_jobacct_sweep = {
	.name = "sweep",
	.operands = "[-- SRUN OPTION...]",
	.summary = "Measure the cost of a poll against process count, and say what to set.\n"
		   "Starts a job, or a step of the allocation that it runs in. Needs no root.",
	.most = -1,
	.run = run,
	.options = { SF_PLAN_OPTIONS,
		     SF_OUTPUT_OPTIONS,
		     { "wait", "SECONDS", "wait for the job to start (default 120)" } },
};
