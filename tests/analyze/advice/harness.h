/* Runs generated code with a real library. A harness, one of the programs in harness/, reads the
 * index of a piece of code from its input, runs it, and prints the replies and then "END". */
#pragma once

#include <stdio.h>

#include "support/redis.h"

struct harness_process {
    struct process process;
    FILE *input, *output;
    size_t code_count;
    const char *variant;
};

/* `variant` is the name of a library, or one that harness.c lists beside it. Returns why its tests
 * must be skipped, or NULL. */
const char *harness_get_skip_reason(const char *variant);

bool harness_supports_cluster(const char *variant);

/* Stores `code` and returns its index. For a compiled language, all calls precede harness_start().
 * `harness` starts as {.variant = ...}. */
size_t harness_add_code(struct harness_process *harness, const char *code);

void harness_start(struct harness_process *harness, const struct test_server *server,
                   bool is_cluster);
void harness_run_code(const struct harness_process *harness, size_t index);

/* Returns the output up to and including `marker`. Fails the test if the harness exits first, with
 * `code` in the message. */
const char *harness_read_until(const struct harness_process *harness, const char *marker,
                               const char *code);

void harness_stop(struct harness_process *harness);
