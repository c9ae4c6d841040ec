/* Builders for the values of every JSON document. */
#pragma once

#include <jansson.h>

#include "model/finding.h"

/* Incremented only when a field is removed or changes its meaning. */
#define REPORT_SCHEMA 1

struct json_member {
    const char *name;
    json_t *value;
};

/* Takes ownership of the values. `members` ends with {0}. */
json_t *report_json_build_object(const struct json_member *members);

json_t *report_json_build_array(const void *items, size_t count, size_t size,
                                json_t *(*convert)(const void *item));
#define REPORT_JSON_MAP_ARRAY(items, count, convert)                                               \
    report_json_build_array(items, count, sizeof *(items), convert)

json_t *report_json_from_string(const char *string);
json_t *report_json_from_optional_string(const char *string); /* null for NULL or "" */
json_t *report_json_from_strings(const char *const *strings, size_t count);
json_t *report_json_from_count(uint64_t number);
json_t *report_json_from_duration(nanos time); /* in seconds; null if `time` is negative */
json_t *report_json_from_step_texts(const struct step *steps, size_t count);
json_t *report_json_from_call_sites(const struct finding *finding);

/* Writes and releases `document`. */
void report_json_write(FILE *out, json_t *document);
