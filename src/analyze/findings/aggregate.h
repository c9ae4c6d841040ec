/* What the rules have recorded: one aggregate for each rule, variant and list of steps. */
#pragma once

#include "analyze/findings/call_site_counts.h"
#include "analyze/state/sample.h"
#include "analyze/stats/recent_share.h"
#include "analyze/stats/timeline.h"

enum { MAX_STEPS = 16, MAX_LISTED_CLIENTS = 5, MAX_LISTED_PROCESSES = 8, MAX_AGGREGATES = 4096 };

/* The first processes that contributed to an aggregate. */
struct process_counts {
    size_t count;
    struct process_count {
        struct process_info process;
        uint64_t commands;
    } entries[MAX_LISTED_PROCESSES];
};

/* A rule describes one occurrence in a local variable of this type, and the table adds them up. */
struct aggregate {
    /* The key in the table. */
    const struct rule *rule;
    uint32_t variant;      /* defined by the rule */
    bool is_cyclic;        /* the steps repeat, so their order affects neither the key nor the id */
    bool is_unordered;     /* the order of the steps does not affect the key */
    enum site_scope scope; /* set by the table */
    size_t step_count;
    struct shape *steps[MAX_STEPS];

    bool is_tentative; /* it is unlikely to become a warning, so evicting it loses nothing */
    bool has_many_servers;
    bool is_merged;       /* in a snapshot: it is part of another finding */
    struct shape *source; /* the shape whose reply supplied the keys, or NULL */

    uint64_t occurrences, commands, round_trips, bytes;
    uint64_t largest; /* the maximum over all occurrences, in the rule's unit */
    struct cost cost;
    nanos first_seen, last_seen;
    struct network_path *path; /* of the first occurrence; NULL only in an empty aggregate */
    uint32_t library_id;       /* of the connection; by majority among those that have one */
    uint32_t pid;              /* of the connection; if 0, that of the client is used */
    struct call_site_id_counts call_sites; /* of an occurrence; if empty, those of `sample` count */
    struct sample *sample;                 /* or NULL */
    void *totals; /* the rule's own struct of rule->totals_size bytes; an occurrence may omit it */

    /* Maintained by aggregate_merge(). */
    struct network_path *client_paths[MAX_LISTED_CLIENTS]; /* one for each of the first clients */
    struct call_site_counts *site_counts;                  /* or NULL; released with free() */
    uint64_t library_votes;
    struct process_counts *processes; /* NULL while no pid is known */
    uint64_t client_bits[4];          /* counts hosts up to 256 */
    struct bucket_set active_buckets;

    struct recent_share recent_shares[2]; /* see rule_track_step_shares() */

    /* Maintained by the table. */
    bool is_in_table; /* only then is `processes` maintained */
    bool holds_pins;  /* on its shapes and paths */
    uint64_t last_used;
};

/* Initialize with {0}, and set `settings` and `timeline`. */
struct aggregate_table {
    const struct settings *settings;
    const struct load_timeline *timeline;
    bool is_copy; /* a snapshot's copy neither evicts nor pins */
    struct map by_key;
    struct aggregate **aggregates; /* in the order of their first occurrences */
    size_t count, capacity;
    uint64_t clock;
    uint64_t evicted_occurrences; /* of evicted aggregates that were not tentative */
};

/* Adds `occurrence` to the aggregate with its key, and returns that aggregate, which is valid until
 * the next call. The steps are resolved first, and occurrence->sample is shared. */
struct aggregate *aggregate_table_add(struct aggregate_table *table,
                                      const struct aggregate *occurrence);
/* Returns the aggregate with the rule, variant and steps of `key`, or NULL. */
struct aggregate *aggregate_table_find(const struct aggregate_table *table,
                                       const struct aggregate *key);
/* Frees `aggregate`, which is in `table`. */
void aggregate_table_remove(struct aggregate_table *table, struct aggregate *aggregate);
/* Returns a copy of `table` in which aggregates whose steps now resolve alike are merged. */
struct aggregate_table aggregate_table_copy(const struct aggregate_table *table);
void aggregate_table_free(struct aggregate_table *table);

/* Adds everything but the key of `from` to `into`. `table` supplies the timeline. */
void aggregate_merge(const struct aggregate_table *table, struct aggregate *into,
                     const struct aggregate *from);
/* Shares `sample`, which may be NULL, if its size exceeds that of aggregate->sample. */
void aggregate_offer_sample(struct aggregate *aggregate, struct sample *sample);

bool aggregate_has_step(const struct aggregate *aggregate, const struct shape *shape);
bool aggregates_share_client(const struct aggregate *first, const struct aggregate *second);
/* Returns whether at least half of the data steps of the transaction `smaller` are in `larger`, and
 * the two share a client. */
bool transactions_are_similar(const struct aggregate *larger, const struct aggregate *smaller);
bool aggregates_share_variant(const struct aggregate *first, const struct aggregate *second);
