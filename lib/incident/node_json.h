/* The state of a node's machine as JSON, and back. */
#ifndef SF_NODE_JSON_H
#define SF_NODE_JSON_H

#include "lib/base/json.h"
#include "lib/fence/state.h"

json_object *sf_node_fence_to_json(const struct sf_node_fence *fence);
void sf_node_fence_from_json(json_object *document, struct sf_node_fence *fence);

#endif
