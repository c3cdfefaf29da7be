/* doctor: our own settings, and what the kernel gives us. */
#include "cli/doctor/checkup.h"

#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/base/trust.h"
#include "lib/kernel/cgroup.h"
#include "lib/kernel/host.h"
#include "lib/kernel/kcore_lock.h"
#include "lib/kernel/pids_controller.h"
#include "lib/kernel/procfs.h"
#include "lib/slurm/slurmd.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/statvfs.h>

#define LEAST_FREE_MB 64

void sf_doctor_config(struct sf_checkup *checkup)
{
	struct sf_config config;
	struct sf_err err;

	sf_checkup_load_config(checkup, &config);
	*checkup->config = config;
	if (config.problems)
		sf_grade(checkup, SF_FAIL, "'stepfence config' lists every bad line", "%s; " SF_SOFTENED,
			 config.first_problem.text);
	else if (config.warning.text[0])
		sf_grade(checkup, SF_WARN, NULL, "%s", config.warning.text);
	else if (sf_file_exists(sf_roots.config, NULL) && sf_path_trusted(sf_roots.config, &err) < 0)
		sf_grade(checkup, SF_WARN, "chown root, and chmod go-w, that path", "root obeys stepfence.conf, but %s",
			 err.text);
	else
		sf_grade(checkup, SF_PASS, NULL, "CapMode=%s%s", sf_cap_modes[config.limits.mode],
			 config.selectors & SF_JOB_SELECTORS ? ", for the jobs that no line selects" : "");
}

void sf_doctor_programs(struct sf_checkup *checkup)
{
	const char *const programs[] = { checkup->config->notify_program, checkup->config->resume_check_program };
	const char *fix = "stepfence.conf: name an executable that only root can change";
	struct sf_err err;

	sf_grade(checkup, SF_PASS, NULL,
		 *programs[0] || *programs[1] ? "the site's programs can be run" : "none are set");
	for (size_t i = 0; i < SF_LEN(programs); i++) {
		if (*programs[i] && sf_path_trusted(programs[i], &err) < 0)
			sf_grade(checkup, SF_FAIL, fix, "%s will not be run: %s", programs[i], err.text);
		else if (*programs[i] && access(programs[i], X_OK) < 0)
			sf_grade(checkup, SF_FAIL, fix, "%s will not be run: %m", programs[i]);
	}
}

void sf_doctor_watcher(struct sf_checkup *checkup)
{
	if (sf_file_exists(sf_roots.run, NULL) && access(sf_roots.run, W_OK) < 0)
		sf_grade(checkup, SF_FAIL, "make it writable, and restart slurmd", "cannot write to %s: %m",
			 sf_roots.run);
	else if (sf_lock_is_held(SF_LOCK_WATCHER, 0))
		sf_grade(checkup, SF_PASS, NULL, "a watcher runs");
	else if (sf_slurmd_pid())
		sf_grade(checkup, SF_FAIL, "systemctl restart slurmd",
			 "no watcher runs, so caps are not renewed and nothing is found");
	else
		sf_grade(checkup, SF_PASS, NULL, "no watcher runs; the hook starts a watcher when it needs one");
}

static void check_v1_pids(struct sf_checkup *checkup)
{
	char dir[SF_PATH];

	if (!sf_pids_supports_v1())
		sf_grade(checkup, SF_FAIL, "build with libcgroup, or boot with systemd.unified_cgroup_hierarchy=1",
			 "this node uses cgroup v1, and stepfence was built --without-libcgroup");
	else if (!sf_cgroup_of(0, "pids", dir))
		sf_grade(checkup, SF_FAIL, "mount -t cgroup -o pids pids /sys/fs/cgroup/pids",
			 "the pids controller is not mounted");
	else
		sf_grade(checkup, SF_PASS, NULL, "cgroup v1, at %s", dir);
}

/* Slurm makes its scope beside slurmd's own cgroup, or beside one above that. In a pod, that is far below the top. */
static bool find_scope(const char *top, char scope[SF_PATH])
{
	SF_FREE struct sf_pids slurmds = { 0 };
	char dir[SF_PATH], pattern[SF_PATH];
	glob_t found;

	sf_proc_named("slurmd", &slurmds);
	if (!slurmds.n || !sf_cgroup_of(slurmds.at[0], "", dir))
		SF_SET(dir, "%s", top);
	for (; sf_starts(dir, top); *strrchr(dir, '/') = '\0') {
		SF_SET(pattern, "%s/*.slice/*slurmstepd.scope", dir);
		if (glob(pattern, 0, NULL, &found) != 0)
			continue;
		sf_format(scope, SF_PATH, "%s", found.gl_pathv[0]);
		globfree(&found);
		return true;
	}
	return false;
}

void sf_doctor_pids(struct sf_checkup *checkup)
{
	char top[SF_PATH] = "/sys/fs/cgroup", scope[SF_PATH];

	if (checkup->config->limits.mode == SF_CAP_OFF && !(checkup->config->selectors & SF_JOB_SELECTORS)) {
		sf_grade(checkup, SF_PASS, NULL, "not needed with CapMode=off");
		return;
	}
	if (sf_cgroup_of(0, "freezer", scope)) {
		check_v1_pids(checkup);
		return;
	}
	sf_cgroup_of(0, "", top);

	bool has_scope = find_scope(top, scope);

	if (!sf_pids_can_reach(has_scope ? scope : top))
		sf_grade(checkup, SF_FAIL, "write +pids to cgroup.subtree_control in each folder above it",
			 "the pids controller is not available in %s, so jobs are not capped", has_scope ? scope : top);
	else if (has_scope)
		sf_grade(checkup, SF_PASS, NULL, "cgroup v2, in %s", scope);
	else
		sf_grade(checkup, SF_WARN, "start slurmd, and run doctor again",
			 "not checked: Slurm has made no slurmstepd.scope below %s", top);
}

void sf_doctor_log(struct sf_checkup *checkup)
{
	if (sf_log_has_syslog())
		sf_grade(checkup, SF_PASS, NULL, "stepfence logs to syslog");
	else
		sf_grade(checkup, SF_WARN, "give this node or container a /dev/log, or collect that file",
			 "nothing listens on /dev/log, so stepfence logs to %s/" SF_LOG_FILE, sf_roots.run);
}

void sf_doctor_stacks(struct sf_checkup *checkup)
{
	char text[256];

	if (sf_task_read(getppid(), "stack", text, sizeof(text)) >= 0)
		sf_grade(checkup, SF_PASS, NULL, "kernel stacks can be read");
	else
		sf_grade(checkup, SF_WARN, "it takes CAP_SYS_ADMIN, and a kernel with CONFIG_STACKTRACE",
			 "cannot read /proc/PID/stack (%m), so causes will rest on wchan alone");
}

void sf_doctor_kernel(struct sf_checkup *checkup)
{
	SF_AUTO(sf_kcore_close) struct sf_kcore kcore = { .fd = -1 };
	const char *fix = "stepfence.conf: ReadKernel=no, if that cannot be changed";
	struct sf_err err;

	if (!checkup->config->read_kernel)
		sf_grade(checkup, SF_PASS, NULL, "ReadKernel=no, so reports will name no lock holder and few files");
	else if (sf_kcore_open(&kcore, &err) < 0)
		sf_grade(checkup, SF_WARN, fix, "reports will name no lock holder and few files: %s", err.text);
	else if (!sf_kcore_shows_locks(&kcore))
		sf_grade(checkup, SF_WARN, NULL,
			 "reports will name no lock holder: stepfence does not know this kernel's locks");
	else
		sf_grade(checkup, SF_PASS, NULL, "the kernel's structures can be read, for files and lock holders");
}

void sf_doctor_sysrq(struct sf_checkup *checkup)
{
	const char *fix = "stepfence.conf: SysrqW=no, if that cannot be changed";
	SF_CLOSE int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	/* kernel.sysrq governs only the keyboard. */
	if (log < 0)
		sf_grade(checkup, SF_WARN, NULL, "cannot read /dev/kmsg (%m), so incidents will lack the kernel's log");
	else if (checkup->config->sysrq_w && access("/proc/sysrq-trigger", W_OK) < 0)
		sf_grade(checkup, SF_WARN, fix, "cannot write to /proc/sysrq-trigger: %m");
	else
		sf_grade(checkup, SF_PASS, NULL,
			 checkup->config->sysrq_w ? "sysrq-w can be sent and read" : "turned off");
}

void sf_doctor_report_dir(struct sf_checkup *checkup)
{
	const char *fix = "stepfence.conf: ReportDir=a folder on a local disk that only root can write";
	struct statvfs disk;
	struct sf_err err;
	char dir[SF_PATH];

	/* It is made when it is first needed. */
	SF_SET(dir, "%s", checkup->config->report_dir);
	for (char *slash; !sf_file_exists(dir, NULL) && (slash = strrchr(dir, '/'));)
		slash[slash == dir] = '\0';
	if (access(dir, W_OK) < 0 || statvfs(dir, &disk) < 0)
		sf_grade(checkup, SF_FAIL, fix, "cannot write to %s: %m", dir);
	else if (sf_path_trusted(dir, &err) < 0)
		sf_grade(checkup, SF_FAIL, fix, "%s", err.text);
	else if (disk.f_bfree * disk.f_frsize >> 20 < LEAST_FREE_MB)
		sf_grade(checkup, SF_WARN, fix, "%s has under %d MB free", dir, LEAST_FREE_MB);
	else
		sf_grade(checkup, SF_PASS, NULL, "%s", checkup->config->report_dir);
}
