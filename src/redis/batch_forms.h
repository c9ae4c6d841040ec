/* Commands that one variadic command can replace, such as many GETs by one MGET. */
#pragma once

#include "redis/command.h"

enum batch_form_flag {
    BATCH_ON_ONE_KEY = 1 << 0,       /* the elements belong to one key */
    BATCH_LOOKS_UP_MEMBERS = 1 << 1, /* the elements are members that the key should contain */
    BATCH_HAS_OPTIONS = 1 << 2,      /* `single` takes options, which a batch must not drop */
    BATCH_TAKES_COUNT = 1 << 3,      /* `batch` takes a count, not a list of elements */
    BATCH_RETURNS_TOTAL = 1 << 4,    /* `batch` loses the per-element replies that a loop needs */
};

struct batch_form {
    enum command_id single, batch; /* equal for a variadic command */
    const char *element_name;      /* "key", "field" */
    unsigned flags;                /* enum batch_form_flag */
};

/* Replaces SETs that share one expiry, on a server that has MSETEX. */
extern const struct batch_form batch_form_msetex;

/* Returns the form whose batch command can replace a loop of `command`, or NULL. */
const struct batch_form *batch_form_find_for_loop(const struct command *command);

/* Returns the form by which calls of `command` are merged or split element by element, or NULL. */
const struct batch_form *batch_form_find_variadic(const struct command *command);

/* Returns the noun for the repeated arguments of any variadic `command`: "key", "field". */
const char *batch_form_get_element_name(const struct command *command);

/* Returns the index of the first element among the `count` `arguments` of a call: 1 for MGET, 2
 * for HMGET, 3 for ZADD key NX. */
size_t batch_form_find_first_element(const struct batch_form *form, const struct bytes *arguments,
                                     size_t count);

/* Returns the number of arguments in one element: 1 for MGET, 2 for MSET. */
size_t batch_form_get_element_step(const struct batch_form *form);
