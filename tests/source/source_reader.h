/* Reads a source to its end and records what reaches the sink. */
#pragma once

#include "source/packet_builder.h"
#include "source/source.h"

struct read_result {
    const char *error; /* NULL on success */
    struct segment *segments;
    size_t segment_count;
    const char *key_log, *monitor_text;
    struct capture_status status;
};

typedef enum flow_protocol segment_classifier(const struct segment *segment);

/* If `classify` is NULL, every segment is FLOW_REDIS. */
struct read_result read_source(struct source_options options, segment_classifier *classify);
/* Both read `contents` from the temporary file "input". */
struct read_result read_with_options(struct bytes contents, struct source_options options);
struct read_result read_bytes(struct bytes contents);

/* Returns the path of the new temporary file. */
const char *write_input(const char *name, struct bytes contents);

/* Returns the text of the diagnostic with this `code`, or "". */
const char *get_diagnostic(const struct read_result *result, const char *code);

/* Asserts that `result` has `count` segments, numbered from `first`, that each hold REQUEST. */
void assert_requests(const struct read_result *result, uint32_t first, size_t count);
