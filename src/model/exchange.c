#include "model/exchange.h"

const char *reply_type_get_name(enum reply_type type)
{
    static const char *const names[] = {
        [REPLY_NONE] = "none",         [REPLY_STATUS] = "status",   [REPLY_ERROR] = "error",
        [REPLY_INTEGER] = "integer",   [REPLY_STRING] = "string",   [REPLY_NULL] = "null",
        [REPLY_ARRAY] = "array",       [REPLY_MAP] = "map",         [REPLY_SET] = "set",
        [REPLY_DOUBLE] = "double",     [REPLY_BOOLEAN] = "boolean", [REPLY_BIG_NUMBER] = "bignum",
        [REPLY_VERBATIM] = "verbatim", [REPLY_PUSH] = "push",       [REPLY_ENCRYPTED] = "encrypted",
    };
    return names[type];
}
