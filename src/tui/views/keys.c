/* The Keys tab, and the view of one key pattern. */

#include "tui/widgets/chart.h"
#include "tui/widgets/finding.h"
#include "tui/widgets/list.h"

enum { LINES_AROUND_LIST = 3, MIN_KEY_ROWS = 10 };

static bool is_key_of(const void *row, const char *pattern)
{
    const struct key_row *key = row;
    return key->pattern && strcmp(key->pattern, pattern) == 0;
}

/* Adds the hot and big keys of `pattern`. `query` is as in list_add_rows(). */
static void add_key_lists(struct text_buffer *buffer, const struct snapshot *snapshot,
                          const char *pattern, const struct view_query *query)
{
    static const struct {
        enum table_type type;
        const char *ordered_by;
    } lists[] = {{TABLE_HOT_KEYS, "calls"}, {TABLE_BIG_KEYS, "largest"}};
    /* Each list gets at most half of the height. */
    const size_t limit =
        MAX(subtract_saturated(buffer->height / COUNT_OF(lists), LINES_AROUND_LIST),
            query ? (size_t)MIN_KEY_ROWS : 1);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const struct table keys =
            list_filter_table(table_from_snapshot(snapshot, lists[i].type, SIZE_MAX), is_key_of,
                              pattern, &buffer->arena);
        if (keys.row_count == 0)
            continue;
        buffer_add_section(buffer, keys.title);
        list_add_rows(buffer,
                      &(struct list_widget){
                          .table = keys, .ordered_by = lists[i].ordered_by, .row_limit = limit},
                      query);
    }
}

static bool write_pattern(struct text_buffer *buffer, const struct view_query *query)
{
    struct table table = table_from_snapshot(query->snapshot, TABLE_PATTERNS, SIZE_MAX);
    const struct pattern_row *pattern = list_find_row(&table, query->subject);
    if (!pattern)
        return false;
    view_add_title(buffer, &keys_view, pattern->pattern);
    list_add_fields(buffer, &table);
    finding_add_related(buffer, query, finding_has_pattern);
    add_key_lists(buffer, query->snapshot, pattern->pattern, query);
    chart_add_histograms(buffer, &pattern->traffic, HISTOGRAM_FULL_HEIGHT);
    return true;
}

const struct view pattern_view = {.write = write_pattern};

static bool write_pattern_list(struct text_buffer *buffer, const struct view_query *query)
{
    list_add_rows(buffer,
                  &(struct list_widget){
                      .table = table_from_snapshot(query->snapshot, TABLE_PATTERNS, SIZE_MAX),
                      .ordered_by = "calls",
                      .target_view = &pattern_view},
                  query);
    view_add_limitation(buffer, query->snapshot);
    return true;
}

static void preview_pattern(struct text_buffer *buffer, const struct snapshot *snapshot,
                            const void *item)
{
    const struct pattern_row *pattern = item;
    add_key_lists(buffer, snapshot, pattern->pattern, NULL);
}

const struct view keys_view = {
    .name = "Keys", .write = write_pattern_list, .write_preview = preview_pattern};
