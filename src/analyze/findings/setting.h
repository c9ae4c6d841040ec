/* Declares a threshold as an option of the command line and the config file. */
#pragma once

#include <stddef.h>

#include "model/settings.h"

enum setting_type {
    SETTING_COUNT, /* uint64_t */
    SETTING_SIZE,  /* uint64_t */
    SETTING_TIME,  /* nanos */
    SETTING_SHARE, /* double */
    SETTING_LIBRARY,
    SETTING_IGNORE,
};

/* An array of these ends with an entry whose help.name is NULL. */
struct setting {
    struct setting_help help;
    enum setting_type type;
    size_t offset; /* of the value in its struct */
};

#define PLACEHOLDER_COUNT "N"
#define PLACEHOLDER_SIZE "SIZE"
#define PLACEHOLDER_TIME "TIME"
#define PLACEHOLDER_SHARE "SHARE"

/* The option `name` sets `field` of `struct owner`. `type` is COUNT, SIZE, TIME or SHARE. */
#define THRESHOLD(type, name, owner, field, default_value, text)                                   \
    {                                                                                              \
        {name, PLACEHOLDER_##type, text, default_value, true}, SETTING_##type,                     \
            offsetof(struct owner, field)                                                          \
    }
