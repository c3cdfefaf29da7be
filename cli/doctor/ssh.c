/* doctor: how ssh sessions come into jobs. */
#include "cli/doctor/checkup.h"

#include "cli/doctor/site_lines.h"

#include <glob.h>
#include <strings.h>
#include <sys/xattr.h>

#define MOST_INCLUDES 32
#define SUBREAPER SF_LIBEXECDIR "/stepfence-subreaper"
#define SSHD_TYPE "sshd_exec_t"
#define LABEL_IT "'semanage fcontext -a -t " SSHD_TYPE " " SUBREAPER " && restorecon " SUBREAPER "'"
#define USE_IT "start sshd through stepfence-subreaper; read stepfence-subreaper(8) first"

struct place {
	char text[2 * SF_PATH]; /* FILE:LINE */
	bool skippable;         /* an earlier line can jump over it */
};

/* Finds a module among the lines of one type in sshd's PAM stack, or in the files that those include. */
static bool find_module(struct sf_checkup *checkup, const char *type, const char *module, struct place *place)
{
	struct sf_path files[MOST_INCLUDES] = { { "/etc/pam.d/sshd" } };

	for (size_t i = 0, n = 1; i < n; i++) {
		SF_FREE struct sf_buf text = { 0 };
		long number = 0, jump = 0;

		sf_checkup_load(checkup, files[i].text, NULL, &text);
		for (char *rest = text.data, *each; (each = strsep(&rest, "\n"));) {
			struct sf_pam_line line;

			number++;
			sf_pam_line(each, &line);
			if (!line.name[0] || (line.type[0] && strcasecmp(line.type, type) != 0))
				continue;
			if (strstr(line.name, module)) {
				place->skippable = jump > 0;
				return SF_SET(place->text, "%s:%ld", files[i].text, number);
			}
			if (line.includes && n < MOST_INCLUDES) {
				SF_SET(files[n].text, "%s%s", line.name[0] == '/' ? "" : "/etc/pam.d/", line.name);
				n++;
			}
			jump = SF_MAX(jump - 1, line.jump);
		}
	}
	return false;
}

static bool adopts(struct sf_checkup *checkup)
{
	struct place place;

	return find_module(checkup, "account", "pam_slurm_adopt.so", &place);
}

void sf_doctor_pam_systemd(struct sf_checkup *checkup)
{
	struct place place;
	char fix[3 * SF_PATH];

	if (!adopts(checkup)) {
		sf_grade(checkup, SF_PASS, NULL, "sshd does not adopt sessions into jobs");
	} else if (!find_module(checkup, "session", "pam_systemd.so", &place)) {
		sf_grade(checkup, SF_PASS, NULL, "adopted sessions stay in their job");
	} else if (place.skippable) {
		SF_SET(fix, "%s: make sure that only administrators reach pam_systemd.so", place.text);
		sf_grade(checkup, SF_WARN, fix, "pam_systemd runs for some logins, and takes those out of their job");
	} else {
		SF_SET(fix, "%s: comment out pam_systemd.so", place.text);
		sf_grade(checkup, SF_FAIL, fix,
			 "pam_systemd takes adopted sessions back out of their job, and so out of its cap");
	}
}

/* The kernel does not show whether another process is a subreaper, so we go by sshd's unit. */
static bool has_subreaper(struct sf_checkup *checkup)
{
	bool found = false;
	glob_t units;

	if (glob("/{etc,run,usr/lib,lib}/systemd/system/ssh{,d}.service{,.d/*.conf}", GLOB_BRACE, NULL, &units) != 0)
		return false;
	for (size_t i = 0; i < units.gl_pathc; i++) {
		SF_FREE struct sf_buf text = { 0 };

		sf_checkup_load(checkup, units.gl_pathv[i], NULL, &text);
		for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
			found = found || (sf_starts(line, "ExecStart=") && strstr(line, "stepfence-subreaper"));
	}
	globfree(&units);
	return found;
}

/* The type is the third part of a label. It is "" on a filesystem that SELinux has never labelled. */
static struct sf_name selinux_type(const char *path)
{
	char label[256] = "", *rest = label;
	struct sf_name type = { "" };

	getxattr(path, "security.selinux", label, sizeof(label) - 1);
	strsep(&rest, ":");
	strsep(&rest, ":");
	if (rest)
		SF_SET(type.text, "%s", strsep(&rest, ":"));
	return type;
}

static bool lacks_label(void)
{
	return strcmp(selinux_type("/usr/sbin/sshd").text, SSHD_TYPE) == 0 &&
	       strcmp(selinux_type(SUBREAPER).text, SSHD_TYPE) != 0;
}

void sf_doctor_selinux(struct sf_checkup *checkup)
{
	bool enforcing = sf_file_number(sf_roots.sys, "fs/selinux/enforce") == 1;

	if (!lacks_label() || !has_subreaper(checkup))
		sf_grade(checkup, SF_PASS, NULL, "no label needs to change");
	else
		sf_grade(checkup, enforcing ? SF_FAIL : SF_WARN, LABEL_IT ", and restart sshd",
			 "sshd starts through " SUBREAPER ", which is not labelled " SSHD_TYPE
			 ", so %s SELinux enforces, every ssh login can fail",
			 enforcing ? "while" : "once");
}

void sf_doctor_storm(struct sf_checkup *checkup)
{
	/* From 25.05 Slurm passes over the orphans that its accounting already tracks. */
	bool cured = strcmp(sf_slurm_version(), "25.05") > 0 && !strstr(checkup->site->gather_type, "none");

	if (cured || !adopts(checkup))
		sf_grade(checkup, SF_PASS, NULL, "this set-up has no re-adoption storm");
	else if (has_subreaper(checkup))
		sf_grade(checkup, SF_PASS, NULL, "sshd starts through stepfence-subreaper");
	else
		sf_grade(checkup, SF_WARN,
			 lacks_label() ? "first run " LABEL_IT ", or SELinux can stop every login; then " USE_IT :
					 USE_IT,
			 "on Slurm %s, one login that leaves processes behind can run slurmstepd up to a full core",
			 sf_slurm_version());
}
