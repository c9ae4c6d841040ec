/* Each rule on traffic that it is for, and on a look-alike that it is not for. */
#pragma once

#include "analyze/simulator.h"

#define LOOP "round-trip-loop"
#define REQUEST_INTERVAL (40 * MILLISECOND)

/* One request of a scenario, on the connection `app`; `n` counts the requests. */
typedef void request_script(struct test_connection *app, int n);

struct scenario {
    request_script *request;
    int requests;
    nanos pause;                    /* after each, stretched at random by up to as much again */
    const char *rule, *shape, *use; /* NULL: no warning is expected */
};

enum { LOOP_SCENARIOS = 37, RACE_SCENARIOS = 29, HABIT_SCENARIOS = 29, SERVER_SCENARIOS = 17 };

extern const struct scenario loop_scenarios[LOOP_SCENARIOS];
extern const struct scenario race_scenarios[RACE_SCENARIOS];
extern const struct scenario habit_scenarios[HABIT_SCENARIOS];
extern const struct scenario server_scenarios[SERVER_SCENARIOS];

request_script sets, sets_with_expiry, reads_fields;

static inline void call(struct test_connection *app, const char *reply, const char *command)
{
    builder_add_call(app, reply, "%s", command);
}
