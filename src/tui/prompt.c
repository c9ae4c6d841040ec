#include "tui/prompt.h"

#include <limits.h>
#include <stdlib.h>
#include <utf8proc.h>

enum { MAX_UTF8_SIZE = 4 };

void prompt_open(struct prompt *prompt, enum prompt_type type, const char *input)
{
    prompt->type = type;
    prompt->input.size = 0;
    text_add_string(&prompt->input, input);
}

void prompt_free(struct prompt *prompt)
{
    text_free(&prompt->input);
    text_free(&prompt->status_message);
}

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static void erase_character(struct text *text)
{
    while (text->size && is_continuation(text->data[--text->size]))
        continue;
}

static void erase_word(struct text *text)
{
    erase_character(text);
    while (text->size && !strchr(" /:.", text->data[text->size - 1]))
        erase_character(text);
}

static void edit_input(struct text *text, keystroke key)
{
    if (key == ASCII_DELETE)
        erase_character(text);
    else if (key == CONTROL('W'))
        erase_word(text);
    else if (key == CONTROL('U'))
        text->size = 0;
    else if (key >= ' ' && utf8proc_category(key) != UTF8PROC_CATEGORY_CC && text->size < PATH_MAX)
        text->size +=
            (size_t)utf8proc_encode_char(key, (uint8_t *)text_reserve(text, MAX_UTF8_SIZE));
}

static void save_report(struct prompt *prompt, const struct snapshot *snapshot,
                        const struct tui_options *options)
{
    if (prompt->input.size == 0)
        text_add_string(&prompt->input, DEFAULT_REPORT_NAME);
    const char *name = text_get_string(&prompt->input);
    const char *home = strncmp(name, "~/", 2) == 0 ? getenv("HOME") : NULL;
    struct text path = {0};
    text_printf(&path, "%s%s", home ? home : "", home ? name + 1 : name);
    struct error error;
    const enum save_result result = options->save_report(snapshot, text_get_string(&path),
                                                         prompt->type == PROMPT_OVERWRITE, &error);
    text_free(&path);

    prompt->type = result == SAVE_WOULD_OVERWRITE ? PROMPT_OVERWRITE : PROMPT_NONE;
    prompt->failed = result == SAVE_FAILED;
    if (result == SAVE_DONE)
        text_printf(&prompt->status_message, "Saved %s", name);
    else if (result == SAVE_FAILED)
        text_printf(&prompt->status_message, "Not saved: %s", error.message);
}

static bool handle_filter_key(struct prompt *prompt, keystroke key, struct navigation *navigation)
{
    if (key < 0)
        return false;
    if (key == '\r' || key == ASCII_ESCAPE)
        prompt->type = PROMPT_NONE;
    edit_input(&prompt->input, key == ASCII_ESCAPE ? CONTROL('U') : key);
    navigation_set_filter(navigation, text_get_string(&prompt->input));
    return true;
}

bool prompt_handle_key(struct prompt *prompt, keystroke key, struct navigation *navigation,
                       const struct tui_options *options)
{
    if (prompt->type == PROMPT_NONE)
        return false;
    if (prompt->type == PROMPT_FILTER)
        return handle_filter_key(prompt, key, navigation);
    const bool confirming = prompt->type == PROMPT_OVERWRITE;
    if (key == ASCII_ESCAPE)
        prompt->type = PROMPT_NONE;
    else if (confirming ? key == 'y' || key == 'Y' : key == '\r')
        save_report(prompt, navigation->snapshot, options);
    else if (confirming)
        prompt->type = PROMPT_PATH;
    else
        edit_input(&prompt->input, key);
    return true;
}
