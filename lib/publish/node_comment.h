/* Keeps a node's Comment in step with its hung mounts. Each write follows a reading, and only our own text gives way.
 */
#ifndef SF_NODE_COMMENT_H
#define SF_NODE_COMMENT_H

#include "lib/config/config.h"
#include "lib/publish/publication.h"

struct sf_notices SF_VEC(struct sf_notice);

/* Makes the calls that are due for those hangs, at most two. Returns whether more will be needed without any news. */
bool sf_node_comment_keep(struct sf_publication *publication, const struct sf_notices *hangs,
			  const struct sf_config *config);

#endif
