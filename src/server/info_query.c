#include "server/info_query.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "base/text.h"
#include "server/reply.h"

enum { MAX_SLOWLOG_ARGUMENTS = 32 }; /* the server truncates longer commands */

/* The elements of an entry in the replies to SLOWLOG GET and COMMAND. */
enum { SLOWLOG_TIMESTAMP = 1, SLOWLOG_MICROSECONDS, SLOWLOG_ARGUMENTS };
enum { INFO_NAME, INFO_ARITY, INFO_FLAGS, INFO_FIRST_KEY, INFO_LAST_KEY, INFO_KEY_STEP };

static void record_error(struct info_query *info_query, enum info_part part,
                         const struct error *error)
{
    static const char *const part_names[INFO_PART_COUNT] = {
        [INFO_PART_CONNECTION] = "the server's information",
        [INFO_PART_CLUSTER] = "the cluster's other nodes",
        [INFO_PART_VERSION] = "the server's version",
        [INFO_PART_MODULES] = "the keys of module commands",
        [INFO_PART_CLIENTS] = "the names of older connections",
        [INFO_PART_LIMITS] = "the output-buffer limits",
        [INFO_PART_SLOWLOG] = "the slow log",
        [INFO_PART_COMMAND_STATS] = "the server's command statistics",
    };
    snprintf(info_query->errors.text[part], sizeof info_query->errors.text[part],
             "continuing without %s: %.320s", part_names[part], error->message);
}

static redisReply *query_node(struct info_query *info_query, size_t node, enum info_part part,
                              const char *command)
{
    struct server_connection *connection = &info_query->nodes.connections[node];
    if (!connection->context || info_query->errors.text[part][0])
        return NULL;
    struct error error;
    redisReply *reply = server_run_command(connection, command, &error);
    if (!reply)
        record_error(info_query, connection->context ? part : INFO_PART_CONNECTION, &error);
    return reply;
}

void info_query_open(struct info_query *info_query, const struct url *url)
{
    struct error error;
    info_query->address = url_get_display_name(url, &info_query->arena);
    if (!node_set_open(&info_query->nodes, url, &error))
        record_error(info_query, INFO_PART_CONNECTION, &error);
    else if (!node_set_discover_primaries(&info_query->nodes, &error))
        record_error(info_query,
                     info_query->nodes.connections->context ? INFO_PART_CLUSTER
                                                            : INFO_PART_CONNECTION,
                     &error);
}

void info_query_close(struct info_query *info_query)
{
    node_set_close(&info_query->nodes);
    arena_free(&info_query->arena);
}

static void *grow_array(struct arena *arena, const void *items, size_t count, size_t extra_count,
                        size_t size)
{
    void *larger = arena_allocate(arena, count + extra_count, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

static size_t count_lines(const char *text)
{
    size_t count = 1;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

/* Converts "client|setname" to "CLIENT SETNAME". */
static const char *normalize_command_name(struct bytes value, struct arena *arena)
{
    char *name = arena_allocate(arena, value.size + 1, 1);
    for (size_t i = 0; i < value.size; i++) {
        const int byte = value.data[i];
        name[i] = (char)(byte == '|' ? ' ' : byte > ' ' && byte < 0x7f ? to_upper(byte) : '?');
    }
    return name;
}

void info_query_parse_version(struct server_info *server_info, const redisReply *info)
{
    const char *valkey = reply_find_info_field(info, "valkey_version");
    const char *version = valkey ? valkey : reply_find_info_field(info, "redis_version");
    if (!version)
        return;
    server_info->version = arena_printf(&server_info->arena, "%s %.*s", valkey ? "Valkey" : "Redis",
                                        (int)MIN(strspn(version, "0123456789."), 16), version);
    server_info->has_msetex = strverscmp(version, valkey ? "9.1" : "8.4") >= 0;
}

/* Returns the clock of `node` minus the local clock. */
static nanos read_version_and_clock(struct info_query *info_query, size_t node,
                                    struct server_info *server_info)
{
    redisReply *info = query_node(info_query, node, INFO_PART_VERSION, "INFO");
    const char *now = reply_find_info_field(info, "server_time_usec");
    const double offset =
        now ? strtod(now, NULL) * MICROSECOND - (double)clock_read(CLOCK_REALTIME) : 0;
    const char *role = reply_find_info_field(info, "role");
    server_info->replica = role && strncmp(role, "master", strlen("master")) != 0;
    if (node == 0)
        info_query_parse_version(server_info, info);
    freeReplyObject(info);
    return offset > -0x1p61 && offset < 0x1p61 ? (nanos)offset : 0;
}

/* `limits` is like "normal 0 0 0 slave 268435456 67108864 60 pubsub 33554432 8388608 60". */
static struct buffer_limit parse_limit(const char *limits, const char *client_class)
{
    struct buffer_limit limit = {0};
    char *position = strstr(limits, client_class);
    if (position) {
        limit.hard = strtoull(position + strlen(client_class), &position, 10);
        limit.soft = strtoull(position, &position, 10);
        limit.soft_seconds = strtoull(position, NULL, 10);
    }
    return limit;
}

static void read_limits(struct info_query *info_query, struct server_info *server_info)
{
    redisReply *reply =
        query_node(info_query, 0, INFO_PART_LIMITS, "CONFIG GET client-output-buffer-limit");
    const char *limits = reply_get_string(reply_get_element(reply, 1));
    server_info->has_limits = *limits != '\0';
    server_info->normal_limit = parse_limit(limits, "normal");
    server_info->pubsub_limit = parse_limit(limits, "pubsub");
    freeReplyObject(reply);
}

/* Clamps `count`, so that sums of the result cannot overflow. */
static nanos convert_to_nanos(int64_t count, nanos unit)
{
    return MIN(MAX(count, 0), INT64_MAX / 4 / unit) * unit;
}

static struct slowlog_entry parse_slowlog_entry(const redisReply *entry, nanos clock_offset,
                                                struct arena *arena)
{
    const redisReply *argument_replies = reply_get_element(entry, SLOWLOG_ARGUMENTS);
    struct bytes arguments[MAX_SLOWLOG_ARGUMENTS];
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = reply_get_bytes(reply_get_element(argument_replies, i));
    struct slowlog_entry parsed = {
        .ended_at = convert_to_nanos(reply_get_integer(reply_get_element(entry, SLOWLOG_TIMESTAMP)),
                                     SECOND) -
                    clock_offset,
        .duration = convert_to_nanos(
            reply_get_integer(reply_get_element(entry, SLOWLOG_MICROSECONDS)), MICROSECOND),
        .command = command_find(arguments[0])};
    if (!parsed.command)
        return parsed;
    const struct command *subcommand = command_find_subcommand(parsed.command, arguments[1]);
    parsed.command = subcommand ? subcommand : parsed.command;

    const uint32_t count = (uint32_t)MIN(reply_get_count(argument_replies), COUNT_OF(arguments));
    struct key_range keys[MAX_KEY_RANGES];
    if (command_find_keys(parsed.command, arguments, count, count, keys)) {
        const struct bytes key = arguments[keys[0].first];
        parsed.key = (struct bytes){arena_copy_bytes(arena, key.data, key.size), key.size};
    }
    return parsed;
}

static void read_slowlog(struct info_query *info_query, size_t node, nanos clock_offset,
                         struct server_info *server_info)
{
    redisReply *entries = query_node(info_query, node, INFO_PART_SLOWLOG, "SLOWLOG GET 128");
    server_info->has_slowlog |= entries != NULL;
    server_info->slowlog_entries = grow_array(
        &server_info->arena, server_info->slowlog_entries, server_info->slowlog_entry_count,
        reply_get_count(entries), sizeof *server_info->slowlog_entries);
    for (size_t i = 0; i < reply_get_count(entries); i++)
        server_info->slowlog_entries[server_info->slowlog_entry_count++] =
            parse_slowlog_entry(reply_get_element(entries, i), clock_offset, &server_info->arena);
    freeReplyObject(entries);
}

/* Returns the text after `name`, such as " age=", in the first line of `line`; "" if absent. */
static const char *find_field(const char *line, const char *name)
{
    const char *position = memmem(line, strcspn(line, "\n"), name, strlen(name));
    return position ? position + strlen(name) : "";
}

static void read_command_stats(struct info_query *info_query, size_t node,
                               struct server_info *server_info)
{
    static const char prefix[] = "\ncmdstat_";
    redisReply *info = query_node(info_query, node, INFO_PART_COMMAND_STATS, "INFO commandstats");
    server_info->own_call_count += info_query->nodes.connections[node].sent_count;
    server_info->command_stats = grow_array(
        &server_info->arena, server_info->command_stats, server_info->command_stats_count,
        count_lines(reply_get_string(info)), sizeof *server_info->command_stats);
    for (const char *line = reply_get_string(info); (line = strstr(line, prefix));) {
        line += strlen(prefix);
        const char *name = normalize_command_name(
            (struct bytes){(const uint8_t *)line, strcspn(line, ":\n")}, &server_info->arena);
        struct server_command_stats *stats = server_info_find_command_stats(server_info, name);
        if (!stats)
            stats = &server_info->command_stats[server_info->command_stats_count++];
        stats->name = name;
        stats->calls += strtoull(find_field(line, ":calls="), NULL, 10) +
                        strtoull(find_field(line, ",rejected_calls="), NULL, 10);
        stats->time += convert_to_nanos(strtoll(find_field(line, ",usec="), NULL, 10), MICROSECOND);
    }
    freeReplyObject(info);
}

bool info_query_read_server_info(struct info_query *info_query, struct server_info *server_info)
{
    server_info->address = info_query->address;
    server_info->cluster = info_query->nodes.cluster;
    server_info->node_count = info_query->nodes.count;
    read_limits(info_query, server_info);
    bool reachable = true;
    for (size_t node = 0; node < info_query->nodes.count; node++) {
        read_slowlog(info_query, node, read_version_and_clock(info_query, node, server_info),
                     server_info);
        read_command_stats(info_query, node, server_info);
        reachable = reachable && info_query->nodes.connections[node].context;
    }
    return reachable;
}

static const char *copy_field(const char *line, const char *name, struct arena *arena)
{
    const char *value = find_field(line, name);
    return arena_printf(arena, "%.*s", (int)MIN(strcspn(value, " \r\n"), 256), value);
}

static bool parse_client(const char *line, struct client_list_entry *client, struct arena *arena)
{
    client->name = copy_field(line, " name=", arena);
    client->library = copy_field(line, " lib-name=", arena);
    client->age = convert_to_nanos(strtoll(find_field(line, " age="), NULL, 10), SECOND);
    client->is_own = strcmp(client->name, "respscope") == 0;
    return (*client->name || *client->library) &&
           parse_endpoint(copy_field(line, " addr=", arena), &client->endpoint);
}

const struct client_list_entry *info_query_list_clients(struct info_query *info_query,
                                                        size_t *count)
{
    struct client_list_entry *clients = NULL;
    *count = 0;
    for (size_t node = 0; node < info_query->nodes.count; node++) {
        redisReply *list = query_node(info_query, node, INFO_PART_CLIENTS, "CLIENT LIST");
        const char *line = reply_get_string(list);
        clients =
            grow_array(&info_query->arena, clients, *count, count_lines(line), sizeof *clients);
        for (; *line; line += *line == '\n') {
            *count += parse_client(line, &clients[*count], &info_query->arena);
            line += strcspn(line, "\n");
        }
        freeReplyObject(list);
    }
    return clients;
}

static int8_t get_int8_element(const redisReply *entry, size_t index)
{
    const int64_t value = reply_get_integer(reply_get_element(entry, index));
    return (int8_t)MAX(MIN(value, INT8_MAX), INT8_MIN);
}

static struct command parse_command(const redisReply *entry, struct arena *arena)
{
    struct command command = {
        .name = normalize_command_name(reply_get_bytes(reply_get_element(entry, INFO_NAME)), arena),
        .arity = get_int8_element(entry, INFO_ARITY),
        .first_key = get_int8_element(entry, INFO_FIRST_KEY),
        .last_key = get_int8_element(entry, INFO_LAST_KEY),
        .key_step = (uint8_t)MAX(get_int8_element(entry, INFO_KEY_STEP), 1),
        .data_type = DATA_OTHER};
    const redisReply *flags = reply_get_element(entry, INFO_FLAGS);
    for (size_t i = 0; i < reply_get_count(flags); i++) {
        const struct bytes flag = reply_get_bytes(reply_get_element(flags, i));
        command.flags |= bytes_equal_ignore_case(flag, "readonly")   ? COMMAND_READS
                         : bytes_equal_ignore_case(flag, "write")    ? COMMAND_WRITES
                         : bytes_equal_ignore_case(flag, "blocking") ? COMMAND_MAY_BLOCK
                         : bytes_equal_ignore_case(flag, "admin")    ? COMMAND_IS_ADMIN
                                                                     : 0;
    }
    return command;
}

const struct command *info_query_list_module_commands(struct info_query *info_query, size_t *count)
{
    redisReply *modules = query_node(info_query, 0, INFO_PART_VERSION, "INFO modules");
    redisReply *entries = reply_find_info_field(modules, "module")
                              ? query_node(info_query, 0, INFO_PART_MODULES, "COMMAND")
                              : NULL;
    struct command *commands =
        arena_allocate(&info_query->arena, reply_get_count(entries), sizeof *commands);
    *count = 0;
    for (size_t i = 0; i < reply_get_count(entries); i++) {
        const redisReply *entry = reply_get_element(entries, i);
        const struct bytes name = reply_get_bytes(reply_get_element(entry, INFO_NAME));
        if (name.size && !command_find(name))
            commands[(*count)++] = parse_command(entry, &info_query->arena);
    }
    freeReplyObject(entries);
    freeReplyObject(modules);
    return commands;
}
