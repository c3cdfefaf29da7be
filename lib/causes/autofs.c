/* The automounter. */
#include "lib/causes/cause.h"

/* Below a -hosts map, the automounter mounts from whichever host a user names. /net is the usual place for that. */
static bool is_from_any_host(const struct sf_mount *mount, const char *mounts)
{
	const char *point = mount->point;
	struct sf_mount map;

	while (sf_mount_next(&mounts, &map))
		if (strcmp(map.type, "autofs") == 0 && strcmp(map.source, "-hosts") == 0 &&
		    sf_starts(point, map.point) && strchr("/", point[strlen(map.point)]))
			return true;
	return sf_starts(point, "/net/");
}

const struct sf_cause sf_cause_autofs = {
	"autofs",
	"AUT",
	SF_WEIGHT_SUBSYSTEM,
	"autofs",
	.advice = "Check the automounter, and the server that it is trying to mount.",
	.modules = "autofs autofs4",
	.symbols = "autofs*",
	.filesystems = "autofs",
	.any_lookup = true,
	.log_words = "autofs|nfs: server",
	.fault = SF_FAULT_SERVER,
	.sleeps = "autofs*",
	.is_users = is_from_any_host,
	.log_before_server = "nfs: server ",
};
