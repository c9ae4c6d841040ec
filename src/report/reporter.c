#include "report/reporter.h"

#include <strings.h>

#include "report/dump/line.h"

static const struct reporter reporters[] = {
    {"text", "txt", text_write_report, text_write_diff, &line_format_text, .supports_proof = true},
    {"json", "json", json_write_report, json_write_diff, .supports_proof = true},
    {"html", "html", .write_report = html_write_report},
    {"sarif", "sarif", .write_report = sarif_write_report, sarif_write_diff},
    {"markdown", "md", .write_report = markdown_write_report, markdown_write_diff},
    {"jsonl", "jsonl", .dump_format = &line_format_jsonl},
    {"csv", "csv", .dump_format = &line_format_csv},
};

const struct reporter *reporter_get(size_t index)
{
    return index < COUNT_OF(reporters) ? &reporters[index] : NULL;
}

const struct reporter *reporter_find_by_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(reporters); i++)
        if (strcmp(reporters[i].name, name) == 0)
            return &reporters[i];
    return NULL;
}

const struct reporter *reporter_find_by_path(const char *path)
{
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < COUNT_OF(reporters); i++)
        if (strcasecmp(reporters[i].extension, dot + 1) == 0)
            return &reporters[i];
    return NULL;
}

bool reporter_supports(const struct reporter *reporter, enum document_type type)
{
    switch (type) {
    case DOCUMENT_REPORT:
        return reporter->write_report != NULL;
    case DOCUMENT_DIFF:
        return reporter->write_diff != NULL;
    case DOCUMENT_DUMP:
        return reporter->dump_format != NULL;
    case DOCUMENT_PROOF:
        break;
    }
    return reporter->supports_proof;
}

static struct label list_formats(enum document_type type, bool as_extensions)
{
    size_t remaining_count = 0;
    for (size_t i = 0; i < COUNT_OF(reporters); i++)
        remaining_count += reporter_supports(&reporters[i], type);
    struct label list = {""};
    for (size_t i = 0; i < COUNT_OF(reporters); i++) {
        if (!reporter_supports(&reporters[i], type))
            continue;
        const size_t length = strlen(list.text);
        const char *separator = --remaining_count ? ", " : " or ";
        snprintf(list.text + length, sizeof list.text - length, "%s%s%s", length ? separator : "",
                 as_extensions ? "." : "",
                 as_extensions ? reporters[i].extension : reporters[i].name);
    }
    return list;
}

struct label reporter_list_names(enum document_type type)
{
    return list_formats(type, false);
}

struct label reporter_list_extensions(enum document_type type)
{
    return list_formats(type, true);
}
