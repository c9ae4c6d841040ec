#include "server/connection.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "privacy/privacy.h"
#include "server/reply.h"
#include "server/tls.h"

void server_close_connection(struct server_connection *connection)
{
    tls_free(connection->tls);
    redisFree(connection->context);
    text_free(&connection->output);
    connection->tls = NULL;
    connection->context = NULL;
}

/* Returns the likely cause of a failure at the first command. */
static const char *get_tls_hint(const struct url *url)
{
    if (!url->tls)
        return url->host ? " (for TLS, write rediss://)" : "";
    return " (" CLIENT_CERTIFICATE_HINT ")"; /* TLS 1.3 rejects one only after the handshake */
}

/* Sets `error` from errno and the parser's state, and closes `connection`. Returns false. */
static bool fail_connection(struct server_connection *connection, struct error *error)
{
    const char *hint = connection->sent_count <= 1 ? get_tls_hint(&connection->url) : "";
    if (connection->context->err == REDIS_ERR_PROTOCOL)
        error_set(error, "%s sent a reply that is not RESP%s", connection->name, hint);
    else if (errno == EAGAIN || errno == ETIMEDOUT)
        error_set(error, "%s timed out: no reply in %s", connection->name,
                  format_duration(connection->url.timeout).text);
    else
        error_set(error, "%s closed the connection%s", connection->name, hint);
    server_close_connection(connection);
    return false;
}

bool server_explain_error_reply(const struct server_connection *connection, const char *command,
                                const redisReply *reply, struct error *error)
{
    const struct bytes message = reply_get_bytes(reply);
    if (bytes_has_prefix(message, "NOAUTH"))
        return error_set(error, "%s needs a password: set REDISCLI_AUTH, or put it in the URL",
                         connection->name);
    if (bytes_has_prefix(message, "NOPERM"))
        return error_set(error, "the ACL of %s denies %s to this user", connection->name, command);
    if (bytes_has_prefix(message, "ERR unknown command"))
        return error_set(error, "%s does not offer %s", connection->name, command);
    struct text reason = {0};
    privacy_add_error(&reason, message, false);
    error_set(error, "%s refused %s: %s", connection->name, command, text_get_string(&reason));
    text_free(&reason);
    return false;
}

/* Takes ownership of `command`, the result of a redisFormatCommand function. */
static void queue_formatted_command(struct server_connection *connection, char *command,
                                    long long size)
{
    text_add_bytes(&connection->output, command, (size_t)MAX(size, 0));
    redisFreeCommand(command);
    connection->sent_count++;
}

void server_queue_command(struct server_connection *connection, const struct bytes *arguments,
                          size_t count)
{
    const char **values = memory_allocate(count, sizeof *values);
    size_t *sizes = memory_allocate(count, sizeof *sizes);
    for (size_t i = 0; i < count; i++) {
        values[i] = (const char *)arguments[i].data;
        sizes[i] = arguments[i].size;
    }
    char *command = NULL;
    const long long size = redisFormatCommandArgv(&command, (int)count, values, sizes);
    queue_formatted_command(connection, command, size);
    free(values);
    free(sizes);
}

bool server_flush_commands(struct server_connection *connection, struct error *error)
{
    for (struct bytes rest = text_get_bytes(&connection->output); rest.size;) {
        const ssize_t written = connection->tls
                                    ? tls_write(connection->tls, rest.data, rest.size)
                                    : write(connection->context->fd, rest.data, rest.size);
        if (written < 0 && errno != EINTR)
            return fail_connection(connection, error);
        rest = bytes_slice_from(rest, (size_t)MAX(written, 0));
    }
    connection->output.size = 0;
    return true;
}

bool server_read_socket(struct server_connection *connection, struct error *error)
{
    char buffer[TLS_RECORD_SIZE];
    errno = 0;
    const ssize_t size = connection->tls ? tls_read(connection->tls, buffer, sizeof buffer)
                                         : read(connection->context->fd, buffer, sizeof buffer);
    if (size > 0 && redisReaderFeed(connection->context->reader, buffer, (size_t)size) == REDIS_OK)
        return true;
    return errno == EINTR || fail_connection(connection, error);
}

bool server_pop_reply(struct server_connection *connection, redisReply **reply, struct error *error)
{
    void *parsed = NULL;
    const int status = redisGetReplyFromReader(connection->context, &parsed);
    *reply = parsed;
    return status == REDIS_OK || fail_connection(connection, error);
}

redisReply *server_receive_reply(struct server_connection *connection, struct error *error)
{
    redisReply *reply = NULL;
    bool is_open = server_flush_commands(connection, error);
    while (is_open && server_pop_reply(connection, &reply, error) && !reply)
        is_open = server_read_socket(connection, error);
    return reply;
}

/* Like server_run_command(), but also returns an error reply. */
static redisReply *send_command(struct server_connection *connection, const char *command,
                                struct error *error)
{
    if (!connection->context) {
        error_set(error, "the connection to %s was lost", connection->name);
        return NULL;
    }
    char *formatted = NULL;
    const int size = redisFormatCommand(&formatted, command);
    queue_formatted_command(connection, formatted, size);
    return server_receive_reply(connection, error);
}

redisReply *server_run_command(struct server_connection *connection, const char *command,
                               struct error *error)
{
    redisReply *reply = send_command(connection, command, error);
    if (!reply || reply->type != REDIS_REPLY_ERROR)
        return reply;
    server_explain_error_reply(connection, command, reply, error);
    freeReplyObject(reply);
    return NULL;
}

static bool is_connection_rejected(const redisReply *reply)
{
    const struct bytes message = reply_get_bytes(reply);
    return reply->type == REDIS_REPLY_ERROR &&
           (bytes_has_prefix(message, "NOAUTH") || bytes_has_prefix(message, "DENIED") ||
            bytes_has_prefix(message, "ERR max number"));
}

static bool authenticate(struct server_connection *connection, struct error *error)
{
    const struct url *url = &connection->url;
    if (!url->password && !url->user)
        return true;
    struct bytes arguments[3] = {bytes_from_string("AUTH")};
    size_t count = 1;
    if (url->user)
        arguments[count++] = bytes_from_string(url->user);
    arguments[count++] = bytes_from_string(url->password ? url->password : "");
    server_queue_command(connection, arguments, count);
    redisReply *reply = server_receive_reply(connection, error);
    if (!reply)
        return false;

    /* REDISCLI_AUTH may be meant for another server, so this one need not require a password. */
    const bool accepted = reply->type != REDIS_REPLY_ERROR ||
                          strstr(reply->str, "without any password") ||
                          strstr(reply->str, "no password is set");
    if (is_connection_rejected(reply))
        server_explain_error_reply(connection, "the connection", reply, error);
    else if (!accepted) /* the server's message may echo the password */
        error_set(error, "%s rejected the user name or password", connection->name);
    freeReplyObject(reply);
    return accepted;
}

static bool select_database(struct server_connection *connection, struct error *error)
{
    if (connection->url.database == 0)
        return true;
    char command[32];
    snprintf(command, sizeof command, "SELECT %u", connection->url.database);
    redisReply *reply = server_run_command(connection, command, error);
    const bool selected = reply != NULL;
    freeReplyObject(reply);
    return selected;
}

static bool connect_socket(struct server_connection *connection, struct error *error)
{
    const struct url *url = &connection->url;
    const struct timeval timeout = {url->timeout / SECOND, url->timeout % SECOND / MICROSECOND};
    connection->context = url->host ? redisConnectWithTimeout(url->host, url->port, timeout)
                                    : redisConnectUnixWithTimeout(url->socket_path, timeout);
    if (connection->context && !connection->context->err &&
        redisSetTimeout(connection->context, timeout) == REDIS_OK)
        return true;
    return error_set(error, "cannot connect to %s: %s", connection->name,
                     connection->context ? connection->context->errstr : strerror(ENOMEM));
}

static bool open_connection(struct server_connection *connection, const struct url *url,
                            const struct ssl_st *original_tls, struct error *error)
{
    *connection = (struct server_connection){.url = *url};
    struct arena arena = {0};
    snprintf(connection->name, sizeof connection->name, "%s",
             url_get_display_name(&connection->url, &arena));
    arena_free(&arena);

    if (connect_socket(connection, error) &&
        (!connection->url.tls || tls_connect(connection, original_tls, error)) &&
        authenticate(connection, error) && select_database(connection, error))
        return true;
    server_close_connection(connection);
    return false;
}

bool server_open_connection(struct server_connection *connection, const struct url *url,
                            struct error *error)
{
    return open_connection(connection, url, NULL, error);
}

bool server_clone_connection(struct server_connection *connection,
                             const struct server_connection *original, struct error *error)
{
    return open_connection(connection, &original->url, original->tls, error);
}

bool server_open_named_connection(struct server_connection *connection, const struct url *url,
                                  struct error *error)
{
    redisReply *reply = server_open_connection(connection, url, error)
                            ? send_command(connection, "CLIENT SETNAME respscope", error)
                            : NULL;
    if (reply && is_connection_rejected(reply)) {
        server_explain_error_reply(connection, "the connection", reply, error);
        server_close_connection(connection);
    }
    freeReplyObject(reply);
    return connection->context != NULL;
}

bool server_get_local_endpoint(const struct server_connection *connection,
                               struct endpoint *endpoint)
{
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } local = {.ipv6 = {0}};
    socklen_t size = sizeof local;
    if (!connection->context || !connection->url.host ||
        getsockname(connection->context->fd, &local.any, &size) != 0)
        return false;
    if (local.any.sa_family == AF_INET)
        endpoint->address = address_from_ipv4((const uint8_t *)&local.ipv4.sin_addr);
    else
        memcpy(&endpoint->address, &local.ipv6.sin6_addr, sizeof endpoint->address);
    endpoint->port = ntohs(local.ipv4.sin_port); /* at the same offset in both families */
    return true;
}
