/* Traffic and expectations that the tests of loops share. */
#pragma once

#include "analyze/analysis.h"

#define LOOP "round-trip-loop"

/* Healthy traffic must also stay quiet where the RTT is unknown: joined, and through MONITOR. */
enum { VIEWS = SIMULATOR_CONFIGURATION_COUNT * 5 / 2 };

struct simulator simulator_create_for_view(int view);
void idle(struct caller *caller);
void read_users(struct caller *caller, int count, nanos work);
/* Independent requests of one command each, for `duration`. */
void add_arrivals(struct simulator *simulator, nanos mean_gap, nanos duration, const char *command);
void expect_loop(struct simulator *simulator, const char *shape, double commands, const char *use);
void expect_no_simulated_warning(struct simulator *simulator);
