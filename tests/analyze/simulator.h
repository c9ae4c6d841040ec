/* Simulated callers. Each call is planned_message with its time; the simulator then assigns the
 * calls to connections and writes them as packets. */
#pragma once

#include "analyze/analyzer.h"
#include "base/random.h"
#include "support/capture_builder.h"

enum pooling {
    POOL_LIFO,
    POOL_FIFO,
    POOL_PER_CALLER,
    POOL_MULTIPLEXED,
    POOLING_COUNT,
};

enum { FIFO_POOL_SIZE = 8 };

struct simulator {
    nanos rtt;
    enum pooling pooling;
    bool at_server; /* where the capture is taken */
    bool joined;    /* the connections were open before the capture */
    bool monitored; /* seen through MONITOR, not captured */
    size_t nodes;   /* servers over which the calls are spread; 0 for one */
    struct random random;

    struct planned_message *plan;
    size_t count, capacity;
    struct arena arena;
};

/* Every pooling, at four RTTs, captured at either end. */
enum { SIMULATOR_CONFIGURATION_COUNT = POOLING_COUNT * 4 * 2 };

struct simulator simulator_create(int configuration);

/* One thread or task of the application. */
struct caller {
    struct simulator *simulator;
    size_t number;
    nanos now;
};

#define VALUE_REPLY "$5\r\nvalue\r\n"
#define NULL_REPLY "$-1\r\n"
#define OK_REPLY "+OK\r\n"
#define ONE_REPLY ":1\r\n"

#define SCRIPT_HASH "0123456789012345678901234567890123456789"
#define LONG_SCRIPT_HASH "80a963e503e9ed478c2cc528fd344d58122929c2" /* of 256 zeros */

/* Sends the commands in one write, a line each, and waits for `reply`. */
void caller_await(struct caller *caller, const char *reply, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Sends without waiting. */
void caller_send(const struct caller *caller, const char *reply, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Advances caller->now by `time`, plus or minus 10%. */
void caller_work(struct caller *caller, nanos time);

/* Returns an exponentially distributed time, as between independent arrivals. */
nanos simulator_draw_gap(struct simulator *simulator, nanos mean);
unsigned simulator_draw_id(struct simulator *simulator);

/* Removes about `percent` percent of the segments in `builder`. */
void drop_packets(struct capture_builder *builder, unsigned percent);

/* Writes the plan to `log` in the MONITOR format, and frees `simulator`. */
void simulator_write_monitor_log(struct simulator *simulator, struct text *log);
/* Writes the plan to `builder`, and frees `simulator`. */
void simulator_write_capture(struct simulator *simulator, struct capture_builder *builder);
