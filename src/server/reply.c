#include "server/reply.h"

size_t reply_get_count(const redisReply *reply)
{
    return reply && reply->type == REDIS_REPLY_ARRAY ? reply->elements : 0;
}

const redisReply *reply_get_element(const redisReply *reply, size_t index)
{
    return index < reply_get_count(reply) ? reply->element[index] : NULL;
}

struct bytes reply_get_bytes(const redisReply *reply)
{
    return reply && reply->str ? (struct bytes){(const uint8_t *)reply->str, reply->len}
                               : bytes_from_string("");
}

const char *reply_get_string(const redisReply *reply)
{
    return (const char *)reply_get_bytes(reply).data;
}

int64_t reply_get_integer(const redisReply *reply)
{
    return reply && reply->type == REDIS_REPLY_INTEGER ? reply->integer : 0;
}

const redisReply *reply_find_error(const redisReply *reply)
{
    for (size_t i = 0; i < reply_get_count(reply); i++)
        if (reply->element[i]->type == REDIS_REPLY_ERROR)
            return reply->element[i];
    return reply && reply->type == REDIS_REPLY_ERROR ? reply : NULL;
}

const char *reply_find_info_field(const redisReply *info, const char *name)
{
    const size_t length = strlen(name);
    for (const char *newline = strchr(reply_get_string(info), '\n'); newline;
         newline = strchr(newline + 1, '\n'))
        if (strncmp(newline + 1, name, length) == 0 && newline[length + 1] == ':')
            return newline + length + 2;
    return NULL;
}
