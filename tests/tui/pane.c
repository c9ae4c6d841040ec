#include "tui/pane.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

#define PROMPT "shell>"
#define SELECTION_MARK "\n▸"
#define TMUX(pane, ...) run_tmux(pane, ARGV(__VA_ARGS__), NULL)

enum { MAX_ARGUMENTS = 64 };

const char *require_tmux(void)
{
    return require_program("tmux");
}

const char *require_tmux_and_live_redis(void)
{
    return require_tmux() ? require_tmux() : require_live_redis();
}

static const char *run_tmux(const struct pane *pane, const char *const *arguments,
                            const char *const *extra_arguments)
{
    const char *argv[MAX_ARGUMENTS] = {"tmux", "-u", "-S", pane->socket};
    size_t count = 4;
    while (*arguments)
        argv[count++] = *arguments++;
    while (extra_arguments && *extra_arguments && count + 1 < MAX_ARGUMENTS)
        argv[count++] = *extra_arguments++;
    const struct process_result result = process_run(argv);
    assert_status(result, 0);
    return result.out;
}

struct pane pane_open(int columns, int rows)
{
    const struct pane pane = {temp_get_path("tmux")};
    const char *directory = temp_get_path("");
    assert_status(shell_run("cd '%s' && mkdir bin && ln -s \"$RESPSCOPE\" bin/respscope && "
                            "ln -s '%s'/*.pcap.gz .",
                            directory, get_source_path("samples")),
                  0);
    const char *settings = temp_write_file("tmux.conf", "set -g status off\n"
                                                        "set -g default-terminal tmux-256color\n");
    /* -D keeps tmux in the foreground, so that it ends with the test. */
    START("env", "LC_ALL=C.UTF-8", "tmux", "-D", "-S", pane.socket, "-f", settings);
    WAIT_UNTIL(RUN("tmux", "-N", "-S", pane.socket, "show", "-g", "status").status == 0);
    /* The leak check at exit can hang after a terminal hangup, which ends every test. */
    TMUX(&pane, "new-session", "-d", "-x", test_printf("%d", columns), "-y",
         test_printf("%d", rows), "-c", directory, "env", "-i", "TERM=tmux-256color",
         "LANG=C.UTF-8", "TZ=UTC", "ASAN_OPTIONS=detect_leaks=0", test_printf("PS1=%s ", PROMPT),
         test_printf("HOME=%s", directory),
         test_printf("PATH=%s/bin:%s", directory, getenv("PATH")), "sh", "-i");
    pane_wait_for_text(&pane, PROMPT);
    pane_run_command(&pane, "ulimit -c 0; stty -g >modes; echo rea''dy");
    pane_wait_for_text(&pane, "ready\n" PROMPT);
    return pane;
}

void pane_run_command(const struct pane *pane, const char *command)
{
    pane_type_text(pane, test_printf("%s\r", command));
}

static bool has_loaded(const char *screen)
{
    return strstr(screen, "Help") && !strstr(screen, " loading ") && !strstr(screen, " reading ");
}

struct pane pane_start_tui(int columns, int rows, const char *command)
{
    const struct pane pane = pane_open(columns, rows);
    pane_run_command(&pane, command);
    pane_wait_for_text(&pane, "Help");
    WAIT_UNTIL(has_loaded(pane_get_screen(&pane)));
    return pane;
}

void pane_press_keys(const struct pane *pane, const char *const *keys)
{
    run_tmux(pane, ARGV("send-keys"), keys);
}

void pane_type_text(const struct pane *pane, const char *text)
{
    TMUX(pane, "send-keys", "-l", "--", text);
}

/* Uses the mouse encoding that the program enabled. */
static void send_mouse(const struct pane *pane, int button, int column, int row, bool down)
{
    enum { X10_RELEASE = 3 };
    if (strcmp(pane_get_variable(pane, "#{mouse_sgr_flag}"), "1") == 0)
        pane_type_text(pane,
                       test_printf("\033[<%d;%d;%d%c", button, column, row, down ? 'M' : 'm'));
    else
        pane_type_text(pane, test_printf("\033[M%c%c%c", ' ' + (down ? button : X10_RELEASE),
                                         ' ' + column, ' ' + row));
}

void pane_send_mouse(const struct pane *pane, enum mouse_button button, const char *text)
{
    pane_wait_until_idle(pane);
    const char *screen = pane_wait_for_text(pane, text);
    const char *match = strstr(screen, text);
    const char *line = screen;
    int row = 1;
    for (const char *at = screen; at < match; at++)
        if (*at == '\n') {
            line = at + 1;
            row++;
        }
    const size_t column = text_get_width(test_printf("%.*s", (int)(match - line), line)) + 1;
    send_mouse(pane, button, (int)column, row, true);
    if (button == MOUSE_LEFT)
        send_mouse(pane, button, (int)column, row, false);
}

static const char *run_stty(const struct pane *pane, const char *argument)
{
    return RUN("stty", "-F", pane_get_variable(pane, "#{pane_tty}"), argument).out;
}

void pane_resize(const struct pane *pane, int columns, int rows)
{
    TMUX(pane, "resize-window", "-x", test_printf("%d", columns), "-y", test_printf("%d", rows));
    WAIT_UNTIL(strcmp(run_stty(pane, "size"), test_printf("%d %d\n", rows, columns)) == 0);
}

const char *pane_get_screen(const struct pane *pane)
{
    return TMUX(pane, "capture-pane", "-p");
}

const char *pane_get_styled_screen(const struct pane *pane)
{
    return TMUX(pane, "capture-pane", "-p", "-e");
}

const char *pane_get_variable(const struct pane *pane, const char *format)
{
    const char *line = TMUX(pane, "display-message", "-p", format);
    return test_printf("%.*s", (int)strcspn(line, "\n"), line);
}

const char *pane_wait_for_text(const struct pane *pane, const char *text)
{
    const nanos started = clock_read(CLOCK_MONOTONIC);
    const char *screen = pane_get_screen(pane);
    while (!strstr(screen, text) && sleep_before_retry(started))
        screen = pane_get_screen(pane);
    assert_contains(screen, text);
    return screen;
}

/* Opens and cancels the save prompt: keys are handled in order, and the prompt changes only the
 * footer. */
const char *pane_wait_until_idle(const struct pane *pane)
{
    PRESS(pane, "s");
    pane_wait_for_text(pane, " as: ");
    PRESS(pane, "Escape");
    WAIT_UNTIL(!strstr(pane_get_screen(pane), " as: "));
    return pane_wait_for_text(pane, "Help");
}

const char *pane_get_selection(const struct pane *pane)
{
    const char *mark = strstr(pane_wait_until_idle(pane), SELECTION_MARK);
    const char *row = mark ? mark + strlen(SELECTION_MARK) : "";
    char *selection = test_printf("%.*s", (int)strcspn(row, "\n"), row);
    char *scrollbar = strstr(selection, "┃") ? strstr(selection, "┃") : strstr(selection, "│");
    if (scrollbar)
        *scrollbar = '\0';
    return selection;
}

void assert_screen(const struct pane *pane, const char *name)
{
    const char *actual = temp_write_file("screen", pane_wait_until_idle(pane));
    const char *expected = get_source_path(test_printf("tests/tui/screens/%s.txt", name));
    if (getenv("UPDATE_SCREENS"))
        assert_status(RUN("cp", actual, expected), 0);
    const struct process_result difference = RUN("diff", "-U0", expected, actual);
    ck_assert_msg(difference.status == 0,
                  "if this change is intended, run `make screens`:\n%.3000s%s", difference.out,
                  difference.err);
}

static bool is_shell_in_foreground(const struct pane *pane)
{
    const char *groups =
        shell_run("cut -d' ' -f5,8 /proc/%s/stat", pane_get_variable(pane, "#{pane_pid}")).out;
    char *rest = NULL;
    const long own = strtol(groups, &rest, 10);
    return own == strtol(rest, NULL, 10);
}

void assert_restored(const struct pane *pane, int status)
{
    WAIT_UNTIL(is_shell_in_foreground(pane));
    pane_run_command(pane, "echo \"status=$?.\"");
    pane_wait_for_text(pane, test_printf("status=%d.\n", status));
    ck_assert_str_eq(pane_get_variable(pane, "#{alternate_on} #{mouse_any_flag} #{keypad_flag} "
                                             "#{cursor_flag}"),
                     "0 0 0 1");
    ck_assert_str_eq(run_stty(pane, "-g"), file_read(temp_get_path("modes"), NULL));
}
