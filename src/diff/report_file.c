#include "diff/report_file.h"

#include <errno.h>
#include <fcntl.h>

#include "base/units.h"
#include "io/input.h"

enum {
    PREFIX_SIZE = 1 << 16, /* the first value must start within this many bytes */
    MAX_SIZE = 64 << 20,
    /* Jansson needs about 100 bytes for each value, however short its text. A report with 2,000
     * findings has under 700,000 values. */
    MAX_VALUES = 1000000,
};

/* `prefix` is followed by a NUL. */
static bool starts_like_json(struct bytes prefix)
{
    if (bytes_has_prefix(prefix, "\n\r\r\n")) /* the pcapng magic number is JSON whitespace */
        return false;
    const char *start = (const char *)bytes_strip_bom(prefix).data;
    start += strspn(start, " \t\r\n");
    return *start == '{' || *start == '[';
}

/* Returns an upper bound on the nested values of `json`: each follows a comma or an opening
 * bracket. */
static size_t count_values(struct bytes json)
{
    size_t count = 0;
    bool in_string = false;
    for (size_t i = 0; i < json.size; i++) {
        const uint8_t byte = json.data[i];
        if (byte == '"')
            in_string = !in_string;
        else if (in_string)
            i += byte == '\\';
        else
            count += byte == ',' || byte == '{' || byte == '[';
    }
    return count;
}

static bool parse_json(struct bytes json, json_t **document, struct error *error)
{
    json_error_t parse_error;
    *document = json_loadb((const char *)json.data, json.size, 0, &parse_error);
    if (*document)
        return true;
    if (json_error_code(&parse_error) == json_error_end_of_input_expected)
        return error_set(error,
                         "more follows the first JSON value, on line %d; diff reads one report "
                         "from `respscope report --format json`",
                         parse_error.line);
    struct text reason = {0};
    text_add_escaped(&reason, bytes_from_string(parse_error.text));
    error_set(error, "the JSON is damaged on line %d: %s", parse_error.line,
              text_get_string(&reason));
    text_free(&reason);
    return false;
}

static bool read_document(struct input *input, json_t **document, struct error *error)
{
    const struct bytes json = bytes_strip_bom(input_fill_to(input, MAX_SIZE + 1));
    if (input_get_unread(input).size > MAX_SIZE)
        return error_set(error, "the JSON exceeds the limit of %s for a report",
                         format_size(MAX_SIZE).text);
    if (input->error.message[0])
        return error_set(error, "%s", input->error.message);
    if (count_values(json) > MAX_VALUES)
        return error_set(error, "the JSON exceeds the limit of %s values for a report",
                         format_count(MAX_VALUES).text);
    return parse_json(json, document, error);
}

bool report_file_read(int descriptor, json_t **document, struct error *error)
{
    *document = NULL;
    const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return error_set(error, "cannot duplicate descriptor %d: %s", descriptor, strerror(errno));
    struct input input;
    input_open(&input, copy);
    const bool succeeded = !starts_like_json(input_fill_to(&input, PREFIX_SIZE)) ||
                           read_document(&input, document, error);
    input_close(&input);
    return succeeded;
}
