#include "attribution/saved_owners.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/segment.h"

void saved_owners_add_owner(void *context, const struct connection_owner *owner)
{
    struct saved_owners *owners = context;
    if (!owners->ring)
        owners->ring = memory_allocate(MAX_SAVED_OWNERS, sizeof *owners->ring);
    struct connection_owner *slot = &owners->ring[owners->added_count++ % MAX_SAVED_OWNERS];
    const uint64_t evicted_key = flow_compute_key(&slot->client, &slot->server);
    if (map_get(&owners->by_endpoints, evicted_key) == slot)
        map_remove(&owners->by_endpoints, evicted_key);
    *slot = *owner;
    map_put(&owners->by_endpoints, flow_compute_key(&owner->client, &owner->server), slot);
}

void saved_owners_set_process(void *context, struct connection *connection)
{
    struct saved_owners *owners = context;
    if (!owners->by_endpoints.count)
        return;
    const uint64_t key = flow_compute_key(&connection->client, &connection->server);
    const struct connection_owner *owner = map_get(&owners->by_endpoints, key);
    if (owner)
        connection->process = owner->process;
}

void saved_owners_free(struct saved_owners *owners)
{
    map_free(&owners->by_endpoints, NULL);
    free(owners->ring);
}
