/* Accessors for replies from an untrusted server. Each accepts NULL, and returns an empty value for
 * a reply of another type or an index out of range. */
#pragma once

#include <hiredis/hiredis.h>

#include "base/bytes.h"

size_t reply_get_count(const redisReply *reply);
const redisReply *reply_get_element(const redisReply *reply, size_t index);
struct bytes reply_get_bytes(const redisReply *reply);
const char *reply_get_string(const redisReply *reply);
int64_t reply_get_integer(const redisReply *reply);

/* Returns `reply` if it is an error, else its first element that is an error, else NULL. */
const redisReply *reply_find_error(const redisReply *reply);

/* Returns the value of the field `name` in the INFO reply `info`, which ends at "\r"; or NULL. */
const char *reply_find_info_field(const redisReply *info, const char *name);
