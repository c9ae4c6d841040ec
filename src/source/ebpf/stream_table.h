/* Turns the events of the BPF programs into byte streams. */
#pragma once

#include "model/byte_stream.h"
#include "source/ebpf/events.h"

struct stream_table;

/* `clock_offset` converts the time of an event to the Unix epoch. */
struct stream_table *stream_table_create(const struct stream_consumer *consumer,
                                         nanos clock_offset);

/* The `event->size` bytes of data follow `event` in memory. */
void stream_table_add_event(struct stream_table *table, const struct ebpf_event *event);

/* Closes the remaining streams as still open, and frees `table`. Accepts NULL. */
void stream_table_finish(struct stream_table *table);
