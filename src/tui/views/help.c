/* The help view, generated from the key bindings. */
#include "tui/bindings.h"
#include "tui/views/view.h"

enum { KEYS_WIDTH = 11, HELP_WIDTH = 38, PAIR_GAP = 2 };

static void add_binding(struct text_buffer *buffer, const struct key_binding *binding)
{
    if (binding->group)
        buffer_add_section(buffer, binding->group);
    buffer_start_line(buffer);
    buffer_add_cell(buffer, ROLE_STRONG, binding_format_keys(binding).text, KEYS_WIDTH - 1,
                    ALIGN_LEFT);
    buffer_skip_columns(buffer, 1);
    buffer_add_wrapped(buffer, ROLE_PLAIN, binding->help);
}

/* Returns the index of the first binding in the right column: the first group past the middle. */
static size_t find_column_break(void)
{
    size_t count = 0;
    while (binding_get(count))
        count++;
    size_t index = count / 2;
    while (index < count && !binding_get(index)->group)
        index++;
    return index;
}

static bool write_help(struct text_buffer *buffer, const struct view_query *query)
{
    (void)query;
    struct text_buffer left = {.width = MIN(buffer->width, (size_t)HELP_WIDTH)};
    struct text_buffer right = {.width = left.width};
    const size_t split =
        buffer->width >= left.width + PAIR_GAP + right.width ? find_column_break() : SIZE_MAX;
    for (size_t i = 0; binding_get(i); i++)
        add_binding(i < split ? &left : &right, binding_get(i));
    buffer_add_side_by_side(buffer, &left, &right, left.width + PAIR_GAP);
    buffer_free(&left);
    buffer_free(&right);
    buffer_add_blank_line(buffer);
    buffer_add_field(buffer, "Mouse", ROLE_PLAIN,
                     "click to select, again to open; wheel; Shift-drag selects text");
    return true;
}

const struct view help_view = {.write = write_help, .renders_without_traffic = true};
