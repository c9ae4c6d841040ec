#include "redis/resp.h"

enum { MAX_FIRST_ELEMENT_SIZE = 32 };

struct resp_resumed_header resp_resume_header(struct resp_partial_header *partial_header,
                                              struct cursor cursor)
{
    const size_t previous_size = partial_header->size;
    const size_t added_size =
        MIN(cursor_get_remaining(&cursor), sizeof partial_header->bytes - previous_size);
    memcpy(partial_header->bytes + previous_size, cursor.position, added_size);
    struct cursor joined = {partial_header->bytes,
                            partial_header->bytes + previous_size + added_size};
    struct resp_resumed_header result = {.end = cursor.position};
    result.status = resp_parse_header(&joined, &result.header);
    if (result.status == RESP_INCOMPLETE && added_size < cursor_get_remaining(&cursor))
        result.status = RESP_INVALID;
    partial_header->size =
        result.status == RESP_INCOMPLETE ? (uint8_t)(previous_size + added_size) : 0;
    if (result.status == RESP_INCOMPLETE)
        result.end = cursor.end;
    else if (result.status == RESP_OK)
        result.end += (size_t)(joined.position - partial_header->bytes) - previous_size;
    return result;
}

static enum resp_status expect_header(struct cursor *cursor, const char *types, int64_t *number)
{
    if (!cursor_get_remaining(cursor))
        return RESP_INCOMPLETE;
    if (!*cursor->position || !strchr(types, *cursor->position))
        return RESP_INVALID;
    struct resp_header header = {0};
    const enum resp_status status = resp_parse_header(cursor, &header);
    *number = header.number;
    return status == RESP_OK && header.number < 1 ? RESP_INVALID : status;
}

enum resp_status resp_parse_array_prefix(struct bytes bytes, struct resp_array_prefix *start)
{
    struct cursor cursor = cursor_from_bytes(bytes);
    int64_t length = 0;
    enum resp_status status = expect_header(&cursor, "*>", &start->count);
    if (status == RESP_OK)
        status = expect_header(&cursor, "$", &length);
    if (status != RESP_OK)
        return status;
    if (length > MAX_FIRST_ELEMENT_SIZE)
        return RESP_INVALID;
    start->first_element = (struct bytes){cursor.position, (size_t)length};
    uint64_t remaining = (uint64_t)length + 2;
    return resp_skip_body(&remaining, &cursor);
}
