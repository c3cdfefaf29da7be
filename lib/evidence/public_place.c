#include "lib/evidence/public_place.h"

/* Of an escaped name. A node's reason has room for two of them. */
#define LONGEST_NAME 70

/* Cuts the name here, so that it is the same before it is written and after it has been read back. */
static void take_name(char kept[SF_NAME], const char *name)
{
	char plain[SF_NAME];

	SF_SET(plain, "%s", name);
	sf_unescape(sf_escape(kept, LONGEST_NAME + 1, sf_plain(plain)));
}

struct sf_public_place sf_public_place_of(const struct sf_where *where, const struct sf_server *server, int64_t xid)
{
	struct sf_public_place place = { .xid = xid };
	/* Of many servers, the one that counts is the target that does not answer. */
	bool is_target =
		!where->server[0] && !where->device[0] && (server->certain || server->answer == SF_SERVER_SILENT);

	if (!where->public)
		return place;
	take_name(place.mount, where->mount[0] ? where->mount : where->device);
	take_name(place.server, is_target ? server->name : where->server);
	*strchrnul(place.server, ' ') = '\0';
	return place;
}

struct sf_name sf_public_place_name(const struct sf_public_place *place)
{
	struct sf_name name;

	if (place->xid)
		SF_SET(name.text, "Xid %lld", (long long)place->xid);
	else
		SF_SET(name.text, "%s", place->server[0] ? place->server : place->mount);
	return name;
}

void sf_public_place_add(struct sf_buf *text, const char *key, const char *name)
{
	char word[SF_NAME];

	if (*name)
		sf_buf_printf(text, "%s%s", key, sf_escape(word, sizeof(word), name));
}
