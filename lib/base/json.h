/* Short ways to build and read json-c documents, and to keep a struct in one. All accept NULL objects. */
#ifndef SF_JSON_H
#define SF_JSON_H

#include "lib/base/file.h"

#include <json.h>

void sf_json_release(json_object **object);
#define SF_JSON SF_AUTO(sf_json_release) json_object *

/* An object that holds "format". */
json_object *sf_json_document(void);

/* Each adds under key, or appends to an array for a NULL key. The parent owns the value, which is returned. */
json_object *sf_json_add(json_object *parent, const char *key, json_object *value);
json_object *sf_json_add_object(json_object *parent, const char *key);
json_object *sf_json_add_array(json_object *parent, const char *key);
void sf_json_add_int(json_object *parent, const char *key, int64_t value);
/* Null for a negative value. */
void sf_json_add_known(json_object *parent, const char *key, int64_t value);
void sf_json_add_real(json_object *parent, const char *key, double value);
void sf_json_add_bool(json_object *parent, const char *key, bool value);
/* Stores printable ASCII only. */
void sf_json_add_text(json_object *parent, const char *key, const char *format, ...) SF_PRINTF(3, 4);

/* What is missing, or of another type, reads as NULL, 0, false or "". A NULL key means the object itself. */
json_object *sf_json_get(json_object *parent, const char *key);
int64_t sf_json_int(json_object *parent, const char *key);
double sf_json_real(json_object *parent, const char *key);
bool sf_json_bool(json_object *parent, const char *key);
const char *sf_json_text(json_object *parent, const char *key);
bool sf_json_is(json_object *parent, const char *key, const char *text);
size_t sf_json_length(json_object *array);
json_object *sf_json_at(json_object *array, size_t index);
#define SF_JSON_EACH(item, array)                                                           \
	for (size_t item##_index = 0; item##_index < sf_json_length(array); item##_index++) \
		for (json_object *item = sf_json_at(array, item##_index); item; item = NULL)

/* The text belongs to the object. */
const char *sf_json_pretty(json_object *object);
const char *sf_json_line(json_object *object);

#define SF_JSON_BYTES (32 << 20)
/* Accepts one whole document of our format. origin names it in errors. errno is EBADMSG for anything else. */
json_object *sf_json_parse(const char *bytes, size_t length, const char *origin, struct sf_err *err);
json_object *sf_json_load(const char *dir, const char *name, struct sf_err *err);

/* A struct's fields, for storing it. */
enum sf_field_type {
	SF_FIELD_INT,
	SF_FIELD_KNOWN, /* a count that is -1 in the struct, and null in JSON, if it is not known */
	SF_FIELD_REAL,
	SF_FIELD_BOOL,
	SF_FIELD_TEXT,
	SF_FIELD_BYTES, /* text that is kept whole, whatever it holds */
	SF_FIELD_ENUM,  /* stored by name; a name that is not known reads as the first */
};

struct sf_json_field {
	const char *key;
	enum sf_field_type type;
	size_t offset, size;
	const char *const *names; /* of an enum's values, ending with NULL */
};

#define SF_JSON_FIELD(key, kind, type, member)                                                  \
	{                                                                                       \
		key, SF_FIELD_##kind, offsetof(type, member), sizeof(((type *)0)->member), NULL \
	}
#define SF_JSON_ENUM(key, names, type, member)                                                 \
	{                                                                                      \
		key, SF_FIELD_ENUM, offsetof(type, member), sizeof(((type *)0)->member), names \
	}

/* The table ends with a NULL key. */
void sf_json_store(json_object *object, const struct sf_json_field *fields, const void *record);
void sf_json_restore(json_object *object, const struct sf_json_field *fields, void *record);

#endif
