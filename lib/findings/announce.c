#include "lib/findings/announce.h"

#include "lib/base/child.h"
#include "lib/base/log.h"
#include "lib/base/program.h"
#include "lib/base/trust.h"
#include "lib/findings/json.h"
#include "lib/slurm/slurm.h"

#define NOTIFY_SECONDS 30
#define MOST_WAITING 1000
#define TELL_SECONDS 30
#define MOST_TRIES 3
/* The administrator hears of a job's share alone only if the node gets no finding of that kind in this time. */
#define SHARE_SECONDS 60
/* Reading this many threads costs under 1% of a second. */
#define THREADS_PER_SECOND 200

#define WAITING_EVENTS sf_in_run("events").text

int sf_notify(const struct sf_config *config, const char *event, json_object *document)
{
	if (!config->notify_program[0])
		return 0;
	if (event)
		sf_json_add_text(document, "event", "%s", event);
	return sf_program_start(config->notify_program, document, NOTIFY_SECONDS, NULL);
}

void sf_notify_waiting(const struct sf_config *config)
{
	SF_FREE struct sf_names names = { 0 };

	sf_dir_list(WAITING_EVENTS, SF_FILES, &names);
	SF_EACH(name, names) {
		SF_JSON document = sf_json_load(WAITING_EVENTS, name->text, NULL);

		if (document && sf_notify(config, NULL, document) < 0)
			return;
		sf_file_remove(WAITING_EVENTS, name->text);
	}
}

int sf_notify_or_queue(const struct sf_config *config, const char *event, json_object *document)
{
	SF_FREE struct sf_names waiting = { 0 };
	char name[32];

	sf_json_add_text(document, "event", "%s", event);
	sf_dir_list(WAITING_EVENTS, SF_FILES, &waiting);
	if (!waiting.n && sf_notify(config, NULL, document) == 0)
		return 0;
	if (waiting.n >= MOST_WAITING) {
		sf_log(LOG_ERR, "NotifyProgram will not get this event, because %d earlier ones still wait",
		       MOST_WAITING);
		return 0;
	}
	SF_SET(name, "%020.9f", sf_now());
	return sf_dir_ensure(WAITING_EVENTS, 0700, NULL) < 0 ?
		       -1 :
		       sf_file_replace(WAITING_EVENTS, name, sf_json_line(document), strlen(sf_json_line(document)),
				       SF_FILE_PRIVATE, NULL);
}

static int notify_finding(const struct sf_config *config, const char *event, const struct sf_job *job,
			  const struct sf_finding *finding)
{
	SF_JSON document = sf_json_document();

	if (job)
		sf_job_to_json(job, document);
	else
		sf_json_add_text(document, "node", "%s", finding->text.node);
	sf_finding_to_json(finding, document);
	return sf_notify_or_queue(config, event, document);
}

struct speech {
	struct sf_audience audience;
	const struct sf_check_results *results;
};

static void log_opening(const struct speech *speech, const struct sf_job *job, const struct sf_finding *finding)
{
	const struct sf_kind *kind = &sf_kinds[finding->kind];
	char subject[2 * SF_NAME];

	if (job)
		SF_SET(subject, "job %u (uid %u) on %s", job->id, job->uid, job->node);
	else
		SF_SET(subject, "node %s", finding->text.node);
	if (speech->audience.names_are_private == SF_YES && !kind->names_nothing) {
		sf_log(LOG_WARNING,
		       "%s: %s: the evidence can name a user's processes, so only 'stepfence status' and the job's record have it.",
		       subject, kind->name);
		return;
	}
	sf_log(LOG_WARNING, "%s: %s: %s. %s", subject, kind->name, finding->text.evidence, finding->text.advice);
	SF_EACH(result, speech->results->holding)
		for (char *rest = result->kernel_log, *line;
		     result->kind == finding->kind && (line = strsep(&rest, "\n")) && *line;)
			sf_log(LOG_WARNING, "job %u's %s, from the kernel log: %s", job ? job->id : 0, kind->name,
			       line);
}

/* Returns whether the finding is a share that needs no announcement, or none yet. */
static bool is_left_to_node(const struct sf_job *job, struct sf_finding *finding)
{
	SF_FREE struct sf_findings of_node = { 0 };

	if (!job || !sf_kinds[finding->kind].of_node || finding->opening)
		return false;
	sf_findings_load(NULL, &of_node);
	if (sf_finding_of(&of_node, finding->kind)->opened)
		finding->opening = SF_ANNOUNCED;
	return job->steps.n && sf_now() < finding->opened_at + SHARE_SECONDS;
}

static void tell_administrator(const struct speech *speech, const struct sf_job *job, struct sf_finding *finding)
{
	const struct sf_kind *kind = &sf_kinds[finding->kind];
	const struct sf_config *config = speech->audience.config;

	if (is_left_to_node(job, finding))
		return;
	if (finding->opening == SF_UNANNOUNCED &&
	    (kind->names_nothing || speech->audience.names_are_private != SF_UNKNOWN)) {
		log_opening(speech, job, finding);
		finding->opening = SF_LOGGED;
	} else if (finding->opening && finding->text.revision != finding->logged_revision) {
		sf_log(LOG_WARNING, "node %s: %s has changed: %s.", finding->text.node, kind->name,
		       finding->text.evidence);
	}
	finding->logged_revision = finding->text.revision;
	if (finding->opening == SF_LOGGED && notify_finding(config, "finding", job, finding) == 0)
		finding->opening = SF_ANNOUNCED;
	if (job || finding->open || finding->opening != SF_ANNOUNCED)
		return;
	if (finding->closing == SF_UNANNOUNCED && kind->end_event)
		sf_log(LOG_NOTICE, "node %s: %s has ended: %s", finding->text.node, kind->name, finding->text.message);
	finding->closing = !kind->end_event || notify_finding(config, kind->end_event, job, finding) == 0 ?
				   SF_ANNOUNCED :
				   SF_LOGGED;
}

struct message {
	const struct sf_config *config;
	const struct sf_job *job;
	const struct sf_finding *finding;
};

static void mark_told(const struct sf_job *job, struct sf_findings *findings, void *message)
{
	(void)job;
	SF_EACH(finding, *findings)
		if (finding->kind == ((const struct message *)message)->finding->kind)
			finding->message = SF_MESSAGE_DONE;
}

/* The message stays due until slurmctld has it, so the plugin still says it if the job ends first. */
static int send_message(void *data, struct sf_err *err)
{
	const struct message *message = data;
	const struct sf_job *job = message->job;
	SF_FREE struct sf_findings findings = { 0 };
	char text[sizeof(message->finding->text.message) + 16];

	SF_SET(text, "stepfence: %s", message->finding->text.message);
	if (sf_slurm_tell(&(struct sf_slurm){ message->config, job->node, sf_now() + TELL_SECONDS }, job->id, text,
			  err) < 0)
		return -1;
	for (int tries = 0;
	     tries < 20 && sf_findings_hand_over(job, &(struct sf_check_results){ 0 }, mark_told, data, &findings) < 0;)
		tries++;
	return 0;
}

static void tell_owner(const struct sf_config *config, const struct sf_job *job, const struct sf_findings *findings,
		       struct sf_finding *finding)
{
	if (finding->message != SF_MESSAGE_DUE || finding->tries >= MOST_TRIES || sf_now() < finding->retry_at ||
	    !config->tell_users || !job->steps.n)
		return;
	finding->retry_at = sf_now() + (double)job->holds / THREADS_PER_SECOND;
	if (!sf_findings_may_tell(job, findings, "S") ||
	    sf_child_launch(SF_POOL_ERRAND, TELL_SECONDS + 15, send_message, &(struct message){ config, job, finding },
			    NULL) < 0)
		return;
	finding->retry_at = sf_now() + 2 * TELL_SECONDS * ++finding->tries;
	/* The child could not note that the message has gone. */
	if (findings->unsaved)
		finding->message = SF_MESSAGE_DONE;
}

/* A job keeps its closed findings for its record. The node forgets each once its end has been announced. */
static void speak(const struct sf_job *job, struct sf_findings *findings, void *data)
{
	const struct speech *speech = data;
	size_t kept = 0;

	SF_EACH(finding, *findings) {
		tell_administrator(speech, job, finding);
		if (job)
			tell_owner(speech->audience.config, job, findings, finding);
	}
	SF_EACH(finding, *findings)
		if (finding->closing != SF_ANNOUNCED)
			memmove(&findings->at[kept++], finding, sizeof(*finding));
	findings->n = kept;
}

int sf_findings_announce(const struct sf_job *job, const struct sf_check_results *results, struct sf_audience audience,
			 struct sf_findings *findings)
{
	if (!findings->n && !results->holding.n)
		return 0;
	return sf_findings_hand_over(job, results, speak, &(struct speech){ audience, results }, findings);
}

bool sf_findings_are_announced(const struct sf_findings *findings)
{
	SF_EACH(finding, *findings)
		if (finding->opening != SF_ANNOUNCED)
			return false;
	return true;
}
