/* The stored arguments of an exchange: their packed format, and their unpacked form. */
#pragma once

#include "model/exchange.h"

enum argument_role {
    ARGUMENT_NAME, /* the command or its subcommand */
    ARGUMENT_KEY,
    ARGUMENT_OTHER,
    ARGUMENT_SECRET, /* may be a credential: neither its bytes nor its length are stored */
};

enum { ARGUMENT_ROLE_SHIFT = 12 };

/* Precedes the bytes of each argument in exchange.stored. The command's name is not stored. */
struct __attribute__((packed)) argument_header {
    uint32_t length;        /* on the wire */
    uint16_t size_and_role; /* the stored size, and the role from bit ARGUMENT_ROLE_SHIFT up */
};

struct arguments {
    size_t count; /* at most the exchange's argument_count */
    struct bytes values[STORED_ARGUMENTS];
    uint32_t lengths[STORED_ARGUMENTS]; /* on the wire */
    enum argument_role roles[STORED_ARGUMENTS];
};

/* Unpacks the arguments of `exchange`, which is too slow to do for every command. The script of an
 * EVAL or EVAL_RO is replaced by its SHA-1 in hex, as in EVALSHA; `lengths[1]` is still the size of
 * the script. */
void exchange_get_arguments(const struct exchange *exchange, struct arguments *arguments);
