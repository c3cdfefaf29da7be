/*
 * pam_stepfence.so: refuses an ssh login when the user's jobs on this node hold too many sessions already.
 * In every other case, its own faults included, it answers PAM_IGNORE, and so never lets anyone in either.
 */
#include "lib/base/log.h"
#include "lib/jobs/cap.h"
#include "lib/jobs/sessions.h"

#include <errno.h>
#include <pwd.h>
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <security/pam_modutil.h>

#define LOCK_SECONDS 0.5

static int count_refusal(struct sf_job *job, void *data, struct sf_err *err)
{
	(void)err;
	job->login_refusals++;
	job->login_refused_at = sf_now();
	job->refused_sessions = *(const int64_t *)data;
	return 0;
}

/*
 * Gives a job that is full if all of the user's jobs are, since we cannot know which one Slurm will choose. For the
 * same reason it prefers a job whose limit is only observed.
 */
static bool all_jobs_full(uid_t uid, struct sf_job *full, int64_t *sessions)
{
	SF_FREE struct sf_names entries = { 0 };
	struct sf_err err;

	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };

		if (sf_job_read(entry->text, &job, &err) < 0 && errno != ENOENT) {
			sf_log(LOG_ERR, "pam: %s; not limiting this login", err.text);
			return false;
		}
		if (job.uid != uid || !sf_job_step(&job, SF_STEP_EXTERN))
			continue;
		*sessions = sf_sessions_count(&job).live;
		if (job.limits.mode == SF_CAP_OFF || *sessions < sf_cap_sessions(&job.limits, job.cpus))
			return false;
		if (!full->id || full->limits.mode == SF_CAP_ENFORCE)
			memcpy(full, &job, offsetof(struct sf_job, steps));
	}
	return full->id != 0;
}

int pam_sm_acct_mgmt(pam_handle_t *pam, int flags, int argc, const char **argv)
{
	struct sf_job job = { 0 };
	const struct passwd *account;
	const char *name = NULL;
	int64_t sessions = 0;

	(void)argc;
	(void)argv;
	if (pam_get_user(pam, &name, NULL) != PAM_SUCCESS || !name || !(account = pam_modutil_getpwnam(pam, name)) ||
	    account->pw_uid == 0 || !all_jobs_full(account->pw_uid, &job, &sessions))
		return PAM_IGNORE;
	sf_log(LOG_NOTICE, "pam: %s a login of uid %u: job %u has %s",
	       job.limits.mode == SF_CAP_ENFORCE ? "refused" : "CapMode=enforce would have refused", job.uid, job.id,
	       sf_counted(sessions, "ssh session").text);
	if (job.limits.mode != SF_CAP_ENFORCE)
		return PAM_IGNORE;
	sf_job_update(sf_job_entry(job.id, job.node).text, LOCK_SECONDS, count_refusal, &sessions, NULL);
	if (!((unsigned)flags & PAM_SILENT))
		pam_error(
			pam,
			"stepfence: job %u already has %s on %s, and the limit is %s. Close a session first, or start "
			"tasks with srun.",
			job.id, sf_counted(sessions, "ssh session").text, job.node,
			sf_count(sf_cap_sessions(&job.limits, job.cpus)).text);
	return PAM_PERM_DENIED;
}
