/* Runs a flow table and a decoder, and records their output. */
#pragma once

#include "base/text.h"
#include "support/capture_builder.h"
#include "support/test.h"

struct decode_result {
    struct decoder *decoder;
    struct flow_table *flow_table;
    bool counts_only; /* stores no exchanges or events */
    struct exchange *exchanges;
    size_t count, capacity;
    struct connection_event *events;
    size_t event_count, event_capacity;
    size_t paired_count, opened_count, closed_count;
    struct exchange last;
    struct capture_status status;
    struct batch *batch;
    struct arena arena;
    struct text text;
};

/* `options` may be NULL. */
struct decode_result *decode_result_create(const struct decoder_options *options);
void decode_result_finish(struct decode_result *result);

/* Decodes all segments of `builder`, and frees it. */
struct decode_result *decode_capture(struct capture_builder *builder);

/* Returns each exchange as "GET a -> string v", "GET a -> ?" or "INCR n -> none", joined by "; ".
 */
const char *format_exchanges(struct decode_result *result);

/* Returns a character for each exchange: `mark` if it has `flag`, or else a dot. */
const char *format_flags(struct decode_result *result, enum exchange_flag flag, char mark);

/* Returns NULL if there is no event of `type`. */
const struct connection_event *find_last_event(const struct decode_result *result,
                                               enum connection_event_type type);

/* Returns a diagnostic with count 0 and no text if there is none with `code`. */
const struct diagnostic *find_diagnostic(const struct decode_result *result, const char *code);

void decode_result_destroy(struct decode_result *result);

/* Simulates the loss of the segment that was added last. */
static inline void drop_last_segment(struct capture_builder *builder)
{
    builder->count--;
}
