/* A child redis-server or valkey-server on a Unix socket in a private directory. It has no
 * persistence, and is killed when this process exits. */
#pragma once

#include <sys/types.h>

#include "server/url.h"

/* Initialize with {0}. */
struct temporary_server {
    pid_t pid;
    char *directory;
    struct url url;
    struct arena arena;
};

/* Returns when `server->url` accepts connections. Call temporary_server_stop() even after a
 * failure. */
bool temporary_server_start(struct temporary_server *server, struct error *error);
void temporary_server_stop(struct temporary_server *server);
