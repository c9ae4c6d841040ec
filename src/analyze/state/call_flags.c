#include "analyze/state/call_flags.h"

#include "analyze/keys/key_template.h"

#include "base/macros.h"
#include "redis/slot.h"

static const call_flags command_flags[COMMAND_KNOWN_COUNT] = {
    [COMMAND_AUTH] = CALL_SETUP,
    [COMMAND_HELLO] = CALL_SETUP,
    [COMMAND_INFO] = CALL_SETUP | CALL_SERVER_QUERY,
    [COMMAND_QUIT] = CALL_SETUP,
    [COMMAND_RESET] = CALL_SETUP,
    [COMMAND_ROLE] = CALL_SETUP | CALL_SERVER_QUERY,
    [COMMAND_CLUSTER_SLOTS] = CALL_SERVER_QUERY,
    [COMMAND_CLUSTER_SHARDS] = CALL_SERVER_QUERY,
    [COMMAND_CLUSTER_NODES] = CALL_SERVER_QUERY,
    [COMMAND_CLUSTER_INFO] = CALL_SERVER_QUERY,
    [COMMAND_COMMAND] = CALL_SERVER_QUERY,
    [COMMAND_COMMAND_DOCS] = CALL_SERVER_QUERY,
    [COMMAND_CONFIG_GET] = CALL_SERVER_QUERY,
    [COMMAND_READONLY] = CALL_SETUP,
    [COMMAND_READWRITE] = CALL_SETUP,
    [COMMAND_ASKING] = CALL_SETUP,
    [COMMAND_TIME] = CALL_SETUP,
    [COMMAND_DBSIZE] = CALL_SETUP,
    [COMMAND_PING] = CALL_SETUP | CALL_PROBE,
    [COMMAND_SELECT] = CALL_SETUP | CALL_PROBE,
    [COMMAND_ECHO] = CALL_SETUP | CALL_PROBE,
    [COMMAND_SCAN] = CALL_CURSOR,
    [COMMAND_HSCAN] = CALL_CURSOR,
    [COMMAND_SSCAN] = CALL_CURSOR,
    [COMMAND_ZSCAN] = CALL_CURSOR,
    [COMMAND_LRANGE] = CALL_RANGE | CALL_LOOKUP,
    [COMMAND_XRANGE] = CALL_RANGE,
    [COMMAND_XREVRANGE] = CALL_RANGE,
    [COMMAND_XPENDING] = CALL_RANGE,
    [COMMAND_XAUTOCLAIM] = CALL_RANGE,
    [COMMAND_ZRANGE] = CALL_RANGE | CALL_LOOKUP,
    [COMMAND_ZREVRANGE] = CALL_RANGE | CALL_LOOKUP,
    [COMMAND_ZRANGEBYSCORE] = CALL_RANGE,
    [COMMAND_ZREVRANGEBYSCORE] = CALL_RANGE,
    [COMMAND_ZRANGEBYLEX] = CALL_RANGE,
    [COMMAND_ZREVRANGEBYLEX] = CALL_RANGE,
    [COMMAND_XREAD] = CALL_POP | CALL_RANGE,
    [COMMAND_XREADGROUP] = CALL_POP | CALL_RANGE,
    [COMMAND_LPOP] = CALL_POP,
    [COMMAND_RPOP] = CALL_POP,
    [COMMAND_LMPOP] = CALL_POP,
    [COMMAND_LMOVE] = CALL_POP,
    [COMMAND_RPOPLPUSH] = CALL_POP,
    [COMMAND_SPOP] = CALL_POP,
    [COMMAND_ZPOPMIN] = CALL_POP,
    [COMMAND_ZPOPMAX] = CALL_POP,
    [COMMAND_ZMPOP] = CALL_POP,
    [COMMAND_MULTI] = CALL_TRANSACTION,
    [COMMAND_EXEC] = CALL_TRANSACTION,
    [COMMAND_DISCARD] = CALL_TRANSACTION,
    [COMMAND_WATCH] = CALL_TRANSACTION | CALL_BARRIER,
    [COMMAND_UNWATCH] = CALL_TRANSACTION,
    [COMMAND_GET] = CALL_LOOKUP,
    [COMMAND_GETEX] = CALL_LOOKUP,
    [COMMAND_GETDEL] = CALL_LOOKUP,
    [COMMAND_MGET] = CALL_LOOKUP,
    [COMMAND_HGET] = CALL_LOOKUP,
    [COMMAND_HMGET] = CALL_LOOKUP,
    [COMMAND_HGETALL] = CALL_LOOKUP,
    [COMMAND_SMEMBERS] = CALL_LOOKUP,
    [COMMAND_ZSCORE] = CALL_LOOKUP,
    [COMMAND_ZMSCORE] = CALL_LOOKUP,
    [COMMAND_JSON_GET] = CALL_LOOKUP,
    [COMMAND_EVAL] = CALL_SCRIPT,
    [COMMAND_EVAL_RO] = CALL_SCRIPT,
    [COMMAND_EVALSHA] = CALL_SCRIPT,
    [COMMAND_EVALSHA_RO] = CALL_SCRIPT,
    [COMMAND_SET] = CALL_STORE,
    [COMMAND_SETEX] = CALL_STORE,
    [COMMAND_PSETEX] = CALL_STORE,
    [COMMAND_HSET] = CALL_STORE,
    [COMMAND_HMSET] = CALL_STORE,
    [COMMAND_JSON_SET] = CALL_STORE,
    [COMMAND_DEL] = CALL_DELETE,
    [COMMAND_UNLINK] = CALL_DELETE,
    [COMMAND_DELEX] = CALL_DELETE,
    [COMMAND_DELIFEQ] = CALL_DELETE,
    [COMMAND_INCR] = CALL_INCREMENT,
    [COMMAND_INCRBY] = CALL_INCREMENT,
    [COMMAND_INCRBYFLOAT] = CALL_INCREMENT,
    [COMMAND_HINCRBY] = CALL_INCREMENT,
    [COMMAND_EXPIRE] = CALL_EXPIRE,
    [COMMAND_PEXPIRE] = CALL_EXPIRE,
    [COMMAND_EXPIREAT] = CALL_EXPIRE,
    [COMMAND_PEXPIREAT] = CALL_EXPIRE,
    [COMMAND_KEYS] = CALL_FULL_SCAN,
    /* A flush separates two tests of a suite. */
    [COMMAND_FLUSHDB] = CALL_FLUSH | CALL_BARRIER,
    [COMMAND_FLUSHALL] = CALL_FLUSH | CALL_BARRIER,
};

static const char *const setup_families[] = {"CLIENT", "COMMAND",  "CLUSTER", "CONFIG",
                                             "SCRIPT", "SENTINEL", "FUNCTION"};

static call_flags compute_pattern_flags(const struct command *command,
                                        const struct pattern *pattern)
{
    const struct bytes bytes = pattern_get_bytes(pattern);
    call_flags flags = slot_get_hash_tag(bytes).size ? CALL_HASH_TAG : 0;
    if ((command->id == COMMAND_GET || command->id == COMMAND_MGET) && pattern->suffix > 1 &&
        is_word_byte(bytes.data[bytes.size - 1]))
        flags |= CALL_FIELD_KEY;

    return flags;
}

call_flags shape_compute_flags(const struct shape *shape)
{
    const struct command *command = shape->command;
    call_flags flags = command->id < COMMAND_KNOWN_COUNT ? command_flags[command->id] : 0;
    if (command->flags & COMMAND_IS_PUBSUB && command->id != COMMAND_PUBLISH &&
        command->id != COMMAND_SPUBLISH)
        flags |= CALL_BARRIER;
    if (shape->overflow)
        flags |= CALL_OVERFLOW;
    if (shape->pattern)
        return flags | compute_pattern_flags(command, shape->pattern);
    if (command->flags & COMMAND_IS_ADMIN && !(flags & CALL_FULL_SCAN))
        flags |= CALL_SETUP;
    for (size_t i = 0; i < COUNT_OF(setup_families); i++)
        if (bytes_has_prefix(bytes_from_string(command->name), setup_families[i]))
            flags |= CALL_SETUP;
    return flags;
}
