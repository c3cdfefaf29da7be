/* stepfence-jobacct probe: the task of the step that "sweep" starts. */
#include "jobacct_helper/daemons.h"
#include "jobacct_helper/sweep/workload.h"

#include "lib/base/lock.h"
#include "lib/slurm/slurm.h"
#include "lib/kernel/cgroup.h"
#include "lib/kernel/topology.h"
#include "lib/slurm/slurm.h"

#include <poll.h>
#include <signal.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#define SSTAT_SAFE_MS 2000
#define SSTAT_SECONDS 20

struct probe {
	struct sf_plan plan;
	struct sf_workload workload;
	struct sf_daemon daemon;
	struct sf_stepd_usage usage;
	int64_t interval; /* of that slurmstepd's polls */
	int64_t seen;     /* processes so far, in the churn shape */
	int64_t polls_left;
};

static void send_line(json_object *message, const char *kind)
{
	sf_json_add_text(message, "kind", "%s", kind);
	puts(sf_json_line(message));
	fflush(stdout);
}

static int find_daemon(struct probe *probe, struct sf_err *err)
{
	SF_FREE struct sf_daemons *daemons = malloc(sizeof(*daemons));
	const char *job = getenv("SLURM_JOB_ID");

	if (!daemons || sf_daemons_find(daemons, err) < 0)
		return daemons ? -1 : sf_fail(err, "no memory");
	for (const struct sf_daemon *daemon = daemons->at; job && daemon < daemons->at + daemons->n; daemon++)
		if (probe->plan.shape == SF_SSH ?
			    daemon->step == SF_STEP_EXTERN && daemon->job == strtoul(job, NULL, 10) :
			    daemon->pid == getppid())
			probe->daemon = *daemon;
	if (!probe->daemon.pid)
		return sf_fail(err,
			       probe->plan.shape == SF_SSH ?
				       "the job has no extern step; Slurm needs PrologFlags=Contain for that" :
				       "the probe must run as a task of a step; use 'sweep', which starts the probe");
	if (!sf_stepd_usage(probe->daemon.pid, &probe->usage) || !probe->usage.poller)
		return sf_fail(err,
			       "slurmstepd has no polling thread; check JobAcctGatherType and JobAcctGatherFrequency");
	return 0;
}

static int64_t slurm_cores(void)
{
	const char *name = getenv("SLURMD_NODENAME");
	struct sf_slurm_node node;
	struct sf_config config;

	sf_config_defaults(&config);
	sf_lock_create_nothing();
	return name && sf_slurm_node(&(struct sf_slurm){ &config, name, sf_now() + 10 }, &node, NULL) == 0 ?
		       node.cores :
		       0;
}

static void send_node(const struct probe *probe)
{
	SF_JSON node = sf_json_document();
	struct sf_topology topology = { 0 };
	struct sf_place place;
	struct utsname system;

	uname(&system);
	sf_topology_load(&topology, NULL);
	sf_cgroup_locate(probe->daemon.pid, &place, NULL);
	sf_json_add_text(node, "host", "%s", system.nodename);
	sf_json_add_text(node, "kernel", "%s", system.release);
	sf_json_add_known(node, "cgroup_version", place.version ? place.version : -1);
	sf_json_add_text(node, "cpu_model", "%s", topology.model);
	sf_json_add_int(node, "sockets", topology.sockets);
	sf_json_add_int(node, "cores", topology.cores);
	sf_json_add_int(node, "cpus", topology.cpus);
	sf_json_add_int(node, "slurm_cores", slurm_cores());
	send_line(node, "node");
}

static int time_poll(struct probe *probe, int64_t count, double *milliseconds, struct sf_err *err)
{
	SF_JSON progress = sf_json_document();
	double start = sf_now();

	if (sf_poll_time(probe->daemon.pid, probe->usage.poller, (double)(3 * probe->interval + 10), milliseconds,
			 err) < 0)
		return -1;
	probe->polls_left -= probe->polls_left > 0;
	sf_json_add_int(progress, "count", count);
	sf_json_add_real(progress, "seconds_left",
			 (double)probe->polls_left * SF_MAX(sf_now() - start, (double)probe->interval));
	send_line(progress, "progress");
	return 0;
}

/* Every generation lives through one poll, so Slurm has seen each process, and as many are alive at every point. */
static int churn(struct probe *probe, int64_t count, struct sf_err *err)
{
	double ignored;

	while (probe->seen < count) {
		if (probe->seen && time_poll(probe, count, &ignored, err) < 0)
			return -1;
		sf_workload_end(&probe->workload);
		if (sf_workload_grow(&probe->workload, probe->plan.counts[0], err) < 0)
			return -1;
		probe->seen += probe->plan.counts[0];
	}
	return 0;
}

static int log_in(struct probe *probe, int64_t count, json_object *point, struct sf_err *err)
{
	int64_t logins = count - probe->workload.count;

	sf_stepd_usage(probe->daemon.pid, &probe->usage);

	double before = probe->usage.cpu - probe->usage.polling;

	if (sf_workload_grow(&probe->workload, count, err) < 0)
		return -1;
	sf_stepd_usage(probe->daemon.pid, &probe->usage);
	sf_json_add_real(point, "login_cpu_ms",
			 (probe->usage.cpu - probe->usage.polling - before) * 1000 / (double)logins);
	return 0;
}

/* On 22.05, sstat makes the extern step poll once for each of its processes, and nothing can stop it once asked. */
static void time_sstat(struct probe *probe, int64_t count, double poll_ms, json_object *point)
{
	bool per_process = probe->plan.shape == SF_SSH && strcmp(sf_slurm_version(), "23.02") < 0;
	char step[48], ignored[512];
	char *const arguments[] = { "sstat", "--noheader", "--format=NTasks", "--jobs", step, NULL };
	SF_CLOSE int output = -1;
	double start = sf_now();
	int status = -1;

	sf_json_add(point, "sstat_ms", NULL);
	if (poll_ms * (double)(per_process ? 3 * count : 1) > SSTAT_SAFE_MS)
		probe->plan.sstat = false;
	SF_SET(step, "%u.%s", probe->daemon.job, sf_step_name(probe->daemon.step).text);

	pid_t pid = probe->plan.sstat ? sf_start_piped(arguments, -1, SIGKILL, &output) : -1;
	struct pollfd ready = { .fd = output, .events = POLLIN };

	if (pid < 0)
		return;
	for (ssize_t length = 1; length > 0;) {
		if (poll(&ready, 1, SSTAT_SECONDS * 1000) <= 0)
			kill(pid, SIGKILL);
		length = read(output, ignored, sizeof(ignored));
	}
	waitpid(pid, &status, 0);
	if (status == 0)
		sf_json_add_real(point, "sstat_ms", (sf_now() - start) * 1000);
	else
		probe->plan.sstat = false;
}

static int real_order(const void *a, const void *b)
{
	return SF_ORDER(*(const double *)a, *(const double *)b);
}

static int measure(struct probe *probe, int64_t count, struct sf_err *err)
{
	SF_JSON point = sf_json_document();
	enum sf_shape shape = probe->plan.shape;
	size_t polls = (size_t)probe->plan.polls;
	double times[100] = { 0 };

	if ((shape == SF_CHURN ? churn(probe, count, err) :
	     shape == SF_SSH   ? log_in(probe, count, point, err) :
				 sf_workload_grow(&probe->workload, count, err)) < 0)
		return -1;
	/* The first poll makes the new records, and is not typical. A login has made them already. */
	if (shape != SF_SSH && time_poll(probe, count, times, err) < 0)
		return -1;
	for (size_t i = 0; i < polls; i++)
		if (time_poll(probe, count, &times[i], err) < 0)
			return -1;
	qsort(times, polls, sizeof(*times), real_order);

	double median = (times[(polls - 1) / 2] + times[polls / 2]) / 2;

	sf_json_add_int(point, "processes", shape == SF_CHURN ? probe->seen : count);
	sf_json_add_real(point, "poll_cpu_ms", median);
	sf_json_add_real(point, "min_ms", times[0]);
	sf_json_add_real(point, "max_ms", times[polls - 1]);
	sf_json_add_int(point, "polls", probe->plan.polls);
	if (probe->plan.sstat)
		time_sstat(probe, count, median, point);
	send_line(point, "point");
	return 0;
}

static int run(const struct sf_call *call)
{
	struct probe probe = { .interval = 1 };
	const struct sf_plan *plan = &probe.plan;
	struct sf_err err;

	if (!sf_plan_read(call, &probe.plan) || !sf_call_number(call, "interval", 1, 86400, &probe.interval))
		return SF_EXIT_USAGE;
	probe.workload.shape = plan->shape;
	probe.polls_left = (int64_t)plan->n * (plan->polls + (plan->shape != SF_SSH)) +
			   (plan->shape == SF_CHURN ? plan->counts[plan->n - 1] / plan->counts[0] : 0);

	int status = find_daemon(&probe, &err) < 0 ? -1 : sf_plan_check(plan, &err);

	if (status == 0)
		send_node(&probe);
	for (size_t i = 0; status == 0 && i < plan->n; i++)
		if (plan->counts[i] > probe.seen)
			status = measure(&probe, plan->counts[i], &err);
	sf_workload_end(&probe.workload);

	SF_JSON last = sf_json_document();

	sf_json_add_text(last, "error", "%s", status < 0 ? err.text : "");
	send_line(last, "end");
	/* "sweep" reports the failure, and srun would only add its own noise. */
	return status < 0 && !getenv("SLURM_STEP_ID") ? SF_EXIT_FAILURE : SF_EXIT_OK;
}

const struct sf_command sf_jobacct_probe = {
	.name = "probe",
	.operands = "",
	.summary = "'sweep' runs this command inside the job. Do not run it by hand.",
	.run = run,
	.options = { SF_PLAN_OPTIONS, { "interval", "SECONDS", "how often this step is polled" } },
};
