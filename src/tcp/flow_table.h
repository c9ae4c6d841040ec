/* The TCP connection table: turns segments into byte streams with explicit gaps. */
#pragma once

#include "model/byte_stream.h"
#include "model/capture_status.h"

struct flow_table;

struct flow_table *flow_table_create(struct stream_consumer consumer);

/* Returns what is known so far about the protocol of the connection of `segment`. */
enum flow_protocol flow_table_add_segment(struct flow_table *table, const struct segment *segment);

/* Prefetches the state of the connection that last used `port` and `other_port`. */
void flow_table_prefetch_flow(const struct flow_table *table, uint16_t port, uint16_t other_port);

/* Delivers all queued segments and closes every stream. */
void flow_table_finish(struct flow_table *table);

/* Adds diagnostics for evicted and duplicated connections to `status`. */
void flow_table_get_status(const struct flow_table *table, struct capture_status *status);

/* Call flow_table_finish() first if segments were added. Accepts NULL. */
void flow_table_destroy(struct flow_table *table);
