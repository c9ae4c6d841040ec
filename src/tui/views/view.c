#include "tui/views/view.h"

#include "report/summary.h"

const struct view *view_get_tab(size_t index)
{
    static const struct view *const tabs[] = {&findings_view, &commands_view, &keys_view,
                                              &clients_view,  &log_view,      &timeline_view,
                                              &capture_view};
    return index < COUNT_OF(tabs) ? tabs[index] : NULL;
}

void view_add_title(struct text_buffer *buffer, const struct view *parent, const char *subject)
{
    buffer_start_line(buffer);
    buffer_printf(buffer, ROLE_FAINT, "%s ▸ ", parent->name);
    buffer_set_click_request(buffer, (struct tui_request){.action = ACTION_BACK});
    buffer_add_wrapped(buffer, ROLE_STRONG, subject);
}

void view_add_limitation(struct text_buffer *buffer, const struct snapshot *snapshot)
{
    const char *limitation = summary_build(snapshot, &buffer->arena).limitation;
    if (limitation) {
        buffer_add_blank_line(buffer);
        buffer_add_paragraph(buffer, ROLE_FAINT, limitation);
    }
}
