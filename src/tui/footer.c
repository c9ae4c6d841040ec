/* The bottom line: the enabled keys, a prompt, or a status message. */
#include "report/reporter.h"
#include "tui/screen.h"

enum { MAX_PRIORITY = 9, GAP = 2, MAX_FILTER_WIDTH = 16 };

/* The labels of toggles depend on the current state. */
static const char *get_label(const struct key_binding *binding, const struct navigation *navigation,
                             bool paused)
{
    if (binding->action == ACTION_PAUSE && paused)
        return "Resume";
    if (binding->action == ACTION_SCOPE && navigation->snapshot->scope == SCOPE_RECENT)
        return "Totals";
    if (binding->action == ACTION_BACK && navigation->stack_depth == 0)
        return "Quit";
    return binding->label;
}

static bool is_binding_visible(const struct key_binding *binding, struct navigation *navigation,
                               bool paused)
{
    if (binding->action == ACTION_PAUSE)
        return paused || !navigation->snapshot->capture_status.finished;
    return binding->label && navigation_is_action_enabled(navigation, binding->action);
}

/* Adds the bindings of at least `priority`. An empty label shares the next one: "<> Sort". */
static void add_keys(struct text_buffer *buffer, struct navigation *navigation, bool paused,
                     unsigned priority)
{
    for (size_t i = 0; binding_get(i); i++) {
        const struct key_binding *binding = binding_get(i);
        if (binding->priority < priority || !is_binding_visible(binding, navigation, paused))
            continue;
        const struct tui_request click = {.action = binding->action};
        buffer_add_text(buffer, ROLE_BAR_KEY, keystroke_get_name(binding->keys[0]).text);
        buffer_set_click_request(buffer, click);
        if (binding->label[0]) {
            buffer_printf(buffer, ROLE_BAR, " %s", get_label(binding, navigation, paused));
            buffer_set_click_request(buffer, click);
            buffer_skip_columns(buffer, GAP);
        }
    }
}

static void add_fitting_keys(struct text_buffer *buffer, struct navigation *navigation, bool paused)
{
    unsigned priority = 1;
    for (; priority < MAX_PRIORITY; priority++) {
        struct text_buffer measured = {.width = SIZE_MAX};
        buffer_start_line(&measured);
        add_keys(&measured, navigation, paused, priority);
        const bool fits = buffer_get_column(&measured) <= buffer_get_remaining_width(buffer) + GAP;
        buffer_free(&measured);
        if (fits)
            break;
    }
    add_keys(buffer, navigation, paused, priority);
}

static void add_hint(struct text_buffer *buffer, const char *hint)
{
    if (buffer_get_remaining_width(buffer) > text_get_width(hint) + GAP)
        buffer_add_cell(buffer, ROLE_FAINT, hint, buffer_get_remaining_width(buffer), ALIGN_RIGHT);
}

/* Shows the end of `input` if it is wider than `available_width`. */
static void add_input(struct text_buffer *buffer, const char *input, size_t available_width)
{
    const size_t width = text_get_width(input);
    if (width > available_width) {
        buffer_add_text(buffer, ROLE_FAINT, ELLIPSIS);
        input += text_fit_columns(input, width - available_width + 2);
    }
    buffer_add_text(buffer, ROLE_STRONG, input);
}

static const char *format_match_count(struct text_buffer *buffer, struct navigation *navigation)
{
    const struct view_controls *controls = &navigation_get_buffer(navigation)->controls;
    return arena_printf(&buffer->arena, "%s of %s", format_count(controls->matches).text,
                        format_count(controls->rows).text);
}

static const char *get_path_label(const struct snapshot *snapshot)
{
    if (snapshot->scope == SCOPE_RECENT)
        return "Save the recent traffic as: ";
    return snapshot->capture_status.finished ? "Save as: " : "Save the report so far as: ";
}

static size_t add_prompt(struct text_buffer *buffer, struct navigation *navigation,
                         struct prompt *prompt)
{
    static const char confirmation[] = " exists. Overwrite it? (y/N) ";
    const char *input = text_get_string(&prompt->input);
    if (prompt->type == PROMPT_OVERWRITE) {
        add_input(buffer, input, subtract_saturated(buffer->width, sizeof confirmation));
        buffer_add_text(buffer, ROLE_WARNING, confirmation);
        return buffer_get_column(buffer);
    }
    const bool filtering = prompt->type == PROMPT_FILTER;
    buffer_add_text(buffer, ROLE_HEADING,
                    filtering ? "Filter: " : get_path_label(navigation->snapshot));
    add_input(buffer, input, subtract_saturated(buffer_get_remaining_width(buffer), 1));
    const size_t cursor = buffer_get_column(buffer);
    if (filtering) {
        add_hint(buffer, arena_printf(&buffer->arena, "%s   Enter keeps, Esc clears",
                                      format_match_count(buffer, navigation)));
    } else {
        buffer_add_text(buffer, ROLE_FAINT, input[0] ? "" : DEFAULT_REPORT_NAME);
        add_hint(buffer, reporter_list_extensions(DOCUMENT_REPORT).text);
    }
    return cursor;
}

size_t footer_write(struct text_buffer *buffer, struct navigation *navigation,
                    struct prompt *prompt, bool paused)
{
    buffer_start_line(buffer);
    if (prompt->type != PROMPT_NONE)
        return add_prompt(buffer, navigation, prompt);
    if (prompt->status_message.size) {
        buffer_add_text(buffer, prompt->failed ? ROLE_CRITICAL : ROLE_GOOD,
                        text_get_string(&prompt->status_message));
        return 0;
    }
    buffer->lines[0].background = ROLE_BAR;
    const char *filter = text_get_string(&navigation_get_state(navigation)->filter);
    if (filter[0]) {
        buffer_printf(buffer, ROLE_BADGE, " /%.*s  %s ",
                      (int)text_fit_columns(filter, MAX_FILTER_WIDTH), filter,
                      format_match_count(buffer, navigation));
        buffer_set_click_request(buffer, (struct tui_request){.action = ACTION_CANCEL});
        buffer_skip_columns(buffer, GAP);
    }
    add_fitting_keys(buffer, navigation, paused);
    return 0;
}
