#include "tui/navigation.h"

/* A preview is omitted if the view has no more than MIN_ROWS_ABOVE_PREVIEW rows. */
enum { MIN_ROWS_ABOVE_PREVIEW = 9, PREVIEW_MIN_ROWS = 4 };

void navigation_init(struct navigation *navigation)
{
    *navigation = (struct navigation){.is_dirty = true};
    for (size_t i = 0; i < TAB_COUNT; i++)
        navigation->tabs[i].view = view_get_tab(i);
}

struct view_state *navigation_get_state(struct navigation *navigation)
{
    return navigation->stack_depth ? &navigation->stack[navigation->stack_depth - 1]
                                   : &navigation->tabs[navigation->tab];
}

static void free_state(struct view_state *state)
{
    text_free(&state->subject);
    text_free(&state->filter);
}

static void pop_view(struct navigation *navigation)
{
    free_state(&navigation->stack[--navigation->stack_depth]);
    navigation->is_dirty = true;
}

static void show_tab(struct navigation *navigation, size_t tab)
{
    while (navigation->stack_depth)
        pop_view(navigation);
    navigation->tab = tab % TAB_COUNT;
    navigation->is_dirty = true;
}

void navigation_free(struct navigation *navigation)
{
    show_tab(navigation, 0);
    for (size_t i = 0; i < TAB_COUNT; i++)
        free_state(&navigation->tabs[i]);
    buffer_free(&navigation->buffer);
}

void navigation_set_snapshot(struct navigation *navigation, const struct snapshot *snapshot)
{
    navigation->snapshot = snapshot;
    navigation->is_dirty = true;
}

void navigation_resize(struct navigation *navigation, size_t width, size_t height)
{
    navigation->is_dirty |= width != navigation->width || height != navigation->height;
    navigation->width = width;
    navigation->height = height;
}

/* Returns the rows that remain for `view` above its preview. */
static size_t compute_viewport_height(const struct navigation *navigation, const struct view *view)
{
    if (!view->write_preview || !navigation->buffer.controls.matches ||
        navigation->height <= MIN_ROWS_ABOVE_PREVIEW)
        return navigation->height;
    const size_t preferred = navigation->height - MIN(view->preview_height, navigation->height / 3);
    const size_t needed = navigation->buffer.line_count + 1;
    return needed + PREVIEW_MIN_ROWS <= navigation->height ? MIN(needed, preferred) : preferred;
}

/* A view follows its tail only while it is sorted by its first column, ascending. */
static bool follows_tail(const struct view_state *state, const struct text_buffer *buffer)
{
    return state->view->follows_tail && buffer->controls.sorted_by == 0 &&
           buffer->controls.sort_column_count && !state->sort.reversed;
}

const struct text_buffer *navigation_get_buffer(struct navigation *navigation)
{
    struct text_buffer *buffer = &navigation->buffer;
    if (!navigation->is_dirty)
        return buffer;
    struct view_state *state = navigation_get_state(navigation);
    const struct view *view =
        navigation->snapshot->saw_redis || state->view->renders_without_traffic ? state->view
                                                                                : &waiting_view;
    const struct view_query query = {navigation->snapshot, text_get_string(&state->subject),
                                     text_get_string(&state->filter), state->sort,
                                     state->cursor_time};
    buffer_free(buffer);
    *buffer = (struct text_buffer){.width = navigation->width, .height = navigation->height};
    if (!view->write(buffer, &query))
        buffer_add_paragraph(buffer, ROLE_FAINT,
                             arena_printf(&buffer->arena, "%s is %s.", query.subject,
                                          navigation->snapshot->scope == SCOPE_RECENT
                                              ? "not in the recent traffic"
                                              : "no longer listed"));
    viewport_attach(&state->viewport, buffer, compute_viewport_height(navigation, view),
                    follows_tail(state, buffer));
    navigation->is_dirty = false;
    return buffer;
}

const struct row_link *navigation_get_selection(struct navigation *navigation)
{
    return viewport_get_selection(&navigation_get_state(navigation)->viewport,
                                  navigation_get_buffer(navigation));
}

void navigation_set_filter(struct navigation *navigation, const char *filter)
{
    struct view_state *state = navigation_get_state(navigation);
    state->filter.size = 0;
    text_add_string(&state->filter, filter);
    navigation->is_dirty = true;
}

static void push_view(struct navigation *navigation, const struct view *view, const char *subject)
{
    if (navigation->stack_depth == MAX_STACK_DEPTH)
        return;
    navigation_get_state(navigation)->viewport.tracks_selection |= view != &help_view;
    struct view_state *state = &navigation->stack[navigation->stack_depth++];
    *state = (struct view_state){.view = view};
    text_add_string(&state->subject, subject);
    navigation->is_dirty = true;
}

static void open_selection(struct navigation *navigation)
{
    const struct row_link *link = navigation_get_selection(navigation);
    if (link && link->view)
        push_view(navigation, link->view, link->subject);
}

/* Replaces the top view with that of the parent's next selectable row in `direction`. */
static void open_adjacent_row(struct navigation *navigation, ptrdiff_t direction)
{
    const struct view *view = navigation_get_state(navigation)->view;
    navigation->stack_depth--;
    navigation->is_dirty = true;
    if (viewport_select_adjacent(&navigation_get_state(navigation)->viewport,
                                 navigation_get_buffer(navigation), view, direction)) {
        free_state(&navigation->stack[navigation->stack_depth]);
        open_selection(navigation);
    } else {
        navigation->stack_depth++;
        navigation->is_dirty = true;
    }
}

static void step_horizontally(struct navigation *navigation, struct tui_request view_request,
                              ptrdiff_t direction)
{
    if (view_request.action)
        navigation_handle_request(navigation, view_request);
    else
        open_adjacent_row(navigation, direction);
}

static void set_sort(struct navigation *navigation, size_t index, bool reversed)
{
    const struct view_controls *controls = &navigation->buffer.controls;
    struct view_state *state = navigation_get_state(navigation);
    state->sort =
        (struct sort_order){controls->sort_columns[index % controls->sort_column_count], reversed};
    state->viewport.tracks_selection = true;
    navigation->is_dirty = true;
}

bool navigation_is_action_enabled(struct navigation *navigation, enum tui_action action)
{
    const struct view_controls *controls = &navigation_get_buffer(navigation)->controls;
    switch (action) {
    case ACTION_LEFT:
    case ACTION_RIGHT:
        return controls->left.action ||
               (navigation->stack_depth && navigation_get_state(navigation)->view != &help_view);
    case ACTION_OPEN:
        return navigation_get_selection(navigation) && navigation_get_selection(navigation)->view;
    case ACTION_FILTER:
        return controls->can_filter;
    case ACTION_SORT_LEFT:
    case ACTION_SORT_RIGHT:
    case ACTION_SORT_BY:
    case ACTION_REVERSE:
        return controls->sort_column_count > 0;
    default:
        return true;
    }
}

/* Returns the number of lines that `action` moves by, or 0 if it is not a movement. */
static ptrdiff_t get_move_distance(enum tui_action action, const struct viewport *viewport,
                                   const struct text_buffer *buffer)
{
    const ptrdiff_t page_height = (ptrdiff_t)viewport_get_page_height(viewport, buffer);
    const ptrdiff_t total = (ptrdiff_t)buffer->line_count + 2;
    const ptrdiff_t distances[ACTION_QUIT + 1] = {
        [ACTION_UP] = -1,
        [ACTION_DOWN] = 1,
        [ACTION_PAGE_UP] = -page_height,
        [ACTION_PAGE_DOWN] = page_height,
        [ACTION_HALF_PAGE_UP] = -(page_height + 1) / 2,
        [ACTION_HALF_PAGE_DOWN] = (page_height + 1) / 2,
        [ACTION_FIRST] = -total,
        [ACTION_LAST] = total,
    };
    return distances[action];
}

/* Selecting the last row of a log resumes following new rows. */
static void resume_following_tail(struct navigation *navigation)
{
    struct view_state *state = navigation_get_state(navigation);
    if (follows_tail(state, &navigation->buffer) &&
        state->viewport.selected + 1 == navigation->buffer.line_count)
        state->viewport.tracks_selection = false;
}

static void move_selection(struct navigation *navigation, ptrdiff_t lines)
{
    if (lines == 0)
        return;
    viewport_move_selection(&navigation_get_state(navigation)->viewport, &navigation->buffer,
                            lines);
    resume_following_tail(navigation);
}

static void go_back(struct navigation *navigation, bool clears_filter_first)
{
    if (clears_filter_first && navigation_get_state(navigation)->filter.size)
        navigation_set_filter(navigation, "");
    else if (navigation->stack_depth)
        pop_view(navigation);
}

void navigation_handle_request(struct navigation *navigation, struct tui_request request)
{
    if (!navigation_is_action_enabled(navigation, request.action))
        return;
    const struct view_controls *controls = &navigation->buffer.controls;
    struct view_state *state = navigation_get_state(navigation);
    const size_t argument = (size_t)request.argument;
    switch (request.action) {
    case ACTION_LEFT:
        step_horizontally(navigation, controls->left, -1);
        break;
    case ACTION_RIGHT:
        step_horizontally(navigation, controls->right, 1);
        break;
    case ACTION_OPEN:
        open_selection(navigation);
        break;
    case ACTION_BACK:
    case ACTION_CANCEL:
        go_back(navigation, request.action == ACTION_CANCEL);
        break;
    case ACTION_NEXT_TAB:
        show_tab(navigation, navigation->tab + 1);
        break;
    case ACTION_PREVIOUS_TAB:
        show_tab(navigation, navigation->tab + TAB_COUNT - 1);
        break;
    case ACTION_SHOW_TAB:
        show_tab(navigation, argument);
        break;
    case ACTION_SORT_LEFT:
        set_sort(navigation, controls->sorted_by + controls->sort_column_count - 1, false);
        break;
    case ACTION_SORT_RIGHT:
        set_sort(navigation, controls->sorted_by + 1, false);
        break;
    case ACTION_SORT_BY:
        set_sort(navigation, argument, argument == controls->sorted_by && !state->sort.reversed);
        break;
    case ACTION_REVERSE:
        set_sort(navigation, controls->sorted_by, !state->sort.reversed);
        break;
    case ACTION_SET_CURSOR:
        state->cursor_time = request.argument;
        navigation->is_dirty = true;
        break;
    case ACTION_HELP:
        if (state->view == &help_view)
            pop_view(navigation);
        else
            push_view(navigation, &help_view, "");
        break;
    default:
        move_selection(navigation,
                       get_move_distance(request.action, &state->viewport, &navigation->buffer));
    }
}

void navigation_handle_click(struct navigation *navigation, size_t row, size_t column)
{
    const struct text_buffer *buffer = navigation_get_buffer(navigation);
    struct viewport *viewport = &navigation_get_state(navigation)->viewport;
    const size_t line = viewport_get_line(viewport, buffer, row);
    if (row >= viewport->height || line >= buffer->line_count)
        return;
    const struct tui_request request = buffer_get_click_request(buffer, line, column);
    const bool was_selected = viewport->row_id && viewport->selected == line;
    if (buffer->lines[line].link.row_id)
        viewport_select_line(viewport, buffer, line);
    if (request.action)
        navigation_handle_request(navigation, request);
    else if (was_selected)
        open_selection(navigation);
}

void navigation_scroll(struct navigation *navigation, ptrdiff_t lines)
{
    const struct text_buffer *buffer = navigation_get_buffer(navigation);
    struct viewport *viewport = &navigation_get_state(navigation)->viewport;
    const size_t top = viewport->top;
    viewport_scroll(viewport, buffer, lines);
    if (viewport->top == top)
        move_selection(navigation, lines < 0 ? -1 : 1);
}
