/* The Commands tab, and the view of one command. */

#include "tui/widgets/chart.h"
#include "tui/widgets/finding.h"
#include "tui/widgets/list.h"

static bool write_command_list(struct text_buffer *buffer, const struct view_query *query)
{
    list_add_rows(buffer,
                  &(struct list_widget){
                      .table = table_from_snapshot(query->snapshot, TABLE_COMMANDS, SIZE_MAX),
                      .ordered_by = "calls",
                      .target_view = &command_view},
                  query);
    view_add_limitation(buffer, query->snapshot);
    return true;
}

static void preview_command(struct text_buffer *buffer, const struct snapshot *snapshot,
                            const void *item)
{
    (void)snapshot;
    const struct command_row *command = item;
    chart_add_histograms(buffer, &command->traffic,
                         MIN(buffer->height, (size_t)HISTOGRAM_FULL_HEIGHT));
}

const struct view commands_view = {
    .name = "Commands", .write = write_command_list, .write_preview = preview_command};

static bool uses_command(const struct finding *finding, const char *command)
{
    for (size_t i = 0; i < finding->step_count; i++)
        if (strcmp(finding->steps[i].command, command) == 0)
            return true;
    return false;
}

static bool is_call_of(const void *row, const char *command)
{
    const struct trace_entry *entry = row;
    const size_t length = strlen(command);
    return strncmp(entry->request, command, length) == 0 &&
           (entry->request[length] == ' ' || entry->request[length] == '\0');
}

static bool write_command(struct text_buffer *buffer, const struct view_query *query)
{
    struct table table = table_from_snapshot(query->snapshot, TABLE_COMMANDS, SIZE_MAX);
    const struct command_row *command = list_find_row(&table, query->subject);
    if (!command)
        return false;
    view_add_title(buffer, &commands_view, command->name);
    list_add_fields(buffer, &table);
    chart_add_histograms(buffer, &command->traffic, HISTOGRAM_FULL_HEIGHT);
    finding_add_related(buffer, query, uses_command);

    const struct table slowest =
        list_filter_table(table_from_snapshot(query->snapshot, TABLE_SLOWEST, SIZE_MAX), is_call_of,
                          command->name, &buffer->arena);
    if (slowest.row_count) {
        buffer_add_section(buffer, "Slowest calls");
        list_add_rows(buffer, &(struct list_widget){.table = slowest}, NULL);
    }
    return true;
}

const struct view command_view = {.write = write_command};
