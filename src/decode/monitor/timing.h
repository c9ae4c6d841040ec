/* Infers from MONITOR's timestamps whether a client waited for a reply before its next command.
 *
 * A line is timestamped when its command has run. Between two commands of a pipeline the server
 * only formats the first one's line and runs the second; between awaited commands it also writes a
 * reply and returns to its event loop. doc/server.md has the measurements behind the thresholds. */
#pragma once

#include "base/clock.h"
#include "redis/command.h"

enum command_spacing {
    SPACING_PIPELINED,
    SPACING_AWAITED,
    SPACING_AMBIGUOUS, /* an awaited command, or a pipelined one that is slow to run */
};

/* The timing of one client's recent lines. Start from {0}. */
struct monitor_timing {
    nanos time;
    size_t line_size;
    bool is_script_end_unknown; /* the last command was a script that has called nothing */
    uint64_t depth;             /* commands in the current round trip */
    const struct command
        *bulk_command;    /* the last command of the latest long pipeline, while it repeats */
    nanos last_long_gap;  /* too long for a pipeline */
    nanos min_round_trip; /* confirmed by two consecutive long gaps; 0 if unknown */
    nanos loop_period;    /* the latest gap between two fast, awaited commands */
};

struct line_timing {
    nanos time;
    size_t size;
    uint32_t argument_count;
    const struct command *command;
    bool
        follows_other_client; /* the server ran another client's command since this client's last */
};

enum command_spacing monitor_timing_classify_line(struct monitor_timing *timing,
                                                  const struct line_timing *line);

/* Records a `line` that a script or an EXEC ran, without classifying it. */
void monitor_timing_record_line(struct monitor_timing *timing, const struct line_timing *line);
