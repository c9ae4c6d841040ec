/* Every rule. RULE(name) refers to `name_rule`, which rules/name.c defines. Findings are built in
 * this order, so a rule can look up the findings of those above it. */
#pragma once

#include "analyze/findings/finding_builder.h"

#define RULE_LIST(RULE)                                                                            \
    RULE(read_modify_write)                                                                        \
    RULE(busy_polling)                                                                             \
    RULE(round_trip_loop)                                                                          \
    RULE(dependent_chain)                                                                          \
    RULE(pipeline_opportunity)                                                                     \
    RULE(oversized_batch)                                                                          \
    RULE(oversized_pipeline)                                                                       \
    RULE(full_scan)                                                                                \
    RULE(big_payload)                                                                              \
    RULE(big_collection)                                                                           \
    RULE(slow_reader)                                                                              \
    RULE(abandoned_command)                                                                        \
    RULE(connection_leak)                                                                          \
    RULE(connection_churn)                                                                         \
    RULE(chatty_transaction)                                                                       \
    RULE(needless_transaction)                                                                     \
    RULE(hidden_error)                                                                             \
    RULE(server_error)                                                                             \
    RULE(script_not_cached)                                                                        \
    RULE(unsafe_command)                                                                           \
    RULE(lock_contention)                                                                          \
    RULE(cache_stampede)                                                                           \
    RULE(nagle_delay)                                                                              \
    RULE(small_scan)                                                                               \
    RULE(redundant_command)                                                                        \
    RULE(split_object)                                                                             \
    RULE(cross_slot)                                                                               \
    RULE(cluster_redirect)                                                                         \
    RULE(slot_skew)                                                                                \
    RULE(hot_key)                                                                                  \
    RULE(non_atomic_expire)                                                                        \
    RULE(stall)

#define DECLARE_RULE(name) extern const struct rule name##_rule;
RULE_LIST(DECLARE_RULE)
#undef DECLARE_RULE
