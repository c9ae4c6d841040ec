/* A redis-server on loopback for one test, with hiredis connections to it. */
#pragma once

#include <hiredis/hiredis.h>
#include <stdint.h>

#include "support/loopback.h"
#include "support/process.h"

struct test_server {
    struct process process;
    uint16_t port;
    const char *port_text;
    const char *url;       /* redis://127.0.0.1:PORT */
    redisContext *control; /* already connected; it has sent nothing */
};

/* `program` is NULL for redis-server; `arguments` is NULL or ARGV("--requirepass", "x"). */
struct test_server test_server_start(const char *program, const char *const *arguments);
void test_server_stop(struct test_server *server);

/* Opens another connection, to be freed with redisFree(). */
redisContext *test_server_connect(const struct test_server *server);

/* Runs a command, in hiredis's format. Returns a string, status or error reply unchanged, an
 * integer or an array's length in decimal, and NULL for a null. */
const char *redis_call(redisContext *connection, const char *format, ...);

/* Sets user:N:profile for N from 0 to `count` - 1. */
void test_server_set_profiles(const struct test_server *server, unsigned count);
/* Returns the calls of `command`, in lower case, from INFO commandstats. */
unsigned long test_server_count_calls(const struct test_server *server, const char *command);
/* Returns a line of INFO that changes with every write. */
const char *test_server_get_change_count(const struct test_server *server);
