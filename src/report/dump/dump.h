/* Writes one line for each exchange, in order of completion. */
#pragma once

#include <stdio.h>

#include "model/batch.h"
#include "report/dump/filter.h"
#include "report/dump/line.h"

/* Set `out`, `format`, `filter` and `writer.show_values`, and zero the other members. */
struct dump {
    FILE *out;
    const struct line_format *format;
    struct dump_filter filter;
    struct line_writer writer;

    uint64_t exchange_count, written_count; /* exchanges before and after the filter */
    bool has_written_header;
    struct dump_connection *connections;
    size_t connection_capacity;
    struct text scratch;
};

/* Both return false once a write to `dump->out` has failed. */
bool dump_write_batch(struct dump *dump, const struct batch *batch);
bool dump_flush(struct dump *dump);

void dump_free(struct dump *dump);
