#include "lib/incident/incident.h"

#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/base/trust.h"
#include "lib/incident/report.h"
#include "lib/kernel/procfs.h"

#include <inttypes.h>
#include <time.h>

#define OPENING_SECONDS 2
#define FIELD(key, kind, member) SF_JSON_FIELD(key, SF_FIELD_##kind, struct sf_incident, member)

static const struct sf_json_field public_fields[] = {
	FIELD("id", TEXT, id),
	FIELD("node", TEXT, node),
	FIELD("host", TEXT, host),
	FIELD("boot_id", TEXT, boot),
	FIELD("job_id", INT, job),
	FIELD("step", TEXT, step),
	FIELD("uid", INT, uid),
	FIELD("trigger", TEXT, trigger),
	FIELD("opened", INT, opened),
	FIELD("killed", INT, killed),
	FIELD("cleared", INT, cleared),
	FIELD("rebooted", BOOL, rebooted),
	FIELD("partial", BOOL, partial),
	FIELD("progress", TEXT, progress),
	FIELD("action", TEXT, action),
	FIELD("action_text", TEXT, action_text),
	FIELD("reason", TEXT, fence.reason),
	FIELD("earlier_reason", BYTES, fence.earlier),
	FIELD("earlier_reason_known", BOOL, fence.earlier_known),
	{ 0 },
};

static const struct sf_json_field working_fields[] = {
	FIELD("opened_uptime", REAL, opened_uptime),
	FIELD("cgroup_version", INT, place.version),
	FIELD("cgroup", BYTES, place.job),
	FIELD("memory_cgroup", BYTES, memory_dir),
	FIELD("spell", TEXT, fence.spell),
	FIELD("drained", BOOL, fence.drained),
	FIELD("downed", BOOL, fence.downed),
	FIELD("released", BOOL, fence.released),
	FIELD("settled", BOOL, fence.settled),
	FIELD("job_ended", BOOL, fence.job_ended),
	FIELD("ask_at", REAL, schedule.ask_at),
	FIELD("repair_at", REAL, schedule.repair_at),
	FIELD("missed_at", REAL, schedule.missed_at),
	FIELD("hurried", BOOL, schedule.hurried),
	FIELD("repairs", INT, schedule.repairs),
	FIELD("sample_at", REAL, schedule.sample_at),
	FIELD("captured_at", REAL, schedule.captured_at),
	FIELD("sampled_at", REAL, schedule.sampled_at),
	FIELD("publish_at", REAL, schedule.publish_at),
	FIELD("overwrite_at", REAL, schedule.overwrite_at),
	FIELD("failures", INT, schedule.failures),
	FIELD("overwrite_checks", INT, schedule.overwrite_checks),
	FIELD("captures", INT, schedule.captures),
	FIELD("had_neighbours", BOOL, schedule.had_neighbours),
	FIELD("had_steps", BOOL, schedule.had_steps),
	FIELD("held_by_table", BOOL, schedule.held_by_table),
	FIELD("held_by_node", BOOL, schedule.held_by_node),
	FIELD("told_opened", BOOL, schedule.told_opened),
	FIELD("told_cleared", BOOL, schedule.told_cleared),
	FIELD("unpublished", BOOL, schedule.unpublished),
	{ 0 },
};

static struct sf_path live_dir(const char *name)
{
	struct sf_path dir;

	SF_SET(dir.text, "%s/incidents%s%s", sf_roots.run, *name ? "/" : "", name);
	return dir;
}

struct sf_word sf_boot_id(void)
{
	struct sf_word id;

	sf_file_read(sf_roots.proc, "sys/kernel/random/boot_id", id.text, sizeof(id.text));
	*strchrnul(id.text, '\n') = '\0';
	return id;
}

void sf_incident_free(struct sf_incident *incident)
{
	json_object_put(incident->document);
	incident->document = NULL;
}

void sf_incident_list(struct sf_names *names)
{
	sf_dir_list(live_dir("").text, SF_FOLDERS, names);
}

struct sf_path sf_incident_dir(const struct sf_incident *incident)
{
	char name[SF_PATH];

	SF_SET(name, "%s.%s", incident->id, incident->node);
	return live_dir(name);
}

void sf_incident_adopt(json_object *document, struct sf_incident *incident)
{
	sf_incident_free(incident);
	incident->document = document;
	sf_json_restore(document, public_fields, incident);
	sf_json_restore(sf_json_get(document, "working"), working_fields, incident);
}

int sf_incident_load(const char *name, struct sf_incident *incident, struct sf_err *err)
{
	json_object *document = sf_json_load(live_dir(name).text, "incident.json", err);

	if (!document)
		return -1;
	sf_incident_adopt(document, incident);
	return 0;
}

void sf_incident_sweep(const char *name, uint32_t job)
{
	SF_CLOSE int lock = sf_lock(SF_LOCK_OPENING, job, 0, NULL);

	if (lock >= 0 && !sf_file_exists(live_dir(name).text, "incident.json"))
		sf_dir_remove(live_dir(name).text);
}

json_object *sf_incident_document(struct sf_incident *incident)
{
	json_object *document = incident->document;
	const char *cause = sf_json_text(sf_json_get(document, "evidence"), "cause");

	sf_json_store(document, public_fields, incident);
	sf_json_add_text(document, "state", "%s", incident->cleared ? "cleared" : "open");
	sf_json_add_text(document, "cause", "%s", *cause ? cause : "other");
	sf_json_add_text(document, "verdict", "%s", sf_report_verdict(sf_json_get(document, "evidence")).text);
	sf_json_store(sf_json_add_object(document, "working"), working_fields, incident);
	return document;
}

static int write_live(struct sf_incident *incident, const char *name, const char *bytes, size_t length)
{
	struct sf_path dir = sf_incident_dir(incident);
	struct sf_err err;

	if (sf_dir_ensure(live_dir("").text, 0700, &err) == 0 && sf_dir_ensure(dir.text, 0700, &err) == 0 &&
	    sf_file_replace(dir.text, name, bytes, length, SF_FILE_PRIVATE, &err) == 0)
		return 0;
	sf_log(LOG_ERR, "incident %s: %s", incident->id, err.text);
	return -1;
}

void sf_incident_save(struct sf_incident *incident)
{
	const char *text = sf_json_pretty(sf_incident_document(incident));

	incident->unsaved = write_live(incident, "incident.json", text, strlen(text)) < 0;
}

void sf_incident_attach(struct sf_incident *incident, const char *name, const char *bytes, size_t length)
{
	incident->schedule.unpublished = true;
	write_live(incident, name, bytes, length);
}

bool sf_incident_is_epilog(const struct sf_incident *incident)
{
	return strcmp(incident->trigger, "epilog") == 0;
}

bool sf_incident_has_process(const struct sf_incident *incident, pid_t process)
{
	json_object *steps = sf_json_get(incident->document, "steps");

	SF_JSON_EACH(step, steps)
		if (sf_json_int(step, "process") == process)
			return true;
	return false;
}

/* Loads the newest open one. */
static bool find_open(const char *node, uint32_t job, struct sf_incident *incident)
{
	SF_FREE struct sf_names names = { 0 };
	char mark[24];

	SF_SET(mark, "-%u", job);
	sf_incident_list(&names);
	for (size_t i = names.n; i-- > 0;)
		if (strstr(names.at[i].text, mark) && sf_incident_load(names.at[i].text, incident, NULL) == 0 &&
		    incident->job == job && !incident->cleared && strcmp(incident->node, node) == 0 &&
		    strcmp(incident->boot, sf_boot_id().text) == 0)
			return true;
	return false;
}

bool sf_incident_covers(const char *node, uint32_t job, pid_t process)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };

	return find_open(node, job, &incident) && (!process || sf_incident_has_process(&incident, process));
}

/* A requeued job keeps its id, and the administrator may have put the node back to work meanwhile. */
static bool is_new_trouble(const struct sf_incident *incident, const struct sf_trigger *trigger)
{
	struct sf_task stepd;

	return (incident->fence.job_ended || incident->fence.released) && strcmp(trigger->kind, "epilog") != 0 &&
	       sf_task_stat(trigger->alias ? trigger->alias : trigger->process, &stepd) &&
	       (double)stepd.started / (double)sysconf(_SC_CLK_TCK) > incident->opened_uptime;
}

static void begin(const struct sf_trigger *trigger, struct sf_incident *incident)
{
	sf_incident_free(incident);
	*incident = (struct sf_incident){
		.job = trigger->job,
		.uid = -1,
		.opened = time(NULL),
		.killed = trigger->killed,
		.opened_uptime = sf_now(),
		.partial = true,
		.progress = "unmeasured",
		.action = "pending",
		.action_text = "Nothing yet.",
		.place = trigger->place,
		.schedule.unpublished = true,
		.document = sf_json_document(),
	};
	SF_SET(incident->node, "%s", trigger->node);
	SF_SET(incident->trigger, "%s", trigger->kind);
	SF_SET(incident->step, "%s", sf_incident_is_epilog(incident) ? "epilog" : sf_step_name(trigger->step).text);
	SF_SET(incident->boot, "%s", sf_boot_id().text);
	gethostname(incident->host, sizeof(incident->host) - 1);
	for (int64_t second = incident->opened;
	     !incident->id[0] || sf_file_exists(sf_incident_dir(incident).text, "incident.json"); second++)
		SF_SET(incident->id, "%s-%u", sf_utc(second, "%Y%m%dT%H%M%S").text, trigger->job);
	sf_incident_document(incident);
	sf_json_add_array(incident->document, "steps");
	sf_incident_save(incident);
}

static void add_step(struct sf_incident *incident, json_object *step)
{
	if (sf_incident_has_process(incident, (pid_t)sf_json_int(step, "process")))
		return;
	sf_json_add(sf_json_get(incident->document, "steps"), NULL, json_object_get(step));
	incident->partial = true;
}

void sf_incident_open(const struct sf_trigger *trigger, struct sf_incident *incident)
{
	SF_CLOSE int lock = sf_lock(SF_LOCK_OPENING, trigger->job, OPENING_SECONDS, NULL);
	SF_JSON step = sf_json_document();
	char name[48];

	if (!find_open(trigger->node, trigger->job, incident) || is_new_trouble(incident, trigger))
		begin(trigger, incident);
	sf_json_add_int(step, "step_id", trigger->step);
	sf_json_add_int(step, "process", trigger->process);
	sf_json_add_text(step, "trigger", "%s", trigger->kind);
	SF_SET(name, "step-%d", trigger->process);
	write_live(incident, name, sf_json_line(step), strlen(sf_json_line(step)));
	/* For a caller that could store nothing. */
	add_step(incident, step);
}

bool sf_incident_take_steps(struct sf_incident *incident)
{
	SF_FREE struct sf_names names = { 0 };
	struct sf_path dir = sf_incident_dir(incident);
	bool hook = false;

	sf_dir_list(dir.text, SF_FILES, &names);
	SF_EACH(name, names) {
		if (!sf_starts(name->text, "step-"))
			continue;

		SF_JSON step = sf_json_load(dir.text, name->text, NULL);

		if (step)
			add_step(incident, step);
		hook = hook || sf_json_is(step, "trigger", "hook");
		sf_incident_save(incident);
		sf_file_remove(dir.text, name->text);
	}
	return hook;
}
