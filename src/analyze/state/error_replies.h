/* Classifies error replies by their prefix. */
#pragma once

#include "base/bytes.h"

enum error_kind {
    ERROR_OF_COMMAND, /* the command was invalid */
    ERROR_OF_SERVER,  /* the server refuses work */
    ERROR_REDIRECT,
    ERROR_CROSS_SLOT,
    ERROR_EXPECTED, /* libraries provoke it and handle it */
};

struct known_error {
    const char *prefix;
    enum error_kind kind;
    bool is_critical; /* these three are set for ERROR_OF_SERVER */
    const char *meaning, *fix_text;
};

/* Returns the table index for the error `text`; the last entry matches every error. */
uint32_t error_classify(struct bytes text);
const struct known_error *error_get_entry(uint32_t index);

static inline enum error_kind error_get_kind(struct bytes text)
{
    return error_get_entry(error_classify(text))->kind;
}
