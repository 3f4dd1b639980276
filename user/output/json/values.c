#include "output/json/values.h"

#include "base/cleanup.h"
#include "output/text.h"

#include <math.h>

json_object *json_made(struct json_writer *writer, json_object *value)
{
	writer->failed |= !value;
	return value;
}

json_object *json_number(struct json_writer *writer, uint64_t number)
{
	return json_made(writer, json_object_new_uint64(number));
}

/* Unlike printf, json-c writes a point whatever the locale of the program that links this. */
json_object *json_real(struct json_writer *writer, double number)
{
	json_object *value =
		isfinite(number) ? json_made(writer, json_object_new_double(number)) : nullptr;
	char shorter[32];

	snprintf(shorter, sizeof(shorter), "%.15g", number);
	if (value && strtod(shorter, nullptr) == number)
		json_object_set_serializer(value, json_object_double_to_json_string, "%.15g",
					   nullptr);
	return value;
}

json_object *json_rough(struct json_writer *writer, double number)
{
	json_object *value = json_real(writer, number);

	if (value)
		json_object_set_serializer(value, json_object_double_to_json_string, "%.9g",
					   nullptr);
	return value;
}

json_object *json_text(struct json_writer *writer, const char *text)
{
	AUTO_FREE char *valid = text ? text_valid(text) : nullptr;

	return text ? json_made(writer, valid ? json_object_new_string(valid) : nullptr) : nullptr;
}

void json_put(struct json_writer *writer, json_object *object, const char *name, json_object *value)
{
	if (!object || json_object_object_add_ex(object, name, value,
						 JSON_C_OBJECT_ADD_KEY_IS_NEW |
							 JSON_C_OBJECT_KEY_IS_CONSTANT)) {
		json_object_put(value);
		writer->failed = true;
	}
}

void json_put_any_name(struct json_writer *writer, json_object *object, const char *name,
		       json_object *value)
{
	AUTO_FREE char *valid = text_valid(name);

	if (!object || !valid || json_object_object_add(object, valid, value)) {
		json_object_put(value);
		writer->failed = true;
	}
}

void json_append(struct json_writer *writer, json_object *array, json_object *value)
{
	if (!array || json_object_array_add(array, value)) {
		json_object_put(value);
		writer->failed = true;
	}
}
