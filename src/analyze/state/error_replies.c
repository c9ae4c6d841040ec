#include "analyze/state/error_replies.h"

#include "base/macros.h"

#define SERVER(prefix, is_critical, meaning, fix_text)                                             \
    {                                                                                              \
        prefix, ERROR_OF_SERVER, is_critical, meaning, fix_text                                    \
    }

static const struct known_error errors[] = {
    {.prefix = "MOVED ", .kind = ERROR_REDIRECT},
    {.prefix = "ASK ", .kind = ERROR_REDIRECT},
    {.prefix = "REDIRECT ", .kind = ERROR_REDIRECT},
    {.prefix = "CROSSSLOT", .kind = ERROR_CROSS_SLOT},
    {.prefix = "NOSCRIPT", .kind = ERROR_EXPECTED},
    {.prefix = "BUSYGROUP", .kind = ERROR_EXPECTED},
    {.prefix = "NOPROTO", .kind = ERROR_EXPECTED},
    {.prefix = "EXECABORT", .kind = ERROR_EXPECTED},
    SERVER("OOM ", true, "the server has reached maxmemory and refuses writes",
           "raise maxmemory, choose a maxmemory-policy that evicts, or give keys a TTL"),
    SERVER("READONLY ", true, "writes are going to a replica",
           "connect to the primary, and reconnect on this error after a failover"),
    SERVER("BUSY ", true, "a script has run past busy-reply-threshold and blocks the server",
           "end it with SCRIPT KILL or FUNCTION KILL, and give it less work a call"),
    SERVER("LOADING ", false, "the server is loading its data after a restart or a full sync",
           "retry with a backoff, and keep traffic away until INFO shows loading:0"),
    SERVER("MISCONF ", true, "the server cannot save to disk and refuses writes",
           "read the server's log: free disk space or memory, or fix the directory's permissions"),
    SERVER("MASTERDOWN ", true, "this replica has lost its primary",
           "restore the replication link, or read from another node"),
    SERVER("CLUSTERDOWN ", true, "some slots have no working node",
           "find the failed node with redis-cli --cluster check"),
    SERVER("NOREPLICAS ", true, "too few replicas are in sync for min-replicas-to-write",
           "bring the replicas back, or lower min-replicas-to-write"),
    SERVER("TRYAGAIN ", false, "the keys' slot is being moved",
           "retry after a short pause, and reshard when traffic is low"),
    SERVER("NOAUTH ", false, "the client has not logged in", "give the client its credentials"),
    SERVER("WRONGPASS ", false, "the server rejects the client's credentials",
           "correct the user name or password, or enable the user"),
    SERVER("NOPERM ", false, "an ACL denies the command or key",
           "look the denial up with ACL LOG, and grant it or drop the command"),
    SERVER("DENIED ", true, "the server is in protected mode",
           "set a password, or bind the server to a trusted interface"),
    SERVER("ERR max number of clients", true, "the server has reached maxclients",
           "share a pool of connections, close idle ones with timeout, or raise maxclients"),
    {.prefix = "", .kind = ERROR_OF_COMMAND},
};

uint32_t error_classify(struct bytes text)
{
    uint32_t index = 0;
    while (!bytes_has_prefix(text, errors[index].prefix))
        index++;
    return index;
}

const struct known_error *error_get_entry(uint32_t index)
{
    return &errors[MIN(index, COUNT_OF(errors) - 1)];
}
