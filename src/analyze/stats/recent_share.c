#include "analyze/stats/recent_share.h"

#include <math.h>

#include "base/macros.h"

/* Returns the Wilson score bound, three standard errors below `successes` / `trials`. */
static float compute_lower_bound(double successes, double trials)
{
    const double z = 3;
    const double margin = z * sqrt(successes * (trials - successes) / trials + z * z / 4);
    return (float)((successes + z * z / 2 - margin) / (trials + z * z));
}

void recent_share_add_event(struct recent_share *share, uint64_t population)
{
    if (share->event_count == 0 || population < share->start_population) {
        *share = (struct recent_share){1, population, 0, share->peak};
        return;
    }
    /* The first event only opens the window. */
    const uint64_t successes = share->event_count++;
    const uint64_t trials = MAX(population - share->start_population, successes);
    share->current = compute_lower_bound((double)successes, (double)trials);
    if (successes == SHARE_WINDOW_EVENTS)
        *share = (struct recent_share){1, population, 0, MAX(share->peak, share->current)};
}

void recent_share_merge(struct recent_share *into, const struct recent_share *from)
{
    into->current = MAX(into->current, from->current);
    into->peak = MAX(into->peak, from->peak);
}
