/* Line input in the footer: a filter, or the path for saving the report. */
#pragma once

#include "tui/bindings.h"
#include "tui/navigation.h"
#include "tui/tui.h"

enum prompt_type { PROMPT_NONE, PROMPT_FILTER, PROMPT_PATH, PROMPT_OVERWRITE };

/* Start from {0}. */
struct prompt {
    enum prompt_type type;
    struct text input;
    struct text status_message; /* the result of saving; shown until the next key */
    bool failed;
};

#define DEFAULT_REPORT_NAME "respscope-report.txt"

void prompt_open(struct prompt *prompt, enum prompt_type type, const char *input);

/* Returns false if `key` is not consumed, such as an arrow key while a filter is typed. */
bool prompt_handle_key(struct prompt *prompt, keystroke key, struct navigation *navigation,
                       const struct tui_options *options);

void prompt_free(struct prompt *prompt);
