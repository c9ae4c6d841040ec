#include "platform/helper_process.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/privileges.h"
#include "platform/procfs.h"

/* An inherited pipe or socket would keep its other end from seeing the end of the stream. */
static void close_channels_except(int kept_socket)
{
    const struct id_list descriptors = procfs_list_ids("/proc/self/fd");
    for (size_t i = 0; i < descriptors.count; i++) {
        const int descriptor = (int)descriptors.ids[i];
        struct stat status;
        if (descriptor != kept_socket && fstat(descriptor, &status) == 0 &&
            (S_ISSOCK(status.st_mode) || S_ISFIFO(status.st_mode)))
            close(descriptor);
    }
    free(descriptors.ids);
}

bool helper_process_start(struct helper_process *helper, const char *name, uint64_t capabilities,
                          void (*run)(void *context, int socket), void *context,
                          struct error *error)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return error_set(error, "cannot start %s: %s", name, strerror(errno));
    const pid_t pid = fork();
    if (pid == 0) {
        sigset_t signals;
        sigfillset(&signals);
        sigprocmask(SIG_BLOCK, &signals, NULL);
        setsid(); /* to outlive a SIGKILL for the process group, and clean up */
        prctl(PR_SET_NAME, name);
        close_channels_except(sockets[1]);
        if (privileges_restrict(capabilities))
            run(context, sockets[1]);
        _exit(0);
    }
    if (pid < 0) {
        error_set(error, "cannot start %s: %s", name, strerror(errno));
        close(sockets[0]);
    } else {
        *helper = (struct helper_process){pid, sockets[0]};
    }
    close(sockets[1]);
    return pid > 0;
}

void helper_process_release_parent(int socket)
{
    send(socket, "", 1, MSG_NOSIGNAL);
}

void helper_process_stop(struct helper_process *helper)
{
    if (!helper->pid)
        return;
    shutdown(helper->socket, SHUT_WR);
    const bool is_released = TEMP_FAILURE_RETRY(recv(helper->socket, &(char){0}, 1, 0)) > 0;
    close(helper->socket);
    TEMP_FAILURE_RETRY(waitpid(helper->pid, NULL, is_released ? WNOHANG : 0));
    helper->pid = 0;
}
