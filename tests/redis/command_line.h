/* A command written on one line. */
#pragma once

#include "redis/command.h"

enum { MAX_LINE_WORDS = 32 };

struct command_line {
    const struct command *command;
    struct bytes words[MAX_LINE_WORDS];
    uint32_t count;
};

/* Splits `text` at single spaces, so two spaces enclose an empty argument. */
struct command_line parse_command_line(const char *text);
