#include "server/temporary_server.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/interrupt.h"
#include "server/connection.h"

enum { STATUS_NOT_FOUND = 127 };

#define SERVER_TIMEOUT (30 * SECOND)

__attribute__((noreturn)) static void exec_server(const struct temporary_server *server)
{
    interrupt_exit_with_parent();
    setpgid(0, 0); /* so that Ctrl-C reaches only the parent */
    const int null_fd = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null_fd, fd);
    static const char *const programs[] = {"redis-server", "valkey-server"};
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        execlp(programs[i], programs[i], "--port", "0", "--unixsocket", server->url.socket_path,
               "--dir", server->directory, "--save", "", "--maxmemory", "1gb", (char *)NULL);
    _exit(STATUS_NOT_FOUND);
}

static bool create_directory(struct temporary_server *server, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || parent[0] != '/' || strlen(parent) > sizeof(struct sockaddr_un) / 2)
        parent = "/tmp"; /* the socket path must fit in sockaddr_un */
    server->directory = mkdtemp(arena_printf(&server->arena, "%s/respscope-XXXXXX", parent));
    if (!server->directory)
        return error_set(error, "cannot create a directory in %s: %s", parent, strerror(errno));
    server->url.socket_path = arena_printf(&server->arena, "%s/socket", server->directory);
    server->url.timeout = SERVER_TIMEOUT;
    return true;
}

static bool wait_for_socket(struct temporary_server *server, struct error *error)
{
    const nanos deadline = clock_read(CLOCK_MONOTONIC) + SERVER_TIMEOUT;
    struct server_connection connection = {0};
    while (!server_open_connection(&connection, &server->url, error)) {
        int status = 0;
        if (waitpid(server->pid, &status, WNOHANG) == server->pid) {
            server->pid = 0;
            return WIFEXITED(status) && WEXITSTATUS(status) == STATUS_NOT_FOUND
                       ? error_set(error, "neither redis-server nor valkey-server is in PATH: "
                                          "install one, or name a server with --server")
                       : error_set(error, "the private server exited during startup");
        }
        if (clock_read(CLOCK_MONOTONIC) > deadline)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 2 * MILLISECOND}, NULL);
    }
    server_close_connection(&connection);
    return true;
}

bool temporary_server_start(struct temporary_server *server, struct error *error)
{
    if (!create_directory(server, error))
        return false;
    server->pid = fork();
    if (server->pid == 0)
        exec_server(server);
    return server->pid > 0 ? wait_for_socket(server, error)
                           : error_set(error, "cannot start a server: %s", strerror(errno));
}

void temporary_server_stop(struct temporary_server *server)
{
    if (server->pid > 0) {
        kill(server->pid, SIGKILL);
        while (waitpid(server->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    if (server->directory) {
        unlink(server->url.socket_path);
        rmdir(server->directory);
    }
    arena_free(&server->arena);
    *server = (struct temporary_server){0};
}
