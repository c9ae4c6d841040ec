#include "decode/monitor/timing.h"

#include "base/macros.h"

#define PIPELINED_GAP (8 * MICROSECOND)
#define AMBIGUITY_MARGIN (10 * MICROSECOND)
/* A page fault, an interrupt or the server's next read can delay a pipeline by this much. */
#define MAX_JITTER (250 * MICROSECOND)
#define IDLE_GAP (5 * MILLISECOND)

enum {
    FORMAT_NANOS_PER_BYTE = 40,
    READ_NANOS_PER_BYTE = 8,
    NANOS_PER_ARGUMENT = 400,
    BULK_DEPTH = 10
};

/* Returns true if the run time of `command` depends on the size of its key, which MONITOR omits. */
static bool may_run_long(const struct command *command)
{
    switch (command->id) {
    case COMMAND_HGETALL:
    case COMMAND_HKEYS:
    case COMMAND_HVALS:
    case COMMAND_LRANGE:
    case COMMAND_LREM:
    case COMMAND_LPOS:
    case COMMAND_SMEMBERS:
    case COMMAND_SDIFF:
    case COMMAND_SDIFFSTORE:
    case COMMAND_SINTER:
    case COMMAND_SINTERSTORE:
    case COMMAND_SUNION:
    case COMMAND_SUNIONSTORE:
    case COMMAND_ZRANGE:
    case COMMAND_ZRANGEBYSCORE:
    case COMMAND_ZREVRANGE:
    case COMMAND_ZREVRANGEBYSCORE:
    case COMMAND_XRANGE:
    case COMMAND_XREVRANGE:
    case COMMAND_BITCOUNT:
    case COMMAND_BITOP:
    case COMMAND_PFCOUNT:
    case COMMAND_PFMERGE:
    case COMMAND_GEOSEARCH:
    case COMMAND_DUMP:
        return true;
    default:
        return command->data_type == DATA_OTHER ||
               (command->flags & (COMMAND_HAS_MOVABLE_KEYS | COMMAND_RUNS_SCRIPT)) ==
                   COMMAND_HAS_MOVABLE_KEYS; /* SORT, ZUNION and similar */
    }
}

static bool matches_loop_period(const struct monitor_timing *timing, nanos gap)
{
    return gap < timing->loop_period + timing->loop_period / 2 &&
           gap > timing->loop_period - timing->loop_period / 3;
}

static bool is_below_round_trip(const struct monitor_timing *timing, nanos gap)
{
    return gap < MAX_JITTER && gap < timing->min_round_trip / 2 &&
           timing->min_round_trip < IDLE_GAP;
}

static nanos get_max_pipelined_gap(const struct monitor_timing *timing,
                                   const struct line_timing *line)
{
    return PIPELINED_GAP + (nanos)timing->line_size * FORMAT_NANOS_PER_BYTE +
           (nanos)line->size * READ_NANOS_PER_BYTE +
           (nanos)line->argument_count * NANOS_PER_ARGUMENT +
           (timing->depth >= BULK_DEPTH ? AMBIGUITY_MARGIN : 0);
}

static enum command_spacing classify_long_gap(const struct monitor_timing *timing,
                                              const struct line_timing *line, bool is_fast_command)
{
    const nanos gap = line->time - timing->time;
    if (line->follows_other_client || gap > SECOND)
        return SPACING_AWAITED;
    /* A long pipeline slows down as its replies accumulate. */
    const bool is_in_bulk =
        gap < MAX_JITTER && (timing->depth >= BULK_DEPTH || timing->bulk_command == line->command);
    const bool is_awaited =
        !is_in_bulk &&
        (is_fast_command ? gap > get_max_pipelined_gap(timing, line) + AMBIGUITY_MARGIN
                         : matches_loop_period(timing, gap));
    /* One short gap is jitter; two in a row indicate a faster loop. */
    if (is_below_round_trip(timing, gap) &&
        !(is_awaited && is_below_round_trip(timing, timing->last_long_gap)))
        return SPACING_PIPELINED;
    return is_awaited ? SPACING_AWAITED : SPACING_AMBIGUOUS;
}

static void update_estimates(struct monitor_timing *timing, nanos gap, enum command_spacing spacing,
                             bool is_fast_command)
{
    if (spacing == SPACING_AWAITED && is_fast_command && timing->last_long_gap) {
        const nanos confirmed = MAX(gap, timing->last_long_gap);
        timing->min_round_trip =
            timing->min_round_trip ? MIN(timing->min_round_trip, confirmed) : confirmed;
        timing->loop_period = timing->depth == 1 ? gap : timing->loop_period;
    }
    timing->last_long_gap = gap;
}

enum command_spacing monitor_timing_classify_line(struct monitor_timing *timing,
                                                  const struct line_timing *line)
{
    const nanos gap = line->time - timing->time;
    enum command_spacing spacing = SPACING_PIPELINED;
    if (timing->time == 0 || gap < 0) {
        spacing = SPACING_AWAITED;
    } else if (gap > get_max_pipelined_gap(timing, line)) {
        const bool is_fast_command = !timing->is_script_end_unknown && !may_run_long(line->command);
        spacing = classify_long_gap(timing, line, is_fast_command);
        update_estimates(timing, gap, spacing, is_fast_command);
    }
    timing->depth = spacing == SPACING_PIPELINED ? timing->depth + 1 : 1;
    if (timing->depth >= BULK_DEPTH)
        timing->bulk_command = line->command;
    else if (gap > IDLE_GAP ||
             (spacing == SPACING_AWAITED && line->command != timing->bulk_command))
        timing->bulk_command = NULL;
    monitor_timing_record_line(timing, line);
    timing->is_script_end_unknown = line->command->flags & COMMAND_RUNS_SCRIPT;
    return spacing;
}

void monitor_timing_record_line(struct monitor_timing *timing, const struct line_timing *line)
{
    timing->time = line->time;
    timing->line_size = line->size;
    timing->is_script_end_unknown = false;
}
