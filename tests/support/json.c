#include "support/json.h"

#include <stdlib.h>
#include <string.h>

#include "support/temp_directory.h"
#include "support/test.h"

json_t *json_parse(const char *text)
{
    static json_t *documents;
    json_t *json = json_loads(text, 0, NULL);
    ck_assert_msg(json, "not JSON:\n%.2000s", text);
    documents = documents ? documents : json_array();
    json_array_append_new(documents, json);
    return json;
}

json_t *json_parse_output(struct process_result result)
{
    assert_status(result, 0);
    return json_parse(result.out);
}

json_t *json_get_path(json_t *json, const char *path)
{
    for (char *rest = test_printf("%s", path); json && rest;) {
        const char *name = strsep(&rest, "/");
        json = json_is_array(json) ? json_array_get(json, strtoul(name, NULL, 10))
                                   : json_object_get(json, name);
    }
    return json;
}

json_t *json_find_item(json_t *array, const char *name, const char *value)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = STRING_AT(json_array_get(array, i), name);
        if (text && strcmp(text, value) == 0)
            return json_array_get(array, i);
    }
    return NULL;
}
