/* The server that experiments run on. Every call list is sent through the safety check here. */
#pragma once

#include "base/map.h"
#include "prove/call.h"
#include "prove/proof.h"
#include "server/node_set.h"

struct target_server {
    struct node_set nodes;
    enum server_access access;
    const char *prefix; /* of every generated key */
    nanos rtt;
    bool (*is_interrupted)(void);
    struct map sizes; /* cache of safety.c's size queries: uint64_t values */
};

enum run_status {
    RUN_DONE,
    RUN_REFUSED, /* by the safety rules or by the server: the next run may still work */
    RUN_FAILED,  /* the connection was lost, or the user interrupted */
};

struct run_result {
    nanos elapsed;
    uint64_t round_trips;
    double completed_fraction; /* below 1 if the time limit ended it */
};

#define NO_TIME_LIMIT INT64_MAX

/* Sends `list`, or nothing if the safety rules refuse any of it. Stops after `time_limit`, but only
 * between transactions. */
enum run_status target_server_run_calls(struct target_server *target, const struct call_list *list,
                                        nanos time_limit, struct run_result *run,
                                        struct error *error);
