/* Parses the program's JSON output. A document is valid until the test ends. */
#pragma once

#include <jansson.h>

#include "support/process.h"

/* Fails the test if `text` is not JSON. */
json_t *json_parse(const char *text);
/* Asserts that `result` has status 0, and parses its standard output. */
json_t *json_parse_output(struct process_result result);
/* Returns the value at `path`, such as "findings/0/rule", or NULL. */
json_t *json_get_path(json_t *json, const char *path);
/* Returns the first item of `array` whose member `name` is the string `value`, or NULL. */
json_t *json_find_item(json_t *array, const char *name, const char *value);
#define STRING_AT(json, path) json_string_value(json_get_path(json, path))
#define INTEGER_AT(json, path) json_integer_value(json_get_path(json, path))
