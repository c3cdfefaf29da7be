/* --jobs and --job. */
#include "cli/cluster/view.h"

#include "cli/cluster/table.h"

#include <pwd.h>

#define MOST_TOLD 10

static struct sf_name user_of(const struct sf_hurt_job *job)
{
	static uid_t last = (uid_t)-1;
	static struct sf_name name = { "-" };

	if (job->run.uid != last) {
		const struct passwd *user = job->run.uid == (uid_t)-1 ? NULL : getpwuid(job->run.uid);

		if (user || job->run.uid == (uid_t)-1)
			SF_SET(name.text, "%s", user ? user->pw_name : "-");
		else
			SF_SET(name.text, "%u", job->run.uid);
	}
	last = job->run.uid;
	return name;
}

/* A reason of 0.2.0 says only "gpu". */
static const struct sf_cause *cause_of(const struct sf_notice *notice)
{
	const struct sf_cause *cause = sf_cause_named(notice->cause);

	return cause != &sf_cause_other ? cause : sf_cause_tagged(notice->cause);
}

static const char *fault_of(const struct sf_notice *notice)
{
	return notice->fault[0] ? notice->fault : sf_cause_fault(cause_of(notice), notice->place.mount[0]);
}

static const char *blame_of(const struct sf_notice *notice)
{
	if (strcmp(fault_of(notice), sf_cause_fault(cause_of(notice), notice->place.mount[0])) == 0)
		return sf_cause_blame(cause_of(notice), notice->place.mount[0]);
	return strcmp(notice->fault, "node") == 0 ?
		       "The server answered, and this node's client did not go on. That is the node's fault, and not your job's." :
		       "It is not proven whose fault that was. Ask the administrators.";
}

void sf_cluster_jobs_store(const struct sf_cluster_view *view, json_object *document)
{
	json_object *jobs = sf_json_add_array(document, "jobs");

	SF_EACH(job, view->jobs) {
		const struct sf_notice *chief = &job->chief;
		json_object *object = sf_json_add_object(jobs, NULL);

		sf_json_add_int(object, "job_id", job->run.id);
		sf_json_add_text(object, "job", "%s", sf_hurt_job_name(job).text);
		sf_json_add_text(object, "user", "%s", user_of(job).text);
		sf_json_add_text(object, "cause", "%s", chief->cause);
		sf_json_add_text(object, "where", "%s", sf_public_place_name(&chief->place).text);
		sf_json_add_text(object, "mount", "%s", chief->place.mount);
		sf_json_add_text(object, "node", "%s", chief->node);
		sf_json_add_int(object, "since", chief->since);
		sf_json_add_int(object, "hung_seconds", job->hung_seconds);
		sf_json_add_bool(object, "hangs_now", job->hangs_now);
		sf_json_add_bool(object, "unkillable", job->unkillable);
		sf_json_add_bool(object, "certain", !job->doubtful);
		sf_json_add_text(object, "ended", "%s", job->run.state);
		sf_json_add_text(object, "fault", "%s", fault_of(chief));
		sf_json_add_text(object, "next", "%s", sf_hurt_job_advice(job, view->now).text);
	}
}

void sf_cluster_jobs_print(const struct sf_cluster_view *view, struct sf_buf *out)
{
	SF_FREE struct sf_table table = { .columns = 7 };

	if (!view->jobs.n) {
		sf_buf_printf(out, view->past && view->has_past_jobs ?
					   "No job that Slurm shows to you has hung in that time.\n" :
					   "No job that Slurm shows to you hangs now.\n");
		return;
	}
	SF_TABLE_ROW(&table, "JOB", "USER", "CAUSE", "WHERE", "HUNG", "ENDED", "NEXT");
	SF_EACH(job, view->jobs) {
		const struct sf_name place = sf_public_place_name(&job->chief.place);

		SF_TABLE_ROW(&table, sf_hurt_job_name(job).text, user_of(job).text, job->chief.cause,
			     place.text[0] ? place.text : "-",
			     job->chief.unkillable ? "-" : sf_span((double)job->hung_seconds).text, job->run.state,
			     sf_hurt_job_advice(job, view->now).text);
	}
	sf_table_print(&table, out);
}

static void tell_of(const struct sf_hurt_job *job, const struct sf_notice *notice, int64_t now, struct sf_lines *lines)
{
	const struct sf_cause *cause = cause_of(notice);
	const char *blame = blame_of(notice);
	const bool lasts = notice->seconds == SF_NOTICE_LASTS;
	const struct sf_word name = sf_hurt_job_name(job), date = sf_utc(notice->since, SF_DATE);
	char place[3 * SF_NAME];

	SF_SET(place, "%s%s%s%s%s", cause->place, notice->place.mount[0] ? " on " : "", notice->place.mount,
	       notice->place.server[0] ? ", from the server " : "", notice->place.server);
	if (notice->unkillable)
		sf_lines_add(lines, "Job %s could not be ended on %s at %s. It was stuck in %s. %s", name.text,
			     notice->node, date.text, place, blame);
	else
		sf_lines_add(lines, "Job %s %s on %s for %s from %s, in %s%s. %s", name.text,
			     job->doubtful ? "may have hung" : "hung", notice->node,
			     sf_span((double)(lasts ? now - notice->since : notice->seconds)).text, date.text, place,
			     lasts ? ", and still hangs" : "", blame);
}

void sf_cluster_owner_text(const struct sf_cluster_view *view, struct sf_lines *lines)
{
	SF_EACH(job, view->jobs) {
		if (lines->n >= MOST_TOLD) {
			sf_lines_add(lines, "Add --jobs to list the others.");
			return;
		}
		SF_EACH(notice, job->notices)
			if (notice < job->notices.at + MOST_TOLD)
				tell_of(job, notice, view->now, lines);
		sf_lines_add(lines, "Its state is %s. %s", job->run.state, sf_hurt_job_advice(job, view->now).text);
	}
	if (!view->jobs.n)
		sf_lines_add(
			lines, "Slurm has no record that job %s hung, or that it could not be ended.%s",
			view->question->job,
			view->past ?
				"" :
				" Without slurmdbd, a hang that is over leaves none: look for a line from stepfence in the job's output.");
}
