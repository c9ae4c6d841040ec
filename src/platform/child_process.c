#include "platform/child_process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/privileges.h"

static sigset_t get_handled_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&signals, numbers[i]);
    return signals;
}

/* Waits for one byte on `control_socket`, which then closes on exec or carries errno back. */
static _Noreturn void exec_on_request(int control_socket, const char *const *argv,
                                      const sigset_t *mask)
{
    char request = 0;
    if (read(control_socket, &request, 1) == 1) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        if (privileges_switch_to_invoker())
            execvp(argv[0], (char *const *)argv);
        const int error_number = errno;
        send(control_socket, &error_number, sizeof error_number, 0);
    }
    _exit(STATUS_ERROR);
}

bool child_process_fork(struct child_process *child, const char *const *argv, struct error *error)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return error_set(error, "cannot run %s: %s", argv[0], strerror(errno));
    *child = (struct child_process){.control_socket = sockets[0], .program = argv[0]};
    const sigset_t signals = get_handled_signals();
    sigprocmask(SIG_BLOCK, &signals, &child->previous_mask);
    signal(SIGCHLD, SIG_DFL); /* with SIG_IGN the exit status would be lost */
    child->pid = fork();
    if (child->pid == 0) {
        close(sockets[0]);
        exec_on_request(sockets[1], argv, &child->previous_mask);
    }
    if (child->pid < 0) {
        error_set(error, "cannot run %s: %s", argv[0], strerror(errno));
        close(sockets[0]);
    }
    close(sockets[1]);
    return child->pid > 0;
}

int child_process_exec(struct child_process *child, struct error *error)
{
    int error_number = 0;
    if (send(child->control_socket, "", 1, 0) != 1 ||
        recv(child->control_socket, &error_number, sizeof error_number, 0) <= 0)
        return 0;
    const bool sudo_reset_path =
        error_number == ENOENT && getenv("SUDO_UID") && !strchr(child->program, '/');
    error_set(error, "cannot run %s: %s%s", child->program, strerror(error_number),
              sudo_reset_path ? " (sudo resets PATH: try sudo env \"PATH=$PATH\" respscope ...)"
                              : "");
    return error_number == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
}

int child_process_wait(struct child_process *child)
{
    close(child->control_socket);
    const sigset_t signals = get_handled_signals();
    int status = 0;
    while (waitpid(child->pid, &status, WNOHANG) == 0) {
        siginfo_t info;
        const int number = sigwaitinfo(&signals, &info);
        /* The terminal already sends these to the child, which must not receive them twice. */
        const bool from_terminal =
            (number == SIGINT || number == SIGQUIT) && info.si_code == SI_KERNEL;
        if (number > 0 && number != SIGCHLD && !from_terminal && info.si_pid != child->pid)
            kill(child->pid, number);
    }
    /* The signal that terminated the child may be pending here too; it must not abort the report.
     */
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &child->previous_mask, NULL);
    return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status);
}
