#include "report/json_values.h"

#include "base/text.h"

json_t *report_json_build_object(const struct json_member *members)
{
    json_t *object = json_object();
    for (; members->name; members++)
        json_object_set_new(object, members->name, members->value);
    return object;
}

json_t *report_json_build_array(const void *items, size_t count, size_t size,
                                json_t *(*convert)(const void *item))
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, convert((const char *)items + i * size));
    return array;
}

/* Escapes `string` if it is invalid UTF-8, as a file name or a truncated diagnostic can be. */
json_t *report_json_from_string(const char *string)
{
    json_t *valid = json_string(string);
    if (valid)
        return valid;
    struct text escaped = {0};
    text_add_escaped(&escaped, bytes_from_string(string));
    valid = json_string(text_get_string(&escaped));
    text_free(&escaped);
    return valid;
}

json_t *report_json_from_optional_string(const char *string)
{
    return string && string[0] ? report_json_from_string(string) : json_null();
}

json_t *report_json_from_count(uint64_t number)
{
    return json_integer((json_int_t)MIN(number, (uint64_t)INT64_MAX));
}

json_t *report_json_from_duration(nanos time)
{
    return time < 0 ? json_null() : json_real(to_seconds(time));
}

static json_t *convert_string(const void *item)
{
    return report_json_from_string(*(const char *const *)item);
}

static json_t *convert_step_text(const void *item)
{
    return report_json_from_string(((const struct step *)item)->text);
}

json_t *report_json_from_strings(const char *const *strings, size_t count)
{
    return REPORT_JSON_MAP_ARRAY(strings, count, convert_string);
}

json_t *report_json_from_step_texts(const struct step *steps, size_t count)
{
    return REPORT_JSON_MAP_ARRAY(steps, count, convert_step_text);
}

static json_t *convert_frame(const void *item)
{
    const struct stack_frame *frame = item;
    return json_pack("{so so so}", "file", report_json_from_string(frame->file), "line",
                     report_json_from_count(frame->line), "function",
                     report_json_from_string(frame->function));
}

static json_t *convert_call_site(const void *item)
{
    const struct call_site *site = item;
    json_t *object = convert_frame(&site->location);
    json_object_set_new(object, "commands", report_json_from_count(site->commands));
    json_object_set_new(object, "tests", report_json_from_strings(site->tests, site->test_count));
    json_object_set_new(object, "has_more_tests", json_boolean(site->has_more_tests));
    json_object_set_new(object, "stack",
                        REPORT_JSON_MAP_ARRAY(site->stack, site->frame_count, convert_frame));
    return object;
}

json_t *report_json_from_call_sites(const struct finding *finding)
{
    return REPORT_JSON_MAP_ARRAY(finding->call_sites, finding->call_site_count, convert_call_site);
}

void report_json_write(FILE *out, json_t *document)
{
    /* 15 digits reproduce the decimal number that a double was converted from. */
    json_dumpf(document, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(document);
}
