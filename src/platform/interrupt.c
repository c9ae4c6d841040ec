#include "platform/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "base/clock.h"

/* Signals within this interval are one request: timeout(1) and sudo can deliver it twice. */
#define DUPLICATE_INTERVAL (300 * MILLISECOND)

static _Atomic nanos request_time;
static const char *_Atomic cleanup_path;

static void handle_interrupt(int signal_number)
{
    const nanos now = clock_read(CLOCK_MONOTONIC);
    if (!request_time) {
        request_time = now;
    } else if (now - request_time > DUPLICATE_INTERVAL) {
        const char *path = cleanup_path;
        if (path)
            unlink(path);
        signal(signal_number, SIG_DFL);
        raise(signal_number);
    }
}

void interrupt_install_handlers(void)
{
    const struct sigaction action = {.sa_handler = handle_interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    struct sigaction hangup_action;
    sigaction(SIGHUP, NULL, &hangup_action);
    if (hangup_action.sa_handler != SIG_IGN) /* nohup sets SIG_IGN */
        sigaction(SIGHUP, &action, NULL);
}

bool interrupt_is_requested(void)
{
    return request_time != 0;
}

void interrupt_reset(void)
{
    request_time = 0;
}

void interrupt_set_cleanup_path(const char *path)
{
    cleanup_path = path;
}

void interrupt_exit_with_parent(void)
{
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
}
