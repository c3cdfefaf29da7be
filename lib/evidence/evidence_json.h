/* Evidence as the JSON that docs/formats.md describes, and back. */
#ifndef SF_EVIDENCE_JSON_H
#define SF_EVIDENCE_JSON_H

#include "lib/base/json.h"
#include "lib/evidence/evidence.h"

/* Adds the fields to object. */
void sf_evidence_to_json(const struct sf_evidence *evidence, json_object *object);
/* evidence must be zeroed, and stays so for a NULL object. */
void sf_evidence_from_json(json_object *object, struct sf_evidence *evidence);

void sf_blocked_place_to_json(const struct sf_blocked_place *blocked, json_object *object);
void sf_blocked_place_from_json(json_object *object, struct sf_blocked_place *blocked);

#endif
