/* Converts the output of MONITOR to exchanges without replies. */
#pragma once

#include "decode/pairing/batch_writer.h"
#include "decode/resp/catalog.h"
#include "model/capture_status.h"

struct monitor_reader;

/* `writer` and `catalog` must outlive the reader. */
struct monitor_reader *monitor_reader_create(struct batch_writer *writer, struct catalog *catalog);

/* `text` may end anywhere, even within a line. */
void monitor_reader_add_text(struct monitor_reader *reader, struct bytes text);

/* Parses the lines that are held back until the timestamp format is known. */
void monitor_reader_flush(struct monitor_reader *reader);

/* Parses a last line without a line feed, and closes every connection. */
void monitor_reader_finish(struct monitor_reader *reader);

void monitor_reader_get_status(const struct monitor_reader *reader, struct capture_status *status);
void monitor_reader_destroy(struct monitor_reader *reader);
