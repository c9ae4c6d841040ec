#include "tui/snapshot_poller.h"

#define MIN_INTERVAL (20 * MILLISECOND)
#define ACTIVE_INTERVAL (500 * MILLISECOND)
#define IDLE_INTERVAL SECOND
#define MAX_INTERVAL (5 * SECOND)

/* Refreshing takes at most 1/N of the elapsed time. */
enum { ACTIVE_CPU_DIVISOR = 20, IDLE_CPU_DIVISOR = 200 };

static void replace_snapshot(struct snapshot_poller *poller, enum snapshot_scope scope,
                             struct snapshot *snapshot)
{
    if (poller->snapshots[scope])
        snapshot_free(poller->snapshots[scope]);
    poller->snapshots[scope] = snapshot;
}

static enum snapshot_scope get_other_scope(const struct snapshot_poller *poller)
{
    return poller->scope == SCOPE_TOTAL ? SCOPE_RECENT : SCOPE_TOTAL;
}

static void refresh_snapshot(struct snapshot_poller *poller)
{
    const struct snapshot_feed *feed = &poller->feed;
    const struct snapshot *previous = poller_get_snapshot(poller);
    poller->revision = feed->get_revision(feed->context);
    struct snapshot *snapshot = feed->create_snapshot(feed->context, poller->scope);
    poller->is_idle =
        snapshot->capture_status.live && previous && previous->total.calls == snapshot->total.calls;
    poller->polled_at = clock_read(CLOCK_MONOTONIC);
    replace_snapshot(poller, poller->scope, snapshot);
}

void poller_start(struct snapshot_poller *poller, struct snapshot_feed feed)
{
    *poller = (struct snapshot_poller){.feed = feed, .started_at = clock_read(CLOCK_MONOTONIC)};
    refresh_snapshot(poller);
}

void poller_free(struct snapshot_poller *poller)
{
    replace_snapshot(poller, SCOPE_TOTAL, NULL);
    replace_snapshot(poller, SCOPE_RECENT, NULL);
}

/* The interval starts short, so that a small file appears immediately. */
static nanos compute_interval(const struct snapshot_poller *poller)
{
    const nanos age = poller->polled_at - poller->started_at;
    const nanos preferred =
        poller->is_idle ? IDLE_INTERVAL : MIN(MAX(age, MIN_INTERVAL), ACTIVE_INTERVAL);
    const nanos cpu_limited =
        poller->refresh_cpu_time * (poller->is_idle ? IDLE_CPU_DIVISOR : ACTIVE_CPU_DIVISOR);
    return MIN(MAX(preferred, cpu_limited), MAX_INTERVAL);
}

nanos poller_get_timeout(const struct snapshot_poller *poller)
{
    if (poller->paused || poller_get_snapshot(poller)->capture_status.finished)
        return -1;
    return MAX(poller->polled_at + compute_interval(poller) - clock_read(CLOCK_MONOTONIC), 0);
}

/* The sparklines of an idle live capture keep scrolling until they are all zero. */
static bool changes_while_idle(const struct snapshot *snapshot)
{
    for (size_t i = 0; snapshot->capture_status.live && i < snapshot->recent_rates.count; i++)
        if (snapshot->recent_rates.calls[i])
            return true;
    return snapshot->capture_status.live &&
           clock_read(CLOCK_REALTIME) - snapshot->capture_status.last_packet < MAX_INTERVAL;
}

bool poller_update(struct snapshot_poller *poller)
{
    if (poller_get_timeout(poller) != 0)
        return false;
    if (poller->feed.get_revision(poller->feed.context) == poller->revision &&
        !changes_while_idle(poller_get_snapshot(poller))) {
        poller->polled_at = clock_read(CLOCK_MONOTONIC);
        poller->refresh_cpu_time = 0;
        return false;
    }
    refresh_snapshot(poller);
    return true;
}

void poller_toggle_pause(struct snapshot_poller *poller)
{
    const struct snapshot_feed *feed = &poller->feed;
    const enum snapshot_scope other = get_other_scope(poller);
    poller->paused = !poller->paused;
    replace_snapshot(poller, other,
                     poller->paused ? feed->create_snapshot(feed->context, other) : NULL);
    if (!poller->paused)
        refresh_snapshot(poller);
}

void poller_toggle_scope(struct snapshot_poller *poller)
{
    poller->scope = get_other_scope(poller);
    if (poller->paused)
        return;
    replace_snapshot(poller, get_other_scope(poller), NULL);
    refresh_snapshot(poller);
}
