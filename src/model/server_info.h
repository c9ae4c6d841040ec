/* A server's version, limits, slow log and command statistics at one time. */
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "redis/command.h"

/* One entry of SLOWLOG. */
struct slowlog_entry {
    nanos ended_at; /* on the local clock, to the second */
    nanos duration;
    const struct command *command; /* NULL if unknown */
    struct bytes key;              /* the first key, unmasked; or empty */
};

/* One line of INFO commandstats, summed over a cluster. */
struct server_command_stats {
    const char *name; /* as in a command_row */
    uint64_t calls;
    nanos time;
};

/* Bytes of unread replies at which the server drops a client; 0 for no limit. */
struct buffer_limit {
    uint64_t hard, soft, soft_seconds;
};

/* Initialize with {0}. A field that could not be read stays empty. */
struct server_info {
    const char *address;
    const char *version; /* "Redis 8.0.2", or NULL */
    bool cluster, replica, has_msetex;
    size_t node_count;

    bool has_limits;
    struct buffer_limit normal_limit, pubsub_limit;

    bool has_slowlog;
    struct slowlog_entry *slowlog_entries;
    size_t slowlog_entry_count;

    struct server_command_stats *command_stats; /* since the server started */
    size_t command_stats_count;
    uint64_t own_call_count; /* commands that respscope itself sent */

    struct arena arena;
};

/* Returns the statistics of the command `name`, or NULL if the server never ran it. */
static inline struct server_command_stats *
server_info_find_command_stats(const struct server_info *server_info, const char *name)
{
    for (size_t i = 0; i < server_info->command_stats_count; i++)
        if (strcmp(server_info->command_stats[i].name, name) == 0)
            return &server_info->command_stats[i];
    return NULL;
}
