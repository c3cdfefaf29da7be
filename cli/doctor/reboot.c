/* doctor: what RebootCauses needs. */
#include "cli/doctor/checkup.h"

#include "lib/incident/reboot.h"
#include "lib/slurm/slurmd.h"

/* Few servers get through their firmware and a boot in less. */
#define LEAST_RESUME_TIMEOUT 300

/* A cause in RebootCauses whose server's state the kernel does not show, or NULL. */
static const char *blind_cause(const struct sf_config *config)
{
	SF_EACH_CAUSE(cause)
		if (sf_config_reboots_for(config, cause->name) && sf_cause_is_remote(cause) &&
		    (!cause->read_targets || cause->hides_requests))
			return cause->name;
	return NULL;
}

void sf_doctor_reboot(struct sf_checkup *checkup)
{
	const struct sf_config *config = checkup->config;
	const struct sf_slurm_site *site = checkup->site;
	const char *program_fix =
		"slurm.conf: RebootProgram=PATH, of a program that reboots even when tasks cannot be killed";
	char program[SF_PATH], scontrol[SF_PATH];
	struct sf_err err;

	SF_SET(program, "%.*s", (int)strcspn(site->reboot_program, " "), site->reboot_program);
	if (config->reboot_causes == SF_UNSET)
		sf_grade(checkup, SF_PASS, NULL, "RebootCauses is not set, so no node is rebooted");
	else if (!program[0])
		sf_grade(checkup, SF_FAIL, program_fix, "RebootCauses is set, but Slurm has no RebootProgram");
	else if (!site->reboots_elsewhere && program[0] != '/')
		sf_grade(checkup, SF_FAIL, program_fix, "slurmd needs an absolute path for RebootProgram %s", program);
	else if (!site->reboots_elsewhere && access(program, X_OK) < 0)
		sf_grade(checkup, SF_FAIL, program_fix, "slurmd cannot run RebootProgram %s: %m", program);
	else if (sf_slurm_find_scontrol(scontrol, &err) < 0)
		sf_grade(checkup, SF_FAIL, "install scontrol on this node, owned by root", "%s", err.text);
	else if (sf_file_exists(config->report_dir, NULL) && sf_reboot_check_dir(config->report_dir, &err) < 0)
		sf_grade(checkup, SF_FAIL, "stepfence.conf: ReportDir=a folder on a disk", "no node is rebooted: %s",
			 err.text);
	else if (config->node_action != SF_NODE_ACTION_AUTO)
		sf_grade(checkup, SF_WARN, "stepfence.conf: NodeAction=auto",
			 "only a downed node is rebooted, and with this NodeAction none is downed");
	else if (site->resume_timeout < LEAST_RESUME_TIMEOUT)
		sf_grade(checkup, SF_WARN, "slurm.conf: ResumeTimeout=900, or twice what a reboot takes",
			 "after ResumeTimeout=%lld Slurm takes a reboot to have failed, and most reboots take longer",
			 (long long)site->resume_timeout);
	else if (sf_slurm_timeout_undrains() && site->return_to_service == 2)
		sf_grade(
			checkup, SF_WARN, "slurm.conf: ReturnToService=1",
			"if a reboot times out, this Slurm lifts DRAIN and ReturnToService=2 lifts DOWN, so the stuck node takes jobs");
	else if (!sf_slurmd_pid())
		sf_grade(checkup, SF_WARN, "plugstack.conf: optional stepfence.so",
			 "without the plugin nothing starts the watcher after a reboot, so the node stays drained");
	else if (blind_cause(config))
		sf_grade(checkup, SF_WARN, "stepfence.conf: take that cause out of RebootCauses",
			 "no node is rebooted for %s, because the kernel does not show whether its server answers",
			 blind_cause(config));
	else
		sf_grade(checkup, SF_PASS, NULL, "Slurm reboots with %s, and waits %s for the node%s", program,
			 sf_span((double)site->resume_timeout).text,
			 config->auto_resume ? "" : ", which then stays drained until you resume it");
}
