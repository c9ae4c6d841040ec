/* The summary sentences that the text report, the HTML report and the TUI share. */
#pragma once

#include "model/snapshot.h"

enum overall_status {
    OVERALL_NO_TRAFFIC,
    OVERALL_CLEAR,
    OVERALL_INCONCLUSIVE, /* no warning, but a problem may have been missed */
    OVERALL_WARNING,
    OVERALL_CRITICAL
};

/* Members that do not apply are NULL. */
struct summary {
    enum overall_status status;
    const char *headline;        /* "526 ms of the 540 ms spent waiting ..."; never NULL */
    const char *round_trips;     /* "499 of 501 round trips could be saved; ..." */
    const char *traffic;         /* "Saw 501 commands on 1 connection in app.pcap, ..." */
    const char *limitation;      /* what this type of input cannot show */
    const char *next_step;       /* how to decide the inconclusive shapes */
    const char *severity_counts; /* "1 critical, 2 warnings, 1 silenced"; never NULL */
};

struct summary summary_build(const struct snapshot *snapshot, struct arena *arena);

/* Returns "192.0.2.11, 192.0.2.12 (redis-py)", or NULL if `finding` has no clients. */
const char *summary_format_clients(const struct finding *finding, struct arena *arena);

/* Returns "gunicorn[4211]", or "gunicorn[4211] in 3f2a9c1b7d10" for a process in a container. */
struct label summary_format_process(const struct process_info *process);
/* Returns the processes of `finding`, joined by commas, or NULL if none is known. */
const char *summary_format_processes(const struct finding *finding, struct arena *arena);

/* Returns "shop/views.py:42 in product_list". */
const char *summary_format_frame(const struct stack_frame *frame, struct arena *arena);

/* Returns call site `index` of `finding` with its share, helper and tests: "shop/views.py:42 in
 * product_list (60%), through shop/cache.py:7 in get_product, from tests/test_shop.py::test_list".
 */
const char *summary_format_call_site(const struct finding *finding, size_t index,
                                     struct arena *arena);

/* Returns what the fix saves in one occurrence, "about 29 round trips and 31.0 ms each time", or
 * NULL if that is unknown or equals the total saving. */
const char *summary_format_occurrence_saving(const struct finding *finding, struct arena *arena);

/* Returns "estimated; 2,900 to 3,328 commands", or NULL if the counts of `finding` are exact. */
const char *summary_format_estimate(const struct finding *finding, struct arena *arena);

/* Returns the calls of `shape` and why it is inconclusive: "4,209 calls; ...". */
const char *summary_format_inconclusive(const struct inconclusive_shape *shape,
                                        struct arena *arena);
