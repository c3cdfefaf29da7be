#include "lib/incident/prune.h"

#include "lib/base/trust.h"
#include "lib/incident/incident_json.h"

#include <fcntl.h>
#include <sys/stat.h>

static int64_t folder_bytes(const char *dir)
{
	SF_CLOSEDIR DIR *list = opendir(dir);
	struct stat about;
	int64_t bytes = 0;

	for (struct dirent *entry; list && (entry = readdir(list));)
		if (entry->d_type != DT_DIR && fstatat(dirfd(list), entry->d_name, &about, AT_SYMLINK_NOFOLLOW) == 0)
			bytes += about.st_size;
	return bytes;
}

/* One that cannot be read might be open, or from a later release, and so stays. */
static bool is_over(const char *dir)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };

	return sf_incident_load(dir, &incident, NULL) == 0 && incident.state.phase == SF_INCIDENT_CLOSED;
}

int sf_prune(const struct sf_config *config, struct sf_err *err)
{
	SF_FREE struct sf_names names = { 0 };
	int64_t bytes = 0;
	char dir[SF_PATH];

	if (sf_path_trusted(config->report_dir, err) < 0)
		return -1;
	sf_dir_list(config->report_dir, SF_FOLDERS, &names);
	/* Ids sort by time. Counting from the newest, which always stays, whatever comes after the limit goes. */
	for (size_t i = names.n; i-- > 0;) {
		bool newest = bytes == 0;

		if (!SF_SET(dir, "%s/%s", config->report_dir, names.at[i].text) ||
		    !sf_file_exists(dir, "incident.json"))
			continue;
		bytes += folder_bytes(dir);
		if (!newest && bytes > config->report_mb << 20 && is_over(dir))
			sf_dir_remove(dir);
	}
	return 0;
}
