/* Splits a line into arguments as a server does for an inline request. MONITOR uses the same
 * quoting. */
#pragma once

#include "decode/resp/request.h"
#include "redis/resp.h"

/* The unread part of a line. Tokens are unquoted in place, so they point into the line. */
struct tokenizer {
    uint8_t *position;
    const uint8_t *end;
};

static inline struct tokenizer tokenizer_init(uint8_t *line, size_t size)
{
    struct tokenizer tokenizer;
    tokenizer.position = line;
    tokenizer.end = line + size;
    return tokenizer;
}

/* Returns RESP_INCOMPLETE at the end of the line, and RESP_INVALID if a quote is unclosed or not
 * followed by a space. */
enum resp_status tokenizer_next_token(struct tokenizer *tokenizer, struct bytes *token);

/* Returns false at an invalid token; `request` then holds the tokens before it. */
bool tokenizer_split_line(uint8_t *line, size_t size, struct request *request);
