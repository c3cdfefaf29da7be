/* Where something hangs, as far as every user may read it: in a node's reason or comment, and in a job's verdict. */
#ifndef SF_PUBLIC_PLACE_H
#define SF_PUBLIC_PLACE_H

#include "lib/causes/server.h"

/* A part is empty if it is not known, or if a user has chosen it. */
struct sf_public_place {
	char mount[SF_NAME]; /* or a device */
	char server[SF_NAME];
	int64_t xid;
};

struct sf_public_place sf_public_place_of(const struct sf_where *where, const struct sf_server *server, int64_t xid);
/* What tells one event from another: the server, so that its several exports make one event, or else the rest. */
struct sf_name sf_public_place_name(const struct sf_public_place *place);
/* Appends the key and the escaped name, unless the name is empty. */
void sf_public_place_add(struct sf_buf *text, const char *key, const char *name);

#endif
