/* doctor: how ssh sessions come into jobs. */
#include "cli/doctor.h"

#include "cli/site_lines.h"

#include <glob.h>

#define MOST_INCLUDES 32

/* Finds "FILE:LINE" of a module in sshd's PAM stack or the files that it includes. */
static bool find_module(struct sf_checkup *checkup, const char *module, char place[SF_PATH])
{
	struct sf_name files[MOST_INCLUDES] = { { "sshd" } };

	for (size_t i = 0, n = 1; i < n; i++) {
		SF_FREE struct sf_buf text = { 0 };
		int number = 0;

		sf_checkup_load(checkup, "/etc/pam.d", files[i].text, &text);
		for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
			struct sf_name included;
			bool includes = sf_pam_line_includes(line, included.text);

			number++;
			if (strstr(line, module))
				return sf_format(place, SF_PATH, "/etc/pam.d/%s:%d", files[i].text, number);
			if (includes && n < MOST_INCLUDES)
				files[n++] = included;
		}
	}
	return false;
}

void sf_check_pam_systemd(struct sf_checkup *checkup)
{
	char place[SF_PATH], fix[2 * SF_PATH];

	if (!find_module(checkup, "pam_slurm_adopt.so", place)) {
		sf_grade(checkup, SF_PASS, NULL, "sshd does not adopt sessions into jobs");
	} else if (find_module(checkup, "pam_systemd.so", place)) {
		SF_SET(fix, "%s: comment out pam_systemd.so", place);
		sf_grade(checkup, SF_FAIL, fix,
			 "pam_systemd takes adopted sessions back out of their job, and so out of its cap");
	} else {
		sf_grade(checkup, SF_PASS, NULL, "adopted sessions stay in their job");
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

void sf_check_storm(struct sf_checkup *checkup)
{
	char place[SF_PATH];

	if (!find_module(checkup, "pam_slurm_adopt.so", place) || strcmp(sf_slurm_version(), "25.05") > 0)
		sf_grade(checkup, SF_PASS, NULL, "this set-up has no re-adoption storm");
	else if (has_subreaper(checkup))
		sf_grade(checkup, SF_PASS, NULL, "sshd starts through stepfence-subreaper");
	else
		sf_grade(checkup, SF_WARN, "start sshd through stepfence-subreaper; see stepfence-subreaper(8)",
			 "on Slurm %s, one login that leaves processes behind can run slurmstepd up to a full core",
			 sf_slurm_version());
}
