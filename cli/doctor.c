/* stepfence doctor */
#include "cli/cli.h"

#include "cli/doctor.h"
#include "lib/base/child.h"
#include "lib/base/lock.h"
#include "lib/config/deadline.h"

#include <errno.h>
#include <stdarg.h>

#define CHECK_SECONDS 10
#define SITE_FILE_BYTES (1 << 20)

enum need { NOTHING, SLURM_CONF, CONTROLLER };

static const struct check {
	const char *name;
	sf_check *run;
	enum need need;
} checks[] = {
	{ "config", sf_check_config, NOTHING },
	{ "programs", sf_check_programs, NOTHING },
	{ "plugstack", sf_check_plugstack, SLURM_CONF },
	{ "build", sf_check_build, SLURM_CONF },
	{ "watcher", sf_check_watcher, NOTHING },
	{ "hook", sf_check_hook, SLURM_CONF },
	{ "proctrack", sf_check_proctrack, SLURM_CONF },
	{ "contain", sf_check_contain, SLURM_CONF },
	{ "timeouts", sf_check_timeouts, SLURM_CONF },
	{ "return", sf_check_return, SLURM_CONF },
	{ "resume", sf_check_resume, SLURM_CONF },
	{ "memory", sf_check_memory, CONTROLLER },
	{ "pids", sf_check_pids, NOTHING },
	{ "stacks", sf_check_stacks, NOTHING },
	{ "sysrq", sf_check_sysrq, NOTHING },
	{ "kernel", sf_check_kernel, NOTHING },
	{ "reportdir", sf_check_report_dir, NOTHING },
	{ "pam_systemd", sf_check_pam_systemd, NOTHING },
	{ "storm", sf_check_storm, SLURM_CONF },
	{ "reboot", sf_check_reboot, SLURM_CONF },
	{ "selinux", sf_check_selinux, NOTHING },
	{ "log", sf_check_log, NOTHING },
};

struct visit {
	const struct check *check;
	struct sf_checkup checkup;
};

void sf_grade(struct sf_checkup *checkup, enum sf_grade grade, const char *fix, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(checkup->text, sizeof(checkup->text), format, args);
	va_end(args);
	checkup->grade = grade;
	SF_SET(checkup->fix, "%s", fix ? fix : "");
}

void sf_checkup_load(struct sf_checkup *checkup, const char *dir, const char *name, struct sf_buf *text)
{
	struct sf_err err;

	if (sf_file_load(dir, name, SITE_FILE_BYTES, text, &err) < 0 && errno != ENOENT)
		checkup->unread = err;
}

static int run_check(void *data, struct sf_err *err)
{
	struct visit *visit = data;

	(void)err;
	visit->check->run(&visit->checkup);
	if (visit->checkup.unread.text[0])
		sf_grade(&visit->checkup, SF_WARN, NULL, "not checked: %s", visit->checkup.unread.text);
	return 0;
}

bool sf_checkup_show(const struct sf_call *call, json_object *results, const char *name,
		     const struct sf_checkup *checkup)
{
	static const char *const grades[] = { "pass", "warn", "fail" };
	json_object *result = sf_json_add_object(results, NULL);

	sf_json_add_text(result, "name", "%s", name);
	sf_json_add_text(result, "result", "%s", grades[checkup->grade]);
	sf_json_add_text(result, "text", "%s", checkup->text);
	sf_json_add_text(result, "fix", "%s", checkup->fix);
	if (!call->json && (checkup->grade != SF_PASS || !sf_call_option(call, "quiet"))) {
		sf_print_line("%s  %-12s %s", checkup->grade == SF_FAIL ? "FAIL" : grades[checkup->grade], name,
			      checkup->text);
		if (checkup->fix[0])
			sf_print_line("%19s%s", "fix: ", checkup->fix);
	}
	return checkup->grade == SF_FAIL;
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
		struct visit visit = { check, blank };

		if ((check->need != NOTHING && reading.grade == SF_FAIL) ||
		    (check->need == CONTROLLER && sf_call_option(call, "local")))
			continue;
		if (sf_child_run(SF_POOL_DOCTOR, CHECK_SECONDS, run_check, &visit, sizeof(visit), &err) < 0)
			sf_grade(&visit.checkup, SF_FAIL, NULL, "%s", err.text);
		failed |= sf_checkup_show(call, results, check->name, &visit.checkup);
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
