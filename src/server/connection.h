/* One blocking connection to a server. hiredis connects, formats commands and parses replies; the
 * socket I/O is done here, so that TLS works with every hiredis version. Error messages name the
 * server and never contain a credential. */
#pragma once

#include <hiredis/hiredis.h>

#include "base/endpoint.h"
#include "base/text.h"
#include "server/url.h"

/* The strings of `url` must outlive the connection. */
struct server_connection {
    redisContext *context; /* NULL after closing or a failure */
    struct ssl_st *tls;    /* NULL without TLS */
    struct text output;    /* queued commands */
    struct url url;
    char name[200];      /* for messages: "cache.example:6379" */
    uint64_t sent_count; /* commands since opening */
};

/* Connects to `url`, and sends only the AUTH and SELECT that it requires. */
bool server_open_connection(struct server_connection *connection, const struct url *url,
                            struct error *error);
/* Also sends CLIENT SETNAME respscope, whose reply shows that the server accepts commands. */
bool server_open_named_connection(struct server_connection *connection, const struct url *url,
                                  struct error *error);
/* Connects to the URL of `original` and reuses its TLS context, whose certificates take longer to
 * load than a handshake takes. */
bool server_clone_connection(struct server_connection *connection,
                             const struct server_connection *original, struct error *error);
void server_close_connection(struct server_connection *connection);

/* Sends `command`, whose arguments are separated by spaces. Returns the reply, to be freed with
 * freeReplyObject(), or NULL for an error reply or an I/O failure. */
redisReply *server_run_command(struct server_connection *connection, const char *command,
                               struct error *error);

/* The next five require an open connection, and close it on an I/O or protocol failure. */

/* Appends a command of `count` `arguments` to the output buffer. */
void server_queue_command(struct server_connection *connection, const struct bytes *arguments,
                          size_t count);
bool server_flush_commands(struct server_connection *connection, struct error *error);
/* Flushes, and waits for the next reply, which may be an error reply. Returns NULL on failure. */
redisReply *server_receive_reply(struct server_connection *connection, struct error *error);
/* Reads once into the reply parser; for callers that poll() `connection->context->fd`. */
bool server_read_socket(struct server_connection *connection, struct error *error);
/* Sets `*reply` to the next complete reply in the parser, or to NULL. Does not read. */
bool server_pop_reply(struct server_connection *connection, redisReply **reply,
                      struct error *error);

/* Sets `error` from the error `reply` to `command`, with echoed values masked. Returns false. */
bool server_explain_error_reply(const struct server_connection *connection, const char *command,
                                const redisReply *reply, struct error *error);

/* Sets `endpoint` to the local address and port. Returns false for a Unix socket. */
bool server_get_local_endpoint(const struct server_connection *connection,
                               struct endpoint *endpoint);
