/* The Capture tab, and the view that replaces the other tabs until Redis traffic is seen. */
#include "report/summary.h"
#include "tui/views/view.h"

enum { PROPERTY_NAME_WIDTH = 22 };

static void add_diagnostics(struct text_buffer *buffer, const struct capture_status *status)
{
    for (size_t i = 0; i < status->diagnostic_count; i++) {
        const bool is_warning = status->diagnostics[i].level == DIAGNOSTIC_WARNING;
        buffer_add_blank_line(buffer);
        buffer_add_label(buffer, is_warning ? ROLE_WARNING : ROLE_INFO,
                         is_warning ? "warning" : "note");
        buffer_add_wrapped(buffer, ROLE_PLAIN, status->diagnostics[i].text);
    }
}

static const char *format_packet_count(struct text_buffer *buffer,
                                       const struct capture_status *status)
{
    return arena_printf(&buffer->arena, "%s, %s", format_quantity(status->packets, "packet").text,
                        format_size(status->bytes).text);
}

static bool write_capture(struct text_buffer *buffer, const struct view_query *query)
{
    const struct snapshot *snapshot = query->snapshot;
    const struct capture_status *status = &snapshot->capture_status;
    const struct summary summary = summary_build(snapshot, &buffer->arena);
    buffer_add_section(buffer, "Input");
    buffer_add_field(buffer, "Traffic", ROLE_PLAIN, summary.traffic);
    buffer_add_field(buffer, "Summary", ROLE_PLAIN, summary.headline);
    buffer_add_field(buffer, "", ROLE_PLAIN, summary.round_trips);
    buffer_add_field(buffer, "Findings", ROLE_PLAIN, summary.severity_counts);
    if (!status->without_replies)
        buffer_add_field(buffer, "Read", ROLE_PLAIN, format_packet_count(buffer, status));
    if (status->dropped)
        buffer_add_field(buffer, "Dropped", ROLE_CRITICAL,
                         format_quantity(status->dropped, "packet").text);
    buffer_add_field(buffer, "Complete", status->incomplete ? ROLE_WARNING : ROLE_PLAIN,
                     status->incomplete ? "no: some Redis traffic could not be read" : "yes");
    buffer_add_field(buffer, "Limits", ROLE_PLAIN, summary.limitation);
    add_diagnostics(buffer, status);

    if (snapshot->server_property_count)
        buffer_add_section(buffer, "Server");
    for (size_t i = 0; i < snapshot->server_property_count; i++) {
        buffer_start_line(buffer);
        buffer_add_cell(buffer, ROLE_FAINT, snapshot->server_properties[i].name,
                        PROPERTY_NAME_WIDTH, ALIGN_LEFT);
        buffer_add_wrapped(buffer, ROLE_PLAIN, snapshot->server_properties[i].text);
    }
    return true;
}

static bool write_waiting(struct text_buffer *buffer, const struct view_query *query)
{
    const struct capture_status *status = &query->snapshot->capture_status;
    buffer_start_line(buffer);
    if (status->finished) {
        buffer_add_paragraph(buffer, ROLE_STRONG,
                             summary_build(query->snapshot, &buffer->arena).headline);
    } else {
        buffer_add_paragraph(buffer, ROLE_STRONG,
                             arena_printf(&buffer->arena, "Waiting for Redis traffic %s %s.",
                                          status->live ? "on" : "in", status->source));
        buffer_add_blank_line(buffer);
        buffer_add_paragraph(buffer, ROLE_PLAIN,
                             status->packets == 0
                                 ? "Nothing has arrived yet."
                                 : arena_printf(&buffer->arena, "So far: %s%s%s.",
                                                format_packet_count(buffer, status),
                                                status->other_traffic[0] ? "; " : "",
                                                status->other_traffic));
    }
    if (status->live && !status->without_replies) {
        buffer_add_blank_line(buffer);
        buffer_add_paragraph(
            buffer, ROLE_FAINT,
            "A client and a server on one machine talk over the loopback interface; "
            "-i any listens everywhere. A Unix socket shows on no interface: watch it "
            "with --pid or --monitor.");
    }
    add_diagnostics(buffer, status);
    return true;
}

const struct view capture_view = {
    .name = "Capture", .write = write_capture, .renders_without_traffic = true};
const struct view waiting_view = {.write = write_waiting, .renders_without_traffic = true};
