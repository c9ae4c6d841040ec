#include "report/metrics/exposition.h"

static void add_metadata(struct text *page, const char *name, const char *help, const char *type)
{
    text_printf(page, "# HELP respscope_%s %s\n# TYPE respscope_%s %s\n", name, help, name, type);
}

void exposition_declare_metric(struct text *page, const char *name, const char *help)
{
    const char *suffix = strrchr(name, '_');
    add_metadata(page, name, help, suffix && strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
}

void exposition_declare_histogram(struct text *page, const char *name, const char *help)
{
    add_metadata(page, name, help, "histogram");
}

void exposition_add_sample(struct text *page, const char *name, const char *labels, double value)
{
    if (labels[0])
        text_printf(page, "respscope_%s{%s} %.15g\n", name, labels, value);
    else
        text_printf(page, "respscope_%s %.15g\n", name, value);
}

void exposition_add_label(struct text *labels, const char *name, const char *value)
{
    text_printf(labels, "%s%s=\"", labels->size ? "," : "", name);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            text_add_char(labels, '\\');
        text_add_char(labels, *value);
    }
    text_add_char(labels, '"');
}
