/* A request and a reply in a few words each. */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "model/arguments.h"
#include "privacy/privacy.h"
#include "redis/resp.h"
#include "redis/secrets.h"

enum { SHOWN_ARGUMENTS = 10, SHOWN_BYTES = 120, MAX_OPTION_SIZE = 24 };
enum { SHA1_DIGITS = 40, SHOWN_SHA1_DIGITS = 8 };
enum {
    MIN_FORMATTED_NUMBER = 1000
}; /* below this, the slow formatting of base/units.h adds nothing */

/* Other statuses can be values: a script or a module may return any. */
static const char *const fixed_statuses[] = {"OK",   "QUEUED", "PONG", "RESET", "NOKEY",  "none",
                                             "list", "set",    "zset", "hash",  "string", "stream"};

static bool may_show_values(const struct exchange *exchange, bool show_values)
{
    return show_values && !command_may_hold_secrets(exchange->command);
}

static void add_count(struct text *text, uint64_t count)
{
    if (count < MIN_FORMATTED_NUMBER)
        text_add_decimal(text, count);
    else
        text_add_string(text, format_count(count).text);
}

static void add_value(struct text *text, struct bytes value, bool is_truncated)
{
    text_add_char(text, '"');
    for (const uint8_t *quote; value.size && (quote = memchr(value.data, '"', value.size));) {
        const size_t before = (size_t)(quote - value.data);
        text_add_escaped(text, (struct bytes){value.data, before});
        text_add_string(text, "\\\"");
        value = (struct bytes){quote + 1, value.size - before - 1};
    }
    text_add_escaped(text, value);
    text_add_string(text, is_truncated ? PRIVACY_ELLIPSIS "\"" : "\"");
}

static void add_key(struct text *text, struct bytes key, bool is_truncated, bool show_values)
{
    const bool needs_quotes = key.size == 0 || memchr(key.data, ' ', key.size);
    if (needs_quotes)
        text_add_char(text, '"');
    privacy_add_key(text, key, show_values);
    if (is_truncated)
        text_add_string(text, PRIVACY_ELLIPSIS);
    if (needs_quotes)
        text_add_char(text, '"');
}

static void add_option(struct text *text, struct bytes word)
{
    for (size_t i = 0; i < word.size; i++)
        text_add_char(text, (char)(is_letter(word.data[i]) ? word.data[i] & ~0x20 : word.data[i]));
}

/* Adds the start of a script's hash, or a function's name. */
static void add_script(struct text *text, struct bytes name, bool show_values)
{
    if (name.size == SHA1_DIGITS && !show_values) {
        text_add_escaped(text, (struct bytes){name.data, SHOWN_SHA1_DIGITS});
        text_add_string(text, PRIVACY_ELLIPSIS);
    } else {
        privacy_add_pattern(text, name, show_values);
    }
}

/* Matching the syntax of `command` is slow, so arguments that cannot be options skip it. */
static bool is_option(const struct command *command, const struct arguments *arguments,
                      size_t index)
{
    const struct bytes word = arguments->values[index];
    return word.size > 0 && word.size <= MAX_OPTION_SIZE && !is_digit(word.data[0]) &&
           command_find_options(command, arguments->values, index + 1) >> index & 1;
}

static void add_argument(struct text *text, const struct exchange *exchange,
                         const struct arguments *arguments, size_t index, bool show_values)
{
    const struct bytes argument = arguments->values[index];
    const bool is_truncated = arguments->lengths[index] > argument.size;
    const bool is_other = arguments->roles[index] == ARGUMENT_OTHER;
    if (arguments->roles[index] == ARGUMENT_KEY)
        add_key(text, argument, is_truncated, show_values);
    else if (is_other && index == 1 && (exchange->command->flags & COMMAND_RUNS_SCRIPT))
        add_script(text, argument, show_values);
    else if (is_other && is_option(exchange->command, arguments, index))
        add_option(text, argument);
    else if (is_other && may_show_values(exchange, show_values))
        add_value(text, argument, is_truncated);
    else
        text_add_string(text, PRIVACY_PLACEHOLDER);
}

void privacy_add_request(struct text *text, const struct exchange *exchange, bool show_values)
{
    const size_t start = text->size;
    text_add_string(text, exchange->command->name);
    if (exchange->flags & EXCHANGE_INFERRED)
        return;
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    size_t index = 0;
    for (; index < MIN(arguments.count, SHOWN_ARGUMENTS) && text->size - start < SHOWN_BYTES;
         index++) {
        if (arguments.roles[index] == ARGUMENT_NAME)
            continue;
        text_add_char(text, ' ');
        add_argument(text, exchange, &arguments, index, show_values);
    }
    if (index < exchange->argument_count) {
        text_add_string(text, " (+");
        add_count(text, exchange->argument_count - index);
        text_add_string(text, " more)");
    }
}

static bool is_fixed_status(struct bytes status)
{
    for (size_t i = 0; i < COUNT_OF(fixed_statuses); i++)
        if (bytes_equal(status, bytes_from_string(fixed_statuses[i])))
            return true;
    return false;
}

static void add_type_and_size(struct text *text, const struct exchange *exchange, uint64_t size)
{
    text_add_string(text, reply_type_get_name(exchange->reply_type));
    text_add_string(text, ", ");
    if (size < MIN_FORMATTED_NUMBER) {
        text_add_decimal(text, size);
        text_add_string(text, " B");
    } else {
        text_add_string(text, format_size(size).text);
    }
}

/* The strings and integers that an aggregate starts with, those of nested ones included. */
static void add_elements(struct text *text, const struct exchange *exchange)
{
    const size_t start = text->size;
    struct cursor cursor = cursor_from_bytes(exchange_get_reply(exchange));
    for (struct resp_header header; cursor_get_remaining(&cursor) &&
                                    text->size - start < SHOWN_BYTES &&
                                    resp_parse_header(&cursor, &header) == RESP_OK;) {
        if (header.type == ':') {
            text_printf(text, " %" PRId64, header.number);
        } else if (header.type == '$' && header.number >= 0) {
            const uint64_t size = (uint64_t)header.number;
            const size_t stored_size =
                MIN(MIN(size, cursor_get_remaining(&cursor)), STORED_ARGUMENT_BYTES);
            text_add_char(text, ' ');
            add_value(text, (struct bytes){cursor.position, stored_size}, stored_size < size);
            cursor.position += MIN(size + strlen("\r\n"), cursor_get_remaining(&cursor));
        } else if (header.number < 0) {
            text_add_string(text, " null");
        }
    }
    if (cursor_get_remaining(&cursor) || exchange->reply_bytes > exchange->stored_reply_size)
        text_add_string(text, " " PRIVACY_ELLIPSIS);
}

static void add_aggregate(struct text *text, const struct exchange *exchange, bool show_values)
{
    text_add_string(text, reply_type_get_name(exchange->reply_type));
    text_add_string(text, " of ");
    add_count(text, exchange->reply_elements);
    if (exchange->reply_errors) {
        text_printf(text, ", %s: ", format_quantity(exchange->reply_errors, "error").text);
        privacy_add_error(text, exchange_get_reply(exchange), show_values);
    } else if (show_values && exchange->reply_elements) {
        text_add_char(text, ':');
        add_elements(text, exchange);
    }
}

void privacy_add_reply(struct text *text, const struct exchange *exchange, bool show_values)
{
    const struct bytes reply = exchange_get_reply(exchange);
    const bool shown = may_show_values(exchange, show_values);
    switch ((enum reply_type)exchange->reply_type) {
    case REPLY_NONE:
        break;
    case REPLY_ERROR:
        privacy_add_error(text, reply, shown);
        break;
    case REPLY_STATUS:
    case REPLY_INTEGER:
    case REPLY_DOUBLE:
    case REPLY_BOOLEAN:
    case REPLY_BIG_NUMBER:
        if (reply.size &&
            (shown || (exchange->reply_type == REPLY_STATUS && is_fixed_status(reply))))
            text_add_escaped(text, reply);
        else
            text_add_string(text, reply_type_get_name(exchange->reply_type));
        break;
    case REPLY_STRING:
    case REPLY_VERBATIM:
        if (shown && (reply.size || exchange->reply_elements == 0))
            add_value(text, reply, exchange->reply_elements > reply.size);
        else
            add_type_and_size(text, exchange, exchange->reply_elements);
        break;
    case REPLY_ARRAY:
    case REPLY_MAP:
    case REPLY_SET:
    case REPLY_PUSH:
        add_aggregate(text, exchange, shown);
        break;
    case REPLY_ENCRYPTED:
        add_type_and_size(text, exchange, exchange->reply_bytes);
        break;
    case REPLY_NULL:
        text_add_string(text, reply_type_get_name(exchange->reply_type));
        break;
    }
}
