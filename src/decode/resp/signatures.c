#include "decode/resp/signatures.h"

#include "decode/resp/push.h"

enum { MAX_FIRST_LINE_SIZE = 256 };

static bool has_arity(const struct command *command, int64_t count)
{
    return command->arity < 0 ? count >= -command->arity : count == command->arity;
}

static enum signature classify_array(struct bytes bytes)
{
    struct resp_array_prefix start;
    const enum resp_status status = resp_parse_array_prefix(bytes, &start);
    if (status != RESP_OK)
        return status == RESP_INCOMPLETE ? SIGNATURE_INCOMPLETE : SIGNATURE_NONE;
    const struct command *confirmed;
    if (push_classify_array(start.count, start.first_element, &confirmed) == PUSH_MESSAGE)
        return SIGNATURE_PUSH;
    if (bytes.data[0] != '*')
        return SIGNATURE_NONE;
    const struct command *command = command_find(start.first_element);
    if (!command || !has_arity(command, start.count))
        return SIGNATURE_UNKNOWN_COMMAND;
    return command->id == COMMAND_REPLCONF ? SIGNATURE_REPLICA : SIGNATURE_COMMAND;
}

static enum signature classify_header(struct bytes bytes)
{
    struct cursor cursor = cursor_from_bytes(bytes);
    struct resp_header header;
    const enum resp_status status = resp_parse_header(&cursor, &header);
    if (status != RESP_OK)
        return status == RESP_INCOMPLETE ? SIGNATURE_INCOMPLETE : SIGNATURE_NONE;
    const enum signature signature =
        header.type == '*' || header.type == '>' ? classify_array(bytes) : SIGNATURE_NONE;
    return signature == SIGNATURE_NONE ? SIGNATURE_REPLY : signature;
}

static enum signature classify_status(struct bytes line)
{
    static const char *const replies[] = {"+OK\r\n", "+PONG\r\n",      "+QUEUED\r\n",
                                          "_\r\n",   "-NOAUTH ",       "-WRONGTYPE ",
                                          "-MOVED ", "-ERR unknown c", "-ERR wrong n"};
    if (bytes_has_prefix(line, "-ERR max number of clients") ||
        bytes_has_prefix(line, "-DENIED ") || push_is_monitor_line(bytes_slice_from(line, 1)))
        return SIGNATURE_PUSH;
    for (size_t i = 0; i < COUNT_OF(replies); i++)
        if (bytes_has_prefix(line, replies[i]))
            return SIGNATURE_REPLY;
    return SIGNATURE_NONE;
}

static enum signature classify_text(struct bytes bytes)
{
    size_t size = 0;
    size_t word_size = 0;
    for (; size < MIN(bytes.size, MAX_FIRST_LINE_SIZE) && bytes.data[size] != '\n'; size++) {
        const uint8_t byte = bytes.data[size];
        if (!word_size && (byte == ' ' || byte == '\r'))
            word_size = size;
        if (!word_size && (byte < ' ' || byte > '~'))
            return SIGNATURE_NONE;
    }
    if (size == bytes.size && size < MAX_FIRST_LINE_SIZE)
        return SIGNATURE_INCOMPLETE;
    if (strchr("+-_", bytes.data[0]))
        return classify_status(bytes);
    if (signature_find_other_protocol(bytes))
        return SIGNATURE_NONE;
    const struct command *command =
        command_find((struct bytes){bytes.data, word_size ? word_size : size});
    /* POP3 has these two as well, and the same replies to them. */
    if (command && command->id != COMMAND_QUIT && command->id != COMMAND_AUTH)
        return SIGNATURE_INLINE_COMMAND;
    return size < MAX_FIRST_LINE_SIZE ? SIGNATURE_TEXT_LINE : SIGNATURE_NONE;
}

enum signature signature_classify(struct bytes bytes)
{
    return bytes.data[0] && strchr("*$:%~>", bytes.data[0]) ? classify_header(bytes)
                                                            : classify_text(bytes);
}

const char *signature_find_other_protocol(struct bytes bytes)
{
    static const struct {
        const char *prefix, *protocol;
    } prefixes[] = {
        {"PRI * HTTP/2", "HTTP/2"}, {"SSH-2.", "SSH"},        {"RCmb", "the Redis cluster bus"},
        {"VALUE ", "memcached"},    {"END\r\n", "memcached"}, {"STORED\r\n", "memcached"},
        {"+OK ", "POP3"},           {"AMQP", "AMQP"},         {"\x16\x03", "TLS"},
        {"\x17\x03\x03", "TLS"},
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (bytes.data[0] == (uint8_t)prefixes[i].prefix[0] &&
            bytes_has_prefix(bytes, prefixes[i].prefix))
            return prefixes[i].protocol;
    const size_t limit = MIN(bytes.size, 4096);
    const uint8_t *newline = memchr(bytes.data, '\n', limit);
    const size_t size = newline ? (size_t)(newline - bytes.data) : 0;
    const size_t suffix_size = strlen(" HTTP/1.1\r");
    const bool is_request =
        size > suffix_size && memcmp(newline - suffix_size, " HTTP/1.", suffix_size - 2) == 0;
    return is_request || bytes_has_prefix(bytes, "HTTP/1.") ? "HTTP" : NULL;
}

size_t signature_find_command(struct bytes bytes, bool is_write_start, bool may_be_inline)
{
    if (is_write_start) {
        const enum signature signature = signature_classify(bytes);
        if (signature == SIGNATURE_COMMAND || signature == SIGNATURE_REPLICA ||
            signature == SIGNATURE_UNKNOWN_COMMAND ||
            (signature == SIGNATURE_INCOMPLETE && bytes.data[0] == '*') ||
            (signature == SIGNATURE_INLINE_COMMAND && may_be_inline))
            return 0;
    }
    for (size_t offset = 0; offset < bytes.size;) {
        const uint8_t *found = memmem(bytes.data + offset, bytes.size - offset, "\n*", 2);
        if (!found)
            break;
        offset = (size_t)(found + 1 - bytes.data);
        const enum signature signature = classify_array(bytes_slice_from(bytes, offset));
        if (signature == SIGNATURE_COMMAND || signature == SIGNATURE_REPLICA)
            return offset;
    }
    return bytes.size;
}
