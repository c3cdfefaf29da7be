/* stepfence doctor */
#include "cli/cli.h"

#include "cli/doctor/checkup.h"
#include "lib/base/child.h"
#include "lib/base/lock.h"
#include "lib/config/deadline.h"

#define CHECK_SECONDS 10

enum need { NOTHING, SLURM_CONF, CONTROLLER };

static const struct check {
	const char *name;
	sf_doctor_check *run;
	enum need need;
} checks[] = {
	{ "config", sf_doctor_config, NOTHING },
	{ "names", sf_doctor_names, CONTROLLER },
	{ "programs", sf_doctor_programs, NOTHING },
	{ "plugstack", sf_doctor_plugstack, SLURM_CONF },
	{ "build", sf_doctor_build, SLURM_CONF },
	{ "watcher", sf_doctor_watcher, NOTHING },
	{ "hook", sf_doctor_hook, SLURM_CONF },
	{ "proctrack", sf_doctor_proctrack, SLURM_CONF },
	{ "contain", sf_doctor_contain, SLURM_CONF },
	{ "timeouts", sf_doctor_timeouts, SLURM_CONF },
	{ "return", sf_doctor_return, SLURM_CONF },
	{ "resume", sf_doctor_resume, SLURM_CONF },
	{ "memory", sf_doctor_memory, CONTROLLER },
	{ "pids", sf_doctor_pids, NOTHING },
	{ "stacks", sf_doctor_stacks, NOTHING },
	{ "sysrq", sf_doctor_sysrq, NOTHING },
	{ "kernel", sf_doctor_kernel, NOTHING },
	{ "reportdir", sf_doctor_report_dir, NOTHING },
	{ "pam_systemd", sf_doctor_pam_systemd, NOTHING },
	{ "storm", sf_doctor_storm, SLURM_CONF },
	{ "reboot", sf_doctor_reboot, SLURM_CONF },
	{ "publish", sf_doctor_publish, CONTROLLER },
	{ "selinux", sf_doctor_selinux, NOTHING },
	{ "log", sf_doctor_log, NOTHING },
};

struct errand {
	const struct check *check;
	struct sf_checkup checkup;
};

static int run_check(void *data, struct sf_err *err)
{
	struct errand *errand = data;

	(void)err;
	errand->check->run(&errand->checkup);
	if (errand->checkup.unread.text[0])
		sf_grade(&errand->checkup, SF_WARN, NULL, "not checked: %s", errand->checkup.unread.text);
	return 0;
}

static int run(const struct sf_call *call)
{
	SF_JSON document = sf_json_document();
	json_object *results = sf_json_add_array(document, "checks");
	struct sf_config *config = sf_shared_new(sizeof(*config));
	struct sf_slurm_site site = { 0 };
	struct sf_checkup blank = { .config = config, .site = &site };
	struct sf_err err;

	if (geteuid() != 0)
		return sf_call_fail("doctor has to run as root, on a compute node");
	if (!config)
		return sf_call_fail("no memory");
	sf_lock_create_nothing();
	sf_config_load_with_deadline(config, false);
	if (sf_file_read(sf_roots.run, "node", blank.node, sizeof(blank.node)) <= 0 &&
	    gethostname(blank.node, sizeof(blank.node) - 1) == 0)
		*strchrnul(blank.node, '.') = '\0';

	struct sf_checkup reading = blank;

	if (sf_slurm_site(&(struct sf_slurm){ config, blank.node, sf_now() + CHECK_SECONDS }, &site, &err) == 0)
		sf_grade(&reading, SF_PASS, NULL, "read %s", site.path);
	else
		sf_grade(&reading, SF_FAIL, "stepfence.conf: SlurmConf=PATH, or rebuild stepfence for this Slurm",
			 "libslurm %s cannot start, so Slurm's settings are not checked: %s", sf_slurm_version(),
			 err.text);

	bool failed = sf_checkup_show(call, results, "slurm.conf", &reading);

	for (const struct check *check = checks; check < checks + SF_LEN(checks); check++) {
		struct errand errand = { check, blank };

		if ((check->need != NOTHING && reading.grade == SF_FAIL) ||
		    (check->need == CONTROLLER && sf_call_option(call, "local")))
			continue;
		if (sf_child_run(SF_POOL_DOCTOR, CHECK_SECONDS, run_check, &errand, sizeof(errand), &err) < 0)
			sf_grade(&errand.checkup, SF_FAIL, NULL, "%s", err.text);
		failed |= sf_checkup_show(call, results, check->name, &errand.checkup);
	}
	sf_json_add_bool(document, "ok", !failed);
	if (call->json)
		puts(sf_json_pretty(document));
	return failed ? SF_EXIT_FAILURE : SF_EXIT_OK;
}

const struct sf_command sf_command_doctor = {
	.name = "doctor",
	.operands = "",
	.summary =
		"Check this node's set-up, and say which line to change.\nChanges nothing. Exits 1 if a check fails.",
	.run = run,
	.options = { { "quiet", NULL, "show only warnings and failures" },
		     { "local", NULL, "do not contact slurmctld" } },
};
