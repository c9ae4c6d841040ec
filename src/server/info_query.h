/* The queries of --server. A part that fails gets one error message and is not queried again. */
#pragma once

#include "model/server_info.h"
#include "server/node_set.h"

enum info_part {
    INFO_PART_CONNECTION,
    INFO_PART_CLUSTER,
    INFO_PART_VERSION,
    INFO_PART_MODULES,
    INFO_PART_CLIENTS,
    INFO_PART_LIMITS,
    INFO_PART_SLOWLOG,
    INFO_PART_COMMAND_STATS,
    INFO_PART_COUNT
};

/* For each enum info_part, a sentence on why it is missing, or "". */
struct info_query_errors {
    char text[INFO_PART_COUNT][400];
};

/* Initialize with {0}. */
struct info_query {
    struct node_set nodes;
    const char *address;
    struct info_query_errors errors;
    struct arena arena;
};

/* One line of CLIENT LIST. `name` and `library` are not escaped. */
struct client_list_entry {
    struct endpoint endpoint;
    const char *name, *library;
    nanos age;
    bool is_own; /* a connection of respscope */
};

/* Connects to `url`. A failure is recorded in `info_query->errors`. */
void info_query_open(struct info_query *info_query, const struct url *url);
void info_query_close(struct info_query *info_query);

/* Fills the zeroed `server_info`. Returns false if a node is unreachable. */
bool info_query_read_server_info(struct info_query *info_query, struct server_info *server_info);

/* Returns the clients that have a name or a library; valid until info_query_close(). */
const struct client_list_entry *info_query_list_clients(struct info_query *info_query,
                                                        size_t *count);
/* Returns the module commands that the built-in table lacks; valid until info_query_close(). */
const struct command *info_query_list_module_commands(struct info_query *info_query, size_t *count);

/* Sets `version` and `has_msetex` of `server_info` from `info`, a reply to INFO server. */
void info_query_parse_version(struct server_info *server_info, const redisReply *info);
