/* The analysis options. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "model/finding.h"

/* Thresholds that several modules share. One that only one rule reads is in that rule's file. */
struct thresholds {
    uint64_t loop_repeats, loop_batch;
    nanos loop_gap;
    double loop_wait_share;
    uint64_t sequence_steps, sequence_repeats;
    uint64_t batch_keys;
    uint64_t pipeline_commands, pipeline_commands_info;
    uint64_t payload_size, collection_elements;
    nanos stall_time, unread_time;
    uint64_t poll_calls;
    uint64_t habit_repeats;
    nanos warning_saving;
    uint64_t warning_round_trips;
};

struct settings {
    struct thresholds thresholds;
    void **rule_settings; /* each rule's own struct, by rule index */
    nanos rtt;            /* restate savings for this RTT; NO_TIME for the captured one */
    const char *library;  /* for the fixes' code; NULL for the one that the client reported */
    bool show_values;
    bool from_run;    /* the traffic comes from the command that `respscope run` started */
    bool interactive; /* also keep the log, connections, recent rates and SCOPE_RECENT */
    char **ignored;   /* RULE, RULE:PATTERN, PATH or a finding's id */
    size_t ignored_count;
    /* Indexed by exchange.call_site_id; NULL without hooks. */
    const struct call_context *call_contexts;
};

/* What --server reveals that changes a fix. */
struct server_features {
    bool cluster, has_msetex;
};

/* One setting that takes a value: every threshold, and rtt, library and ignore. */
struct setting_help {
    const char *name;        /* "batch-keys", for --batch-keys and in a config file */
    const char *placeholder; /* "N", "TIME", "SIZE", "SHARE" */
    const char *text;
    const char *default_value; /* NULL if it has none */
    bool is_threshold;
};

/* Returns whether an entry of settings->ignored matches the id of `finding`, or its rule's name and
 * the text or pattern of one of its steps. */
bool settings_is_ignored(const struct settings *settings, const struct finding *finding);
/* Returns whether an entry of settings->ignored, PATH or RULE:PATH, matches the call sites of
 * `rule` in `file`. A PATH that ends with a slash matches everything below that directory. */
bool settings_ignores_file(const struct settings *settings, const struct rule_info *rule,
                           const char *file);
