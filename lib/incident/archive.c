#include "lib/incident/archive.h"

#include "lib/base/child.h"
#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/base/trust.h"
#include "lib/incident/incident_json.h"
#include "lib/incident/prune.h"
#include "lib/incident/report.h"
#include "lib/incident/store.h"

#define FILE_BYTES (256U << 20)
#define RECOVERY_SECONDS 120
#define LOCK_SECONDS 30
#define OWNER "node"

struct publication {
	const struct sf_incident *incident;
	const struct sf_config *config;
};

/*
 * Whether the folder is that node's, or nobody's. A folder of 0.2.0 names its node in a symbolic link that leads
 * nowhere. That makes "scp -r" fail, so each node replaces its own.
 */
static bool belongs_to(const char *dir, const char *node)
{
	char path[SF_PATH], owner[SF_NAME] = "";

	SF_SET(path, "%s/" OWNER, dir);

	bool link = readlink(path, owner, sizeof(owner) - 1) > 0;

	if (link && strcmp(owner, node) == 0)
		sf_file_replace(dir, OWNER, node, strlen(node), SF_FILE_PRIVATE, NULL);
	return (!link && sf_file_read(path, NULL, owner, sizeof(owner)) <= 0) || strcmp(owner, node) == 0;
}

/* A job on many nodes can open incidents of one id in a shared ReportDir. The first node gets the plain name. */
static int claim_folder(const struct publication *publication, struct sf_path *dir, struct sf_err *err)
{
	const struct sf_incident *incident = publication->incident;
	const struct sf_file_style first_only = { .mode = 0600, .exclusive = true };

	SF_SET(dir->text, "%s/%s", publication->config->report_dir, incident->state.id);
	if (sf_dir_ensure(publication->config->report_dir, 0700, err) < 0 || sf_dir_ensure(dir->text, 0700, err) < 0)
		return -1;
	if (!sf_file_exists(dir->text, OWNER))
		sf_file_replace(dir->text, OWNER, incident->node, strlen(incident->node), first_only, NULL);
	if (belongs_to(dir->text, incident->node))
		return 0;
	SF_SET(dir->text, "%s/%s.%s", publication->config->report_dir, incident->state.id, incident->node);
	return sf_dir_ensure(dir->text, 0700, err);
}

static int write_summary(const struct sf_incident *incident, const char *dir, struct sf_err *err)
{
	SF_FREE struct sf_buf report = { 0 };
	SF_JSON document = sf_incident_to_json(incident);
	const char *text = sf_json_pretty(document);

	sf_report_incident(incident, true, &report);
	if (sf_file_replace(dir, "incident.json", text, strlen(text), SF_FILE_DURABLE, err) < 0)
		return -1;
	return sf_file_replace(dir, "report.txt", report.data, report.length, SF_FILE_DURABLE, err);
}

static int copy_out(void *data, struct sf_err *err)
{
	const struct publication *publication = data;
	struct sf_incident partial = *publication->incident;
	struct sf_path live = sf_store_incident_dir(&partial), dir;
	SF_FREE struct sf_names names = { 0 };

	if (claim_folder(publication, &dir, err) < 0)
		return -1;
	sf_dir_list(live.text, SF_FILES, &names);
	SF_EACH(name, names) {
		SF_FREE struct sf_buf bytes = { 0 };

		if (strcmp(name->text, "incident.json") == 0)
			continue;
		/* The verdict goes first, marked as partial, in case the rest does not fit or we die. */
		if (!partial.state.partial || !sf_file_exists(dir.text, "incident.json")) {
			partial.state.partial = true;
			if (write_summary(&partial, dir.text, err) < 0)
				return -1;
		}
		if (sf_file_load(live.text, name->text, FILE_BYTES, &bytes, err) < 0 ||
		    sf_file_replace(dir.text, name->text, bytes.data, bytes.length, SF_FILE_DURABLE, err) < 0)
			return -1;
		sf_file_remove(live.text, name->text);
	}
	return write_summary(publication->incident, dir.text, err);
}

int sf_archive_publish(const struct sf_incident *incident, const struct sf_config *config, double seconds)
{
	struct sf_err err;

	if (sf_child_run(SF_POOL_STORE, seconds, copy_out, &(struct publication){ incident, config }, 0, &err) == 0)
		return 0;
	sf_log(LOG_ERR, "incident %s is kept in %s for now: %s", incident->state.id,
	       sf_store_incident_dir(incident).text, err.text);
	return -1;
}

static bool load_if_unfinished(const char *dir, const char *host, struct sf_incident *incident)
{
	return sf_incident_load(dir, incident, NULL) == 0 && strcmp(incident->host, host) == 0 &&
	       !strchr(incident->state.id, '/') && !strchr(incident->node, '/') &&
	       incident->state.phase != SF_INCIDENT_CLOSED && !sf_store_has_incident(incident);
}

static void bring_back(struct sf_incident *incident)
{
	SF_CLOSE int lock = sf_lock(SF_LOCK_INCIDENT, (uint32_t)incident->state.job, 1, NULL);

	if (lock >= 0 && !sf_store_has_incident(incident))
		sf_store_save_incident(incident);
}

/* Runs in a child, whose end frees the incidents. */
static int recover(void *data, struct sf_err *err)
{
	const struct sf_config *config = data;
	SF_FREE struct sf_names names = { 0 };
	SF_FREE struct SF_VEC(struct sf_incident) unfinished = { 0 };
	char host[SF_NAME] = "", dir[SF_PATH];

	if (sf_dir_list(config->report_dir, SF_FOLDERS, &names) < 0)
		return 0;
	if (sf_path_trusted(config->report_dir, err) < 0)
		return -1;
	gethostname(host, sizeof(host) - 1);
	SF_EACH(name, names) {
		struct sf_incident *incident =
			SF_SET(dir, "%s/%s", config->report_dir, name->text) ? SF_PUSH(unfinished) : NULL;

		if (incident && !load_if_unfinished(dir, host, incident))
			sf_incident_free(&unfinished.at[--unfinished.n]);
	}

	/* The node's machine must see them all at once. ReportDir, which can hang, is not read under this lock. */
	SF_CLOSE int lock = unfinished.n ? sf_lock(SF_LOCK_NODE, 0, LOCK_SECONDS, NULL) : -1;

	SF_EACH(incident, unfinished)
		bring_back(incident);
	return 0;
}

void sf_archive_recover(const struct sf_config *config, double seconds)
{
	struct sf_err err;

	if ((seconds > 0 ? sf_child_run(SF_POOL_STORE, seconds, recover, (void *)config, 0, &err) :
			   sf_child_launch(SF_POOL_STORE, RECOVERY_SECONDS, recover, (void *)config, &err)) < 0)
		sf_log(LOG_ERR, "%s", err.text);
}

static int prune(void *data, struct sf_err *err)
{
	return sf_prune(data, err);
}

void sf_archive_prune(const struct sf_config *config)
{
	/* If no child is free, the next incident's end tries again. */
	sf_child_launch(SF_POOL_STORE, RECOVERY_SECONDS, prune, (void *)config, NULL);
}
