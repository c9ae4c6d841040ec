#include "tui/terminal.h"

#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#include "base/memory.h"
#include "tui/signals.h"

/* The timeout that distinguishes the Esc key from an escape sequence. */
enum { ESCAPE_DELAY_MS = 25 };

#define MOUSE_OFF "\033[?1006;1000l"

struct terminal {
    SCREEN *screen;
    FILE *keyboard;
};

static const char *get_capability(const char *name)
{
    const char *sequence = tigetstr(name);
    return sequence ? sequence : "";
}

/* Reads terminfo before newterm(), because the handlers must be installed before ncurses starts. */
static bool install_signal_handlers(struct error *error)
{
    const char *name = getenv("TERM");
    int status = 0;
    if (!name || setupterm(name, STDOUT_FILENO, &status) != OK)
        return error_set(error, "the terminal type \"%s\" is unknown; set TERM", name ? name : "");
    char reset_sequence[MAX_RESET_SEQUENCE_SIZE];
    snprintf(reset_sequence, sizeof reset_sequence, "%s%s%s%s%s",
             *get_capability("kmous") ? MOUSE_OFF : "", get_capability("sgr0"),
             get_capability("cnorm"), get_capability("rmkx"), get_capability("rmcup"));
    const bool ready = *get_capability("cup")
                           ? signals_install_handlers(STDOUT_FILENO, reset_sequence, error)
                           : error_set(error, "a \"%s\" terminal cannot show a full screen", name);
    del_curterm(cur_term);
    return ready;
}

/* Under tmux, screen or PuTTY, these keys often differ from the terminfo entry of TERM. */
static void define_fallback_keys(void)
{
    static const struct {
        const char *sequence;
        int key;
    } fallbacks[] = {{"\033[1~", KEY_HOME}, {"\033[H", KEY_HOME}, {"\033OH", KEY_HOME},
                     {"\033[4~", KEY_END},  {"\033[F", KEY_END},  {"\033OF", KEY_END},
                     {"\033[A", KEY_UP},    {"\033[B", KEY_DOWN}, {"\033[C", KEY_RIGHT},
                     {"\033[D", KEY_LEFT},  {"\033[Z", KEY_BTAB}};
    for (size_t i = 0; i < COUNT_OF(fallbacks); i++)
        if (key_defined(fallbacks[i].sequence) == 0)
            define_key(fallbacks[i].sequence, fallbacks[i].key);
}

static void set_modes(void)
{
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, TRUE);
    define_fallback_keys();
    nodelay(stdscr, TRUE);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    mouseinterval(0);
}

static bool start_curses(struct terminal *terminal, struct error *error)
{
    if (!install_signal_handlers(error))
        return false;
    setlocale(LC_CTYPE, "");
    terminal->screen = newterm(NULL, stdout, terminal->keyboard);
    if (!terminal->screen) {
        signals_restore_handlers();
        return error_set(error, "cannot set up the terminal");
    }
    set_modes();
    return true;
}

struct terminal *terminal_open(struct error *error)
{
    struct terminal *terminal = NEW(struct terminal);
    terminal->keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!terminal->keyboard)
        error_set(error, "cannot read keys from /dev/tty: %s", strerror(errno));
    else if (start_curses(terminal, error))
        return terminal;
    terminal_close(terminal);
    return NULL;
}

void terminal_close(struct terminal *terminal)
{
    if (terminal->screen) {
        endwin();
        signals_restore_handlers();
        delscreen(terminal->screen);
    }
    if (terminal->keyboard && terminal->keyboard != stdin)
        fclose(terminal->keyboard);
    free(terminal);
}

static struct terminal_event handle_resize(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, TRUE);
    return (struct terminal_event){.type = EVENT_RESIZE};
}

static void leave_screen(void)
{
    endwin();
}

static struct terminal_event handle_signal(int number)
{
    switch (number) {
    case SIGINT:
    case SIGTERM:
        return (struct terminal_event){.type = EVENT_INTERRUPT};
    case SIGHUP:
        return (struct terminal_event){.type = EVENT_HANGUP};
    case SIGTSTP:
        signals_suspend(leave_screen);
        refresh();
        return handle_resize();
    case SIGCONT: /* the shell restored its own modes after SIGSTOP */
        reset_prog_mode();
        return handle_resize();
    default:
        return handle_resize();
    }
}

static struct terminal_event read_mouse_event(void)
{
    MEVENT mouse;
    if (getmouse(&mouse) != OK || mouse.x < 0 || mouse.y < 0)
        return (struct terminal_event){.type = EVENT_NONE};
    struct terminal_event event = {.row = (size_t)mouse.y, .column = (size_t)mouse.x};
    if (mouse.bstate & BUTTON1_PRESSED)
        event.type = EVENT_CLICK;
    else if (mouse.bstate & BUTTON4_PRESSED)
        event.type = EVENT_WHEEL_UP;
    else if (mouse.bstate & BUTTON5_PRESSED)
        event.type = EVENT_WHEEL_DOWN;
    return event;
}

/* Terminals differ in what they send for Enter and Backspace. */
static keystroke normalize_key(keystroke key)
{
    if (key == '\n' || key == FUNCTION_KEY(KEY_ENTER))
        return '\r';
    return key == '\b' || key == FUNCTION_KEY(KEY_BACKSPACE) ? ASCII_DELETE : key;
}

static struct terminal_event read_pending_event(void)
{
    const int number = signals_read_next();
    if (number)
        return handle_signal(number);
    wint_t code = 0;
    for (int kind = get_wch(&code); kind != ERR; kind = get_wch(&code)) {
        const keystroke key = kind == KEY_CODE_YES ? FUNCTION_KEY(code) : (keystroke)code;
        if (key != FUNCTION_KEY(KEY_MOUSE))
            return (struct terminal_event){.type = EVENT_KEY, .key = normalize_key(key)};
        const struct terminal_event event = read_mouse_event();
        if (event.type != EVENT_NONE)
            return event;
    }
    return (struct terminal_event){.type = EVENT_NONE};
}

struct terminal_event terminal_wait_for_event(struct terminal *terminal, nanos timeout)
{
    const struct terminal_event event = read_pending_event();
    if (event.type != EVENT_NONE || timeout == 0)
        return event;
    struct pollfd sources[] = {{.fd = fileno(terminal->keyboard), .events = POLLIN},
                               {.fd = signals_get_fd(), .events = POLLIN}};
    poll(sources, COUNT_OF(sources), timeout < 0 ? -1 : (int)(timeout / MILLISECOND) + 1);
    if (sources[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        return (struct terminal_event){.type = EVENT_HANGUP};
    return read_pending_event();
}
