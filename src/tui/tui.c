/* The event loop: draw, wait for input or the next snapshot, dispatch. */
#include "tui/tui.h"

#include "tui/screen.h"
#include "tui/snapshot_poller.h"
#include "tui/terminal.h"

enum { WHEEL_LINES = 3 };

struct tui {
    const struct tui_options *options;
    struct snapshot_poller poller;
    struct navigation navigation;
    struct prompt prompt;
    struct screen screen;
    bool should_exit, interrupted;
};

static void handle_request(struct tui *tui, struct tui_request request)
{
    struct navigation *navigation = &tui->navigation;
    switch (request.action) {
    case ACTION_FILTER:
        if (navigation_is_action_enabled(navigation, ACTION_FILTER))
            prompt_open(&tui->prompt, PROMPT_FILTER,
                        text_get_string(&navigation_get_state(navigation)->filter));
        break;
    case ACTION_SAVE:
        prompt_open(&tui->prompt, PROMPT_PATH, "");
        break;
    case ACTION_PAUSE:
        poller_toggle_pause(&tui->poller);
        navigation_set_snapshot(navigation, poller_get_snapshot(&tui->poller));
        break;
    case ACTION_SCOPE:
        poller_toggle_scope(&tui->poller);
        navigation_set_snapshot(navigation, poller_get_snapshot(&tui->poller));
        break;
    case ACTION_REDRAW:
        renderer_invalidate_screen();
        break;
    case ACTION_BACK:
        tui->should_exit = navigation->stack_depth == 0;
        navigation_handle_request(navigation, request);
        break;
    case ACTION_QUIT:
        tui->should_exit = true;
        break;
    default:
        navigation_handle_request(navigation, request);
    }
}

static void handle_event(struct tui *tui, struct terminal_event event)
{
    switch (event.type) {
    case EVENT_KEY:
        tui->prompt.status_message.size = 0;
        if (prompt_handle_key(&tui->prompt, event.key, &tui->navigation, tui->options))
            break;
        handle_request(tui, binding_find_request(event.key));
        break;
    case EVENT_CLICK:
        tui->prompt.status_message.size = 0;
        tui->prompt.type = PROMPT_NONE;
        handle_request(
            tui, screen_handle_click(&tui->screen, &tui->navigation, event.row, event.column));
        break;
    case EVENT_WHEEL_UP:
    case EVENT_WHEEL_DOWN:
        navigation_scroll(&tui->navigation,
                          event.type == EVENT_WHEEL_UP ? -WHEEL_LINES : WHEEL_LINES);
        break;
    case EVENT_INTERRUPT:
    case EVENT_HANGUP:
        tui->should_exit = true;
        tui->interrupted = event.type == EVENT_INTERRUPT;
        break;
    case EVENT_NONE:
    case EVENT_RESIZE:
        break;
    }
}

static void draw_screen(struct tui *tui)
{
    screen_draw(&tui->screen, &tui->navigation, &tui->prompt, tui->poller.paused);
}

static void poll_snapshot(struct tui *tui)
{
    const nanos before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (!poller_update(&tui->poller))
        return;
    navigation_set_snapshot(&tui->navigation, poller_get_snapshot(&tui->poller));
    draw_screen(tui);
    tui->poller.refresh_cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
}

/* Handles all queued events before drawing, so that key repeat builds no backlog. */
static void process_input(struct tui *tui, struct terminal *terminal)
{
    struct terminal_event event =
        terminal_wait_for_event(terminal, poller_get_timeout(&tui->poller));
    if (event.type == EVENT_NONE)
        return;
    do {
        handle_event(tui, event);
        if (tui->should_exit)
            return;
        event = terminal_wait_for_event(terminal, 0);
    } while (event.type != EVENT_NONE);
    draw_screen(tui);
}

enum tui_exit_reason tui_run(const struct tui_options *options, struct error *error)
{
    struct terminal *terminal = terminal_open(error);
    if (!terminal)
        return TUI_UNAVAILABLE;
    struct tui tui = {.options = options, .screen.renderer = renderer_create(options->use_color)};
    poller_start(&tui.poller, options->feed);
    navigation_init(&tui.navigation);
    navigation_set_snapshot(&tui.navigation, poller_get_snapshot(&tui.poller));
    draw_screen(&tui);
    while (!tui.should_exit) {
        poll_snapshot(&tui);
        process_input(&tui, terminal);
    }
    terminal_close(terminal);
    screen_free(&tui.screen);
    prompt_free(&tui.prompt);
    navigation_free(&tui.navigation);
    poller_free(&tui.poller);
    return tui.interrupted ? TUI_INTERRUPTED : TUI_QUIT;
}
