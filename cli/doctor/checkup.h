/* The checks of "stepfence doctor". Each runs in a child with a deadline, and changes nothing. */
#ifndef SF_CHECKUP_H
#define SF_CHECKUP_H

#include "lib/base/command.h"
#include "lib/base/file.h"
#include "lib/slurm/slurm.h"

#define SF_HOOK SF_SBINDIR "/stepfence-unkillable"
#define SF_CHAIN_FIX "keep your program, and have it call " SF_HOOK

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

/* Whether the program is our hook, or a script that names it. A site's program may page or reboot, so it is not run. */
bool sf_program_runs_hook(const char *path);

typedef void sf_doctor_check(struct sf_checkup *checkup);

/* slurm.c */
sf_doctor_check sf_doctor_plugstack, sf_doctor_build, sf_doctor_hook, sf_doctor_proctrack, sf_doctor_contain,
	sf_doctor_timeouts, sf_doctor_return, sf_doctor_resume, sf_doctor_memory;
/* node.c */
sf_doctor_check sf_doctor_config, sf_doctor_programs, sf_doctor_pids, sf_doctor_stacks, sf_doctor_kernel,
	sf_doctor_sysrq, sf_doctor_report_dir, sf_doctor_watcher, sf_doctor_log;
/* names.c */
sf_doctor_check sf_doctor_names;
/* publish.c */
sf_doctor_check sf_doctor_publish;
/* reboot.c */
sf_doctor_check sf_doctor_reboot;
/* ssh.c */
sf_doctor_check sf_doctor_pam_systemd, sf_doctor_storm, sf_doctor_selinux;

#endif
