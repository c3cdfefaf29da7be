#include "lib/base/json.h"

#include <errno.h>
#include <stdarg.h>

void sf_json_release(json_object **object)
{
	json_object_put(*object);
}

json_object *sf_json_document(void)
{
	json_object *document = json_object_new_object();

	sf_json_add_int(document, "format", SF_FORMAT);
	return document;
}

json_object *sf_json_add(json_object *parent, const char *key, json_object *value)
{
	if (json_object_is_type(parent, key ? json_type_object : json_type_array) &&
	    (key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value)) == 0)
		return value;
	json_object_put(value);
	return NULL;
}

json_object *sf_json_add_object(json_object *parent, const char *key)
{
	return sf_json_add(parent, key, json_object_new_object());
}

json_object *sf_json_add_array(json_object *parent, const char *key)
{
	return sf_json_add(parent, key, json_object_new_array());
}

void sf_json_add_int(json_object *parent, const char *key, int64_t value)
{
	sf_json_add(parent, key, json_object_new_int64(value));
}

void sf_json_add_known(json_object *parent, const char *key, int64_t value)
{
	sf_json_add(parent, key, value < 0 ? NULL : json_object_new_int64(value));
}

void sf_json_add_real(json_object *parent, const char *key, double value)
{
	char text[40];

	SF_SET(text, value > -1 && value < 1 ? "%.6g" : "%.3f", value);
	sf_json_add(parent, key, value > -1e18 && value < 1e18 ? json_object_new_double_s(value, text) : NULL);
}

void sf_json_add_bool(json_object *parent, const char *key, bool value)
{
	sf_json_add(parent, key, json_object_new_boolean(value));
}

void sf_json_add_text(json_object *parent, const char *key, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		return;
	sf_json_add(parent, key, json_object_new_string(sf_plain(text)));
	free(text);
}

json_object *sf_json_get(json_object *parent, const char *key)
{
	json_object *value = NULL;

	if (!key)
		return parent;
	return json_object_object_get_ex(parent, key, &value) ? value : NULL;
}

static json_object *number(json_object *parent, const char *key)
{
	json_object *value = sf_json_get(parent, key);

	return json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double) ? value : NULL;
}

/* Far more than any real figure, and little enough that sums and differences cannot overflow. */
#define LARGEST 1e15

double sf_json_real(json_object *parent, const char *key)
{
	double value = json_object_get_double(number(parent, key));

	return value > -LARGEST && value < LARGEST ? value : 0;
}

int64_t sf_json_int(json_object *parent, const char *key)
{
	return (int64_t)sf_json_real(parent, key);
}

bool sf_json_bool(json_object *parent, const char *key)
{
	json_object *value = sf_json_get(parent, key);

	return json_object_is_type(value, json_type_boolean) && json_object_get_boolean(value);
}

const char *sf_json_text(json_object *parent, const char *key)
{
	json_object *value = sf_json_get(parent, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

bool sf_json_is(json_object *parent, const char *key, const char *text)
{
	return strcmp(sf_json_text(parent, key), text) == 0;
}

size_t sf_json_length(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *sf_json_at(json_object *array, size_t index)
{
	return index < sf_json_length(array) ? json_object_array_get_idx(array, index) : NULL;
}

static const char *serialise(json_object *object, int flags)
{
	const char *text = json_object_to_json_string_ext(object, flags | JSON_C_TO_STRING_NOSLASHESCAPE);

	return text ? text : "null";
}

const char *sf_json_pretty(json_object *object)
{
	return serialise(object, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
}

const char *sf_json_line(json_object *object)
{
	return serialise(object, JSON_C_TO_STRING_PLAIN);
}

json_object *sf_json_parse(const char *bytes, size_t length, const char *origin, struct sf_err *err)
{
	size_t mark = length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	json_tokener *tokener = length <= SF_JSON_BYTES ? json_tokener_new() : NULL;

	if (!tokener) {
		sf_fail(err, "%s is too large to read", origin);
		return NULL;
	}

	errno = 0;

	json_object *document = json_tokener_parse_ex(tokener, bytes + mark, (int)(length - mark));
	enum json_tokener_error code = json_tokener_get_error(tokener);
	int64_t format = sf_json_int(document, "format");

	bool starved = errno == ENOMEM;

	json_tokener_free(tokener);
	if (starved) {
		json_object_put(document);
		errno = ENOMEM;
		sf_fail(err, "no memory to read %s", origin);
		return NULL;
	}
	if (format == SF_FORMAT)
		return document;
	if (code != json_tokener_success)
		sf_fail(err, "%s is not valid JSON: %s", origin,
			code == json_tokener_continue ? "it ends too soon" : json_tokener_error_desc(code));
	else if (format > SF_FORMAT)
		sf_fail(err, "%s has format %lld, from a later release of stepfence", origin, (long long)format);
	else
		sf_fail(err, "%s was not written by stepfence: it has no \"format\"", origin);
	json_object_put(document);
	errno = EBADMSG;
	return NULL;
}

json_object *sf_json_load(const char *dir, const char *name, struct sf_err *err)
{
	SF_FREE struct sf_buf text = { 0 };
	char origin[2 * SF_PATH];

	SF_SET(origin, "%s%s%s", dir, name ? "/" : "", name ? name : "");
	if (sf_file_load(dir, name, SF_JSON_BYTES, &text, err) < 0)
		return NULL;
	return sf_json_parse(sf_buf_text(&text), text.length, origin, err);
}

/* Text that is not plain stands beside its readable form, as KEY_hex. */
static void store_bytes(json_object *object, const char *key, const char *text)
{
	SF_FREE struct sf_buf hex = { 0 };
	char hex_key[SF_NAME];

	SF_SET(hex_key, "%s_hex", key);
	sf_json_add_text(object, key, "%s", text);
	if (object)
		json_object_object_del(object, hex_key);
	if (strcmp(sf_json_text(object, key), text) == 0)
		return;
	for (; *text; text++)
		sf_buf_printf(&hex, "%02x", (unsigned char)*text);
	sf_json_add_text(object, hex_key, "%s", sf_buf_text(&hex));
}

static void restore_bytes(json_object *object, const char *key, char *text, size_t size)
{
	char hex_key[SF_NAME];
	size_t used = 0;

	SF_SET(hex_key, "%s_hex", key);
	for (const char *hex = sf_json_text(object, hex_key); hex[0] && hex[1] && used + 1 < size; hex += 2)
		text[used++] = (char)strtol((const char[]){ hex[0], hex[1], '\0' }, NULL, 16);
	text[used] = '\0';
	if (!used)
		sf_format(text, size, "%s", sf_json_text(object, key));
}

static unsigned index_of(const char *const *names, const char *name)
{
	for (unsigned i = 0; names[i]; i++)
		if (strcmp(names[i], name) == 0)
			return i;
	return 0;
}

void sf_json_store(json_object *object, const struct sf_json_field *fields, const void *record)
{
	for (; fields->key; fields++) {
		const void *value = (const char *)record + fields->offset;

		switch (fields->type) {
		case SF_FIELD_INT:
			sf_json_add_int(object, fields->key, *(const int64_t *)value);
			break;
		case SF_FIELD_KNOWN:
			sf_json_add_known(object, fields->key, *(const int64_t *)value);
			break;
		case SF_FIELD_ENUM:
			sf_json_add_text(object, fields->key, "%s", fields->names[*(const unsigned *)value]);
			break;
		case SF_FIELD_REAL:
			sf_json_add_real(object, fields->key, *(const double *)value);
			break;
		case SF_FIELD_BOOL:
			sf_json_add_bool(object, fields->key, *(const bool *)value);
			break;
		case SF_FIELD_TEXT:
			sf_json_add_text(object, fields->key, "%s", (const char *)value);
			break;
		case SF_FIELD_BYTES:
			store_bytes(object, fields->key, value);
			break;
		}
	}
}

void sf_json_restore(json_object *object, const struct sf_json_field *fields, void *record)
{
	for (; fields->key; fields++) {
		void *value = (char *)record + fields->offset;

		switch (fields->type) {
		case SF_FIELD_INT:
			*(int64_t *)value = sf_json_int(object, fields->key);
			break;
		case SF_FIELD_KNOWN:
			*(int64_t *)value = number(object, fields->key) ? sf_json_int(object, fields->key) : -1;
			break;
		case SF_FIELD_ENUM:
			*(unsigned *)value = index_of(fields->names, sf_json_text(object, fields->key));
			break;
		case SF_FIELD_REAL:
			*(double *)value = sf_json_real(object, fields->key);
			break;
		case SF_FIELD_BOOL:
			*(bool *)value = sf_json_bool(object, fields->key);
			break;
		case SF_FIELD_TEXT:
			sf_format(value, fields->size, "%s", sf_json_text(object, fields->key));
			sf_plain(value);
			break;
		case SF_FIELD_BYTES:
			restore_bytes(object, fields->key, value, fields->size);
			break;
		}
	}
}
