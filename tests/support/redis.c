#include "support/redis.h"

#include <check.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/temp_directory.h"

enum { MAX_ARGUMENTS = 64 };

redisContext *test_server_connect(const struct test_server *server)
{
    redisContext *connection = redisConnect("127.0.0.1", server->port);
    ck_assert_msg(connection && !connection->err, "cannot connect to %s", server->url);
    return connection;
}

struct test_server test_server_start(const char *program, const char *const *arguments)
{
    struct test_server server = {.port = find_free_port()};
    server.port_text = test_printf("%u", server.port);
    server.url = test_printf("redis://127.0.0.1:%u", server.port);
    const char *argv[MAX_ARGUMENTS + 1] = {program ? program : "redis-server",
                                           "--port",
                                           server.port_text,
                                           "--bind",
                                           "127.0.0.1",
                                           "--dir",
                                           temp_get_path(""),
                                           "--save",
                                           ""};
    size_t count = 0;
    while (argv[count])
        count++;
    for (; arguments && *arguments && count < MAX_ARGUMENTS; arguments++)
        argv[count++] = *arguments;
    server.process = process_start(argv);
    process_wait_for_text(&server.process, "eady to accept connections");
    server.control = test_server_connect(&server);
    return server;
}

void test_server_stop(struct test_server *server)
{
    redisFree(server->control);
    server->control = NULL;
    process_stop(&server->process, SIGKILL);
}

static const char *format_reply(const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_NIL)
        return NULL;
    if (reply->type == REDIS_REPLY_INTEGER)
        return test_printf("%lld", reply->integer);
    return reply->str ? test_printf("%s", reply->str) : test_printf("%zu", reply->elements);
}

const char *redis_call(redisContext *connection, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = redisvCommand(connection, format, arguments);
    va_end(arguments);
    ck_assert_msg(reply, "%s: %s", format, connection->errstr);
    const char *text = format_reply(reply);
    freeReplyObject(reply);
    return text;
}

void test_server_set_profiles(const struct test_server *server, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        ck_assert_str_eq(redis_call(server->control, "SET user:%u:profile value-%u", i, i), "OK");
}

unsigned long test_server_count_calls(const struct test_server *server, const char *command)
{
    const char *field = test_printf("cmdstat_%s:calls=", command);
    const char *position = strstr(redis_call(server->control, "INFO commandstats"), field);
    return position ? strtoul(position + strlen(field), NULL, 10) : 0;
}

const char *test_server_get_change_count(const struct test_server *server)
{
    const char *position =
        strstr(redis_call(server->control, "INFO persistence"), "rdb_changes_since_last_save:");
    ck_assert_ptr_nonnull(position);
    return test_printf("%.*s", (int)strcspn(position, "\r"), position);
}
