/* The table of output formats, which drives --format, the extension of -o and the help. A new
 * format is one file with its writers, declared here, and one row in reporter.c. */
#pragma once

#include <stdio.h>

#include "base/units.h"
#include "model/diff.h"
#include "model/snapshot.h"

enum document_type { DOCUMENT_REPORT, DOCUMENT_DIFF, DOCUMENT_DUMP, DOCUMENT_PROOF };

struct report_options {
    bool use_color;
    bool show_all; /* --all: every finding and table row in full */
};

/* The caller of a writer checks `out` for write errors. */
typedef void report_writer(FILE *out, const struct snapshot *snapshot,
                           const struct report_options *options);
typedef void diff_writer(FILE *out, const struct diff *diff, const struct report_options *options);

/* A member is NULL or false if the format does not support that document type. */
struct reporter {
    const char *name;      /* the value of --format */
    const char *extension; /* without the dot */
    report_writer *write_report;
    diff_writer *write_diff;
    const struct line_format *dump_format;
    bool supports_proof; /* prove/ has its own writers */
};

report_writer text_write_report, json_write_report, html_write_report, sarif_write_report,
    markdown_write_report;
diff_writer text_write_diff, json_write_diff, sarif_write_diff, markdown_write_diff;

/* Returns NULL if `index` is past the last row. Row 0 is the default format, text. */
const struct reporter *reporter_get(size_t index);
/* Returns NULL if no format has this `name`. */
const struct reporter *reporter_find_by_name(const char *name);
/* Matches the extension of `path` in any letter case. Returns NULL if it is absent or unknown. */
const struct reporter *reporter_find_by_path(const char *path);

bool reporter_supports(const struct reporter *reporter, enum document_type type);

/* The formats that support `type`: "text, json or html" and ".txt, .json or .html". */
struct label reporter_list_names(enum document_type type);
struct label reporter_list_extensions(enum document_type type);
