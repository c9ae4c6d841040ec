/* A view writes a snapshot to a text buffer. navigation.c handles selection, scrolling and keys. */
#pragma once

#include "model/snapshot.h"
#include "tui/text_buffer.h"

/* The parameters of one rendering of a view. */
struct view_query {
    const struct snapshot *snapshot;
    const char *subject; /* from the link that opened the view */
    const char *filter;  /* "" for none */
    struct sort_order sort;
    nanos cursor_time; /* on the timeline; 0 until the cursor is moved */
};

struct view {
    const char *name; /* the tab title, or NULL */
    /* Returns false if the snapshot does not contain `query->subject`. */
    bool (*write)(struct text_buffer *buffer, const struct view_query *query);
    /* Describes `item` of the selected link, below the rows. May be NULL. */
    void (*write_preview)(struct text_buffer *buffer, const struct snapshot *snapshot,
                          const void *item);
    size_t preview_height; /* reserved even if the rows must then scroll */
    bool renders_without_traffic;
    bool follows_tail;
};

/* Tabs. */
extern const struct view findings_view, commands_view, keys_view, clients_view, log_view,
    timeline_view, capture_view;
/* Opened from a row. */
extern const struct view finding_view, command_view, pattern_view, client_view, server_view,
    connection_view;
extern const struct view help_view, waiting_view;

/* Returns NULL if `index` is past the last tab. */
const struct view *view_get_tab(size_t index);

/* Adds the breadcrumb of a view that was opened from `parent`: "Commands ▸ GET". */
void view_add_title(struct text_buffer *buffer, const struct view *parent, const char *subject);

/* Adds the summary's limitation, if `snapshot` has one. */
void view_add_limitation(struct text_buffer *buffer, const struct snapshot *snapshot);
