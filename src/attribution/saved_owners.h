/* The owners of connections that an input file names: the latest for each pair of endpoints. */
#pragma once

#include "base/map.h"
#include "model/connection.h"

/* Beyond this, the oldest owner is evicted. */
enum { MAX_SAVED_OWNERS = 16384 };

/* Initialize with {0}. Not thread-safe. */
struct saved_owners {
    struct connection_owner *ring;
    uint64_t added_count;
    struct map by_endpoints;
};

/* The `add_owner` of struct owner_channel. `context` is a struct saved_owners. */
void saved_owners_add_owner(void *context, const struct connection_owner *owner);

/* The `handle_connection` of struct connection_observer. */
void saved_owners_set_process(void *context, struct connection *connection);

void saved_owners_free(struct saved_owners *owners);
