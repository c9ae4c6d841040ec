/* Polls a snapshot feed at an interval that limits its CPU use. */
#pragma once

#include "model/snapshot.h"

struct snapshot_poller {
    struct snapshot_feed feed;
    enum snapshot_scope scope;
    bool paused;
    struct snapshot
        *snapshots[SCOPE_RECENT + 1]; /* by scope; the inactive scope only while paused */
    uint64_t revision;
    bool is_idle; /* the latest snapshot had no new command */
    nanos started_at, polled_at;
    nanos refresh_cpu_time; /* to create and draw the latest snapshot */
};

void poller_start(struct snapshot_poller *poller, struct snapshot_feed feed);
void poller_free(struct snapshot_poller *poller);

static inline const struct snapshot *poller_get_snapshot(const struct snapshot_poller *poller)
{
    return poller->snapshots[poller->scope];
}

/* Creates a snapshot if the interval has passed and the feed has changed. Returns whether it did.
 */
bool poller_update(struct snapshot_poller *poller);
/* Returns the time until poller_update() is due; negative while paused or after the input ended. */
nanos poller_get_timeout(const struct snapshot_poller *poller);

void poller_toggle_pause(struct snapshot_poller *poller);
void poller_toggle_scope(struct snapshot_poller *poller);
