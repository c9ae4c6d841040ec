/* What the modules outside analyze/ need to know about a rule, so that none lists rule names. */
#pragma once

#include <stdint.h>

/* The unit in which `diff` measures one occurrence. */
enum size_unit {
    SIZE_UNIT_NONE,        /* the rule has only a frequency */
    SIZE_UNIT_ROUND_TRIPS, /* finding.round_trips / finding.occurrences */
    SIZE_UNIT_ELEMENTS,    /* finding.largest, as are the next two */
    SIZE_UNIT_COMMANDS,
    SIZE_UNIT_BYTES,
};

/* The benchmark with which `prove` measures a finding's fix. */
enum proof_kind {
    PROOF_NONE,
    PROOF_LOOP,
    PROOF_SEQUENCE,
    PROOF_TRANSACTION,
    PROOF_BATCH,
    PROOF_PIPELINE,
    PROOF_CHURN,
    PROOF_FULL_SCAN,
    PROOF_SMALL_SCAN,
};

/* Which calls of a finding's steps `dump --finding` prints. */
enum dump_criterion {
    DUMP_ALL,
    DUMP_ERRORS,
    DUMP_ABOVE_BATCH_KEYS, /* these three refer to fields of struct thresholds */
    DUMP_ABOVE_PAYLOAD_SIZE,
    DUMP_ABOVE_STALL_TIME,
};

enum rule_flag {
    /* Replies accumulate in the server, so its output buffer limit is relevant. */
    RULE_FILLS_OUTPUT_BUFFER = 1 << 0,
    /* The counts depend on timing, so two runs of the same tests give different ones. */
    RULE_DEPENDS_ON_TIMING = 1 << 1,
};

struct rule_info {
    const char *name;    /* "round-trip-loop" */
    const char *summary; /* one sentence on what the rule detects */
    enum size_unit size_unit;
    enum proof_kind proof_kind;
    const char *no_proof_reason; /* with PROOF_NONE; NULL if the general reason applies */
    enum dump_criterion dump_criterion;
    uint32_t flags; /* enum rule_flag */
};
