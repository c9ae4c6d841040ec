#include "decode/resp/tokenizer.h"

#include "base/ascii.h"

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* `cursor` is after a backslash within double quotes, and not at its end. */
static uint8_t unescape(struct cursor *cursor)
{
    static const char letters[] = "nrtba";
    static const char control_characters[] = "\n\r\t\b\a";
    const uint8_t *position = cursor->position++;
    if (*position == 'x' && cursor_get_remaining(cursor) >= 2 && is_hex_digit(position[1]) &&
        is_hex_digit(position[2])) {
        cursor->position += 2;
        return parse_hex_pair(position[1], position[2]);
    }
    const char *letter = memchr(letters, *position, sizeof letters - 1);
    return letter ? (uint8_t)control_characters[letter - letters] : *position;
}

/* This function and read_token() return the end of what they wrote to `output`, or NULL. */
static uint8_t *read_quoted(struct cursor *cursor, uint8_t quote, uint8_t *output)
{
    while (cursor_get_remaining(cursor)) {
        const uint8_t byte = *cursor->position++;
        if (byte == quote)
            return !cursor_get_remaining(cursor) || is_blank(*cursor->position) ? output : NULL;
        const bool is_escape = byte == '\\' && cursor_get_remaining(cursor) &&
                               (quote == '"' || *cursor->position == quote);
        *output++ = is_escape ? unescape(cursor) : byte;
    }
    return NULL;
}

static uint8_t *read_token(struct cursor *cursor, uint8_t *output)
{
    while (cursor_get_remaining(cursor) && !is_blank(*cursor->position)) {
        const uint8_t byte = *cursor->position++;
        if (byte == '"' || byte == '\'')
            return read_quoted(cursor, byte, output);
        *output++ = byte;
    }
    return output;
}

enum resp_status tokenizer_next_token(struct tokenizer *tokenizer, struct bytes *token)
{
    while (tokenizer->position < tokenizer->end && is_blank(*tokenizer->position))
        tokenizer->position++;
    if (tokenizer->position == tokenizer->end)
        return RESP_INCOMPLETE;
    struct cursor cursor = {tokenizer->position, tokenizer->end};
    const uint8_t *end = read_token(&cursor, tokenizer->position);
    if (!end)
        return RESP_INVALID;
    *token = (struct bytes){tokenizer->position, (size_t)(end - tokenizer->position)};
    tokenizer->position += cursor.position - tokenizer->position;
    return RESP_OK;
}

bool tokenizer_split_line(uint8_t *line, size_t size, struct request *request)
{
    request->count = request->known_count = 0;
    struct tokenizer tokenizer = tokenizer_init(line, size);
    struct bytes token;
    enum resp_status status;
    while ((status = tokenizer_next_token(&tokenizer, &token)) == RESP_OK)
        request_add_argument(request, token);
    return status != RESP_INVALID;
}
