/* Finds writes whose value was derived from the same caller's recent read of the key. */
#pragma once

#include "analyze/sequence/caller.h"
#include "analyze/sequence/value_change.h"

#define MAX_READ_TO_WRITE_TIME (100 * MILLISECOND)

enum { READ_PREFIX_SIZE = 256, MAX_READ_FIELDS = 8 };

struct recent_read {
    uint64_t key; /* the hash of the key and the client; 0 if unused */
    shape_id shape;
    enum command_id command;
    nanos sent_at;
    struct call_origin origin;
    uint32_t length;
    uint16_t prefix_size;
    bool has_own_round_trip;
    uint8_t prefix[READ_PREFIX_SIZE]; /* of the value, or of the RESP of a hash's fields */
    uint64_t fields[MAX_READ_FIELDS]; /* hashes of the requested fields or member */
};

struct rewrite {
    const struct recent_read *read;
    const struct call *write;
    enum value_change_kind kind;
    bool is_counter_step; /* see value_changes_are_counter_steps() */
    bool has_new_value;   /* compared with the previous rewrite of its shape */
    bool is_adjacent;     /* the write was the next command on a connection with one caller */
    bool is_guarded;      /* by WATCH, IFEQ or IFDEQ */
};

/* Initialize with {0}. */
struct rewrite_tracker {
    struct recent_read reads[256];
    struct value_change latest_changes[64]; /* by the write's shape hash */
};

static inline bool command_reads_several_fields(enum command_id command)
{
    return command == COMMAND_HGETALL || command == COMMAND_HMGET;
}

/* Tracks `call`, which has CALL_SHALLOW. If it may be a rewrite, fills in `rewrite` and returns
 * true; if it clearly is one, also gives it CALL_REWRITE. */
bool rewrite_tracker_add_call(struct rewrite_tracker *tracker, struct call *call,
                              struct rewrite *rewrite);
