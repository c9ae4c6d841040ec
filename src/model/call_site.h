/* Where the program under `run` sent a command from. Every string is printable UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_STACK_FRAMES = 5, MAX_LISTED_TESTS = 10, MAX_COUNTED_CALL_SITES = 4 };

struct stack_frame {
    const char *file; /* relative to the repository root, if it is inside */
    const char *function;
    uint32_t line;
    bool is_in_loop; /* the source text shows a loop around `line` */
};

/* What exchange.call_site_id refers to. Equal frames and equal strings have equal addresses. */
struct call_context {
    /* The application's frames, innermost first; unused entries are NULL. */
    const struct stack_frame *frames[MAX_STACK_FRAMES];
    const char *test;    /* or NULL */
    const char *library; /* a name that --library accepts */
    bool is_fixture;     /* sent in a set-up or tear-down phase */
};

/* The commands of one occurrence by call_site_id. Initialize with {0}. */
struct call_site_id_counts {
    uint32_t ids[MAX_COUNTED_CALL_SITES], counts[MAX_COUNTED_CALL_SITES];
};

/* Counts one command. Ignores id 0, and any id after the first MAX_COUNTED_CALL_SITES distinct
 * ones. */
static inline void call_site_id_counts_add(struct call_site_id_counts *id_counts,
                                           uint32_t call_site_id)
{
    for (size_t i = 0; call_site_id && i < MAX_COUNTED_CALL_SITES; i++)
        if (id_counts->ids[i] == call_site_id || !id_counts->ids[i]) {
            id_counts->ids[i] = call_site_id;
            id_counts->counts[i]++;
            return;
        }
}

/* One line of code that is responsible for part of a finding. */
struct call_site {
    struct stack_frame location;     /* for a loop, the frame that holds it; else the innermost */
    const struct stack_frame *stack; /* of one of its commands, innermost first */
    size_t frame_count;
    uint64_t commands;
    const char *const *tests; /* the first MAX_LISTED_TESTS */
    size_t test_count;
    bool has_more_tests;
};
