#include "lib/incident/archive.h"

#include "lib/base/child.h"
#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/base/trust.h"
#include "lib/incident/prune.h"
#include "lib/incident/report.h"

#include <errno.h>
#include <fcntl.h>

#define FILE_BYTES (256U << 20)
#define RECOVERY_SECONDS 120

struct publication {
	struct sf_incident *incident;
	const struct sf_config *config;
};

/* A job on many nodes can open incidents of one id in a shared ReportDir. The first node gets the plain name. */
static int claim_folder(const struct publication *publication, struct sf_path *dir, struct sf_err *err)
{
	const struct sf_incident *incident = publication->incident;
	char path[SF_PATH], owner[SF_NAME];

	SF_SET(dir->text, "%s/%s", publication->config->report_dir, incident->id);
	SF_SET(path, "%s/node", dir->text);
	if (sf_dir_ensure(publication->config->report_dir, 0700, err) < 0 || sf_dir_ensure(dir->text, 0700, err) < 0)
		return -1;
	/* A link is made with its content in one step, on NFS too. */
	if (symlink(incident->node, path) == 0 || errno != EEXIST)
		return 0;
	memset(owner, 0, sizeof(owner));
	if (readlink(path, owner, sizeof(owner) - 1) > 0 && strcmp(owner, incident->node) == 0)
		return 0;
	SF_SET(dir->text, "%s/%s.%s", publication->config->report_dir, incident->id, incident->node);
	return sf_dir_ensure(dir->text, 0700, err);
}

static int write_summary(struct sf_incident *incident, const char *dir, struct sf_err *err)
{
	SF_FREE struct sf_buf report = { 0 };
	const char *text = sf_json_pretty(sf_incident_document(incident));

	sf_report_incident(incident->document, true, &report);
	if (sf_file_replace(dir, "incident.json", text, strlen(text), SF_FILE_DURABLE, err) < 0)
		return -1;
	return sf_file_replace(dir, "report.txt", report.data, report.length, SF_FILE_DURABLE, err);
}

static bool is_raw_evidence(const char *name)
{
	return strcmp(name, "incident.json") != 0 && !sf_starts(name, "step-");
}

static int copy_out(void *data, struct sf_err *err)
{
	const struct publication *publication = data;
	struct sf_incident *incident = publication->incident;
	struct sf_path live = sf_incident_dir(incident), dir;
	SF_FREE struct sf_names names = { 0 };
	bool partial = incident->partial;

	if (claim_folder(publication, &dir, err) < 0)
		return -1;
	sf_dir_list(live.text, SF_FILES, &names);
	SF_EACH(name, names) {
		SF_FREE struct sf_buf bytes = { 0 };

		if (!is_raw_evidence(name->text))
			continue;
		/* The verdict goes first, marked as partial, in case the rest does not fit or we die. */
		if (!incident->partial || !sf_file_exists(dir.text, "incident.json")) {
			incident->partial = true;
			if (write_summary(incident, dir.text, err) < 0)
				return -1;
		}
		if (sf_file_load(live.text, name->text, FILE_BYTES, &bytes, err) < 0 ||
		    sf_file_replace(dir.text, name->text, bytes.data, bytes.length, SF_FILE_DURABLE, err) < 0)
			return -1;
		sf_file_remove(live.text, name->text);
	}
	incident->partial = partial;
	return write_summary(incident, dir.text, err);
}

int sf_archive_publish(struct sf_incident *incident, const struct sf_config *config, double seconds, struct sf_err *err)
{
	incident->schedule.unpublished = false;
	if (sf_child_run(SF_POOL_STORE, seconds, copy_out, &(struct publication){ incident, config }, 0, err) == 0)
		return 0;
	incident->schedule.unpublished = true;
	return -1;
}

static void recover_one(const char *dir, const char *host)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };

	sf_incident_adopt(sf_json_load(dir, "incident.json", NULL), &incident);
	if (!incident.document || (incident.cleared && incident.fence.settled) || strcmp(incident.host, host) != 0 ||
	    strchr(incident.id, '/') || strchr(incident.node, '/'))
		return;

	SF_CLOSE int lock = sf_lock(SF_LOCK_INCIDENT, (uint32_t)incident.job, 0, NULL);

	if (lock >= 0 && !sf_file_exists(sf_incident_dir(&incident).text, "incident.json"))
		sf_incident_save(&incident);
}

static int recover(void *data, struct sf_err *err)
{
	const struct sf_config *config = data;
	SF_FREE struct sf_names names = { 0 };
	char host[SF_NAME] = "", dir[SF_PATH];

	if (sf_dir_list(config->report_dir, SF_FOLDERS, &names) < 0)
		return 0;
	if (sf_path_trusted(config->report_dir, err) < 0)
		return -1;
	gethostname(host, sizeof(host) - 1);
	for (size_t i = names.n; i-- > 0;)
		if (SF_SET(dir, "%s/%s", config->report_dir, names.at[i].text))
			recover_one(dir, host);
	return 0;
}

void sf_archive_recover(const struct sf_config *config)
{
	struct sf_err err;

	if (sf_child_start(SF_POOL_STORE, RECOVERY_SECONDS, recover, (void *)config, &err) < 0)
		sf_log(LOG_ERR, "%s", err.text);
}

static int prune(void *data, struct sf_err *err)
{
	return sf_prune(data, err);
}

void sf_archive_prune(const struct sf_config *config)
{
	/* If no child is free, the next incident's end tries again. */
	sf_child_start(SF_POOL_STORE, RECOVERY_SECONDS, prune, (void *)config, NULL);
}
