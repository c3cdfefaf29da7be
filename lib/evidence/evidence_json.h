/* Evidence as the JSON that docs/formats.md describes, and back. */
#ifndef SF_EVIDENCE_JSON_H
#define SF_EVIDENCE_JSON_H

#include "lib/base/json.h"
#include "lib/evidence/evidence.h"

/* Adds the fields to object. */
void sf_evidence_to_json(const struct sf_evidence *evidence, json_object *object);
/* evidence must be zeroed, and stays so for a NULL object. */
void sf_evidence_from_json(json_object *object, struct sf_evidence *evidence);

void sf_hang_to_json(const struct sf_hang *hang, json_object *object);
void sf_hang_from_json(json_object *object, struct sf_hang *hang);

#endif
