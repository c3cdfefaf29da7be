#include "lib/kernel/fuse.h"

#include <sys/stat.h>

static void list_connections(struct sf_paths *connections)
{
	struct sf_path dir;

	SF_SET(dir.text, "%s/fs/fuse/connections", sf_roots.sys);
	sf_dir_folders(dir, connections);
}

bool sf_fuse_has_requests(void)
{
	SF_FREE struct sf_paths all = { 0 };

	list_connections(&all);
	SF_EACH(connection, all)
		if (sf_file_number(connection->text, "waiting") > 0)
			return true;
	return false;
}

void sf_fuse_waiting_of(uid_t owner, struct sf_paths *connections)
{
	SF_FREE struct sf_paths all = { 0 };
	struct stat about;

	list_connections(&all);
	SF_EACH(connection, all)
		if (stat(connection->text, &about) == 0 && about.st_uid == owner &&
		    sf_file_number(connection->text, "waiting") > 0 && SF_GROW(*connections))
			SF_LAST(*connections) = *connection;
}
