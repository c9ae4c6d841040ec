#include "tui/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

static const int forwarded_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGCONT, SIGWINCH};
static const int fatal_signals[] = {SIGQUIT, SIGABRT, SIGSEGV, SIGBUS,
                                    SIGFPE,  SIGILL,  SIGXFSZ, SIGXCPU};

static struct {
    volatile sig_atomic_t is_installed;
    int pipe_fds[2];
    int terminal_fd;
    struct termios modes;
    char reset_sequence[MAX_RESET_SEQUENCE_SIZE];
    struct sigaction previous[NSIG];
} state;

static void restore_terminal(void)
{
    if (!state.is_installed)
        return;
    tcsetattr(state.terminal_fd, TCSANOW, &state.modes);
    (void)!write(state.terminal_fd, state.reset_sequence, strlen(state.reset_sequence));
}

static void forward_signal(int number)
{
    const int saved_errno = errno;
    const unsigned char byte = (unsigned char)number;
    (void)!write(state.pipe_fds[1], &byte, 1);
    /* Chain to the previous handler: a second SIGTERM must work while terminal output is blocked.
     */
    void (*previous)(int) = state.previous[number].sa_handler;
    if (previous != SIG_DFL)
        previous(number);
    errno = saved_errno;
}

static void handle_fatal_signal(int number)
{
    restore_terminal();
    sigaction(number, &state.previous[number], NULL);
    raise(number);
}

static void install_handlers(const int *numbers, size_t count, void (*handler)(int))
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < count; i++) {
        sigaction(numbers[i], NULL, &state.previous[numbers[i]]);
        if (state.previous[numbers[i]].sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

static void restore_handlers(const int *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sigaction(numbers[i], &state.previous[numbers[i]], NULL);
}

bool signals_install_handlers(int terminal_fd, const char *reset_sequence, struct error *error)
{
    if (tcgetattr(terminal_fd, &state.modes) != 0 ||
        pipe2(state.pipe_fds, O_NONBLOCK | O_CLOEXEC) != 0)
        return error_set(error, "cannot set up the terminal: %s", strerror(errno));
    state.terminal_fd = terminal_fd;
    snprintf(state.reset_sequence, sizeof state.reset_sequence, "%s", reset_sequence);
    state.is_installed = true;
    atexit(restore_terminal);
    install_handlers(forwarded_signals, COUNT_OF(forwarded_signals), forward_signal);
    install_handlers(fatal_signals, COUNT_OF(fatal_signals), handle_fatal_signal);
    return true;
}

void signals_restore_handlers(void)
{
    state.is_installed = false;
    restore_handlers(forwarded_signals, COUNT_OF(forwarded_signals));
    restore_handlers(fatal_signals, COUNT_OF(fatal_signals));
    close(state.pipe_fds[0]);
    close(state.pipe_fds[1]);
}

int signals_get_fd(void)
{
    return state.pipe_fds[0];
}

int signals_read_next(void)
{
    unsigned char number = 0;
    return read(state.pipe_fds[0], &number, 1) == 1 ? number : 0;
}

void signals_suspend(void (*before_stop)(void))
{
    /* If a wrapper script stopped first, the shell owns the terminal, and setting its modes would
     * raise SIGTTOU in `before_stop`. */
    struct sigaction saved;
    sigaction(SIGTTOU, &(struct sigaction){.sa_handler = SIG_IGN}, &saved);
    before_stop();
    sigaction(SIGTTOU, &saved, NULL);

    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &saved);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &saved, NULL);
}
