/* The checks of "stepfence doctor". Each runs in a child with a deadline, and changes nothing. */
#ifndef SF_DOCTOR_H
#define SF_DOCTOR_H

#include "lib/base/command.h"
#include "lib/base/file.h"
#include "lib/slurm/slurm.h"

#define SF_HOOK SF_SBINDIR "/stepfence-unkillable"

enum sf_grade { SF_PASS, SF_WARN, SF_FAIL };

struct sf_checkup {
	struct sf_config *config; /* shared with the children; the first check loads it */
	const struct sf_slurm_site *site;
	char node[SF_NAME];
	/* The result: */
	enum sf_grade grade;
	char text[2 * SF_PATH], fix[2 * SF_PATH];
	struct sf_err unread; /* why a file that the check needed was passed over; it then only warns of that */
};

/* Sets the grade and the text. fix is the line to change, or NULL. */
void sf_grade(struct sf_checkup *checkup, enum sf_grade grade, const char *fix, const char *format, ...)
	SF_PRINTF(4, 5);

/* Adds the result to results, and prints it unless the call wants JSON. Returns whether the check has failed. */
bool sf_checkup_show(const struct sf_call *call, json_object *results, const char *name,
		     const struct sf_checkup *checkup);

/* Loads one of the site's files. One that is missing is empty. */
void sf_checkup_load(struct sf_checkup *checkup, const char *dir, const char *name, struct sf_buf *text);

/* Loads the settings as they will be once slurmd has read plugstack.conf again. */
void sf_checkup_load_config(struct sf_checkup *checkup, struct sf_config *config);

typedef void sf_check(struct sf_checkup *checkup);

/* doctor_slurm.c */
sf_check sf_check_plugstack, sf_check_build, sf_check_hook, sf_check_proctrack, sf_check_contain, sf_check_timeouts,
	sf_check_return, sf_check_resume, sf_check_memory;
/* doctor_node.c */
sf_check sf_check_config, sf_check_programs, sf_check_pids, sf_check_stacks, sf_check_kernel, sf_check_sysrq,
	sf_check_report_dir, sf_check_watcher, sf_check_log;
/* doctor_reboot.c */
sf_check sf_check_reboot;
/* doctor_ssh.c */
sf_check sf_check_pam_systemd, sf_check_storm, sf_check_selinux;

#endif
