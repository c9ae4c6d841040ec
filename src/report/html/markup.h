/* Escaped HTML output, and the sections of the page that other files write. */
#pragma once

#include <stdio.h>

#include "model/snapshot.h"

/* `format` is trusted markup. Every %s argument is escaped for both text and quoted attributes.
 * The other conversions are %zu, %g (rounded to three decimals) and %%. */
void markup_printf(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns `part` as a percentage of `total`, clamped to 0..100. */
double markup_get_percent(double part, double total);

/* Each writes nothing if `snapshot` has no data for the section. */
void html_write_findings(FILE *out, const struct snapshot *snapshot);
void html_write_timeline(FILE *out, const struct snapshot *snapshot);
void html_write_histograms(FILE *out, const struct snapshot *snapshot);
