/* The share that some events have of a population, measured over the period in which they occur, so
 * that a long history without them does not dilute it. */
#pragma once

#include <stdint.h>

enum { SHARE_WINDOW_EVENTS = 64 };

/* The shares are lower confidence bounds. Initialize with {0}. */
struct recent_share {
    uint64_t event_count;      /* in the current window */
    uint64_t start_population; /* at the first event of that window */
    float current, peak;       /* of the current window; the highest of all complete windows */
};

/* Records an event. `population` is a running count that includes the event. */
void recent_share_add_event(struct recent_share *share, uint64_t population);

/* Leaves the higher shares in `into`. */
void recent_share_merge(struct recent_share *into, const struct recent_share *from);

static inline double recent_share_get(const struct recent_share *share)
{
    return share->current > share->peak ? share->current : share->peak;
}
