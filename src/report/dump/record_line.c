/* JSON Lines and CSV, with the same fields in the same order. Jansson is not used because it would
 * allocate a tree for each line. Strings are already printable UTF-8, so only quotes and
 * backslashes need escaping. */
#include "privacy/privacy.h"
#include "report/dump/line.h"

enum record_syntax { JSON, CSV };

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define ADD_NAME(text, syntax, name)                                                               \
    text_add_string(text, (syntax) == JSON ? ",\"" name "\":" : ",")

ALWAYS_INLINE void add_null(struct text *text, enum record_syntax syntax)
{
    text_add_string(text, syntax == JSON ? "null" : "");
}

ALWAYS_INLINE void add_count(struct text *text, enum record_syntax syntax, bool is_known,
                             uint64_t count)
{
    if (is_known)
        text_add_decimal(text, count);
    else
        add_null(text, syntax);
}

static void add_seconds(struct text *text, uint64_t time)
{
    const uint64_t fraction = time % SECOND;
    text_add_decimal(text, time / SECOND);
    text_add_char(text, '.');
    if (fraction % MICROSECOND)
        text_add_digits(text, fraction, 9);
    else
        text_add_digits(text, fraction / MICROSECOND, 6);
}

static void insert_char(struct text *text, size_t at, char character)
{
    text_add_char(text, character);
    memmove(text->data + at + 1, text->data + at, text->size - at - 1);
    text->data[at] = character;
}

/* Whether a spreadsheet would evaluate `field`. Full-width signs also start a formula. */
static bool is_formula(const char *field)
{
    static const char *const wide_signs[] = {"＝", "＋", "－", "＠"};
    while (*field == ' ')
        field++;
    if (*field == '=' || *field == '+' || *field == '-' || *field == '@')
        return true;
    for (size_t i = 0; *field == wide_signs[0][0] && i < COUNT_OF(wide_signs); i++)
        if (strncmp(field, wide_signs[i], strlen(wide_signs[i])) == 0)
            return true;
    return false;
}

/* Returns the offset of the string's content, for end_string(). */
ALWAYS_INLINE size_t begin_string(struct text *text)
{
    text_add_char(text, '"');
    return text->size;
}

ALWAYS_INLINE void end_string(struct text *text, enum record_syntax syntax, size_t start)
{
    if (syntax == CSV && is_formula(text_get_string(text) + start))
        insert_char(text, start, '\'');
    const char *special = syntax == JSON ? "\"\\" : "\"";
    for (size_t at = start; (at += strcspn(text_get_string(text) + at, special)) < text->size;
         at += 2)
        insert_char(text, at, syntax == JSON ? '\\' : '"');
    text_add_char(text, '"');
}

ALWAYS_INLINE void add_request_fields(struct line_writer *writer, enum record_syntax syntax,
                                      const struct exchange *exchange)
{
    struct text *text = &writer->text;
    ADD_NAME(text, syntax, "command");
    size_t start = begin_string(text);
    text_add_string(text, exchange->command->name);
    end_string(text, syntax, start);
    ADD_NAME(text, syntax, "key");
    if (exchange->key_count) {
        start = begin_string(text);
        privacy_add_key(text, exchange_get_key(exchange), writer->show_values);
        end_string(text, syntax, start);
    } else {
        add_null(text, syntax);
    }
    ADD_NAME(text, syntax, "keys");
    text_add_decimal(text, exchange->key_count);
    ADD_NAME(text, syntax, "request");
    start = begin_string(text);
    privacy_add_request(text, exchange, writer->show_values);
    end_string(text, syntax, start);
    ADD_NAME(text, syntax, "request_bytes");
    text_add_decimal(text, exchange->request_bytes);
}

ALWAYS_INLINE void add_reply_fields(struct line_writer *writer, enum record_syntax syntax,
                                    const struct exchange *exchange)
{
    struct text *text = &writer->text;
    if (!exchange_has_reply(exchange)) {
        text_add_string(text, syntax == CSV
                                  ? ",,,,,"
                                  : ",\"reply_type\":null,\"reply\":null,\"reply_bytes\":null"
                                    ",\"errors\":null,\"latency_s\":null");
        return;
    }
    ADD_NAME(text, syntax, "reply_type");
    text_add_char(text, '"');
    text_add_string(text, reply_type_get_name(exchange->reply_type));
    text_add_char(text, '"');
    ADD_NAME(text, syntax, "reply");
    const size_t start = begin_string(text);
    privacy_add_reply(text, exchange, writer->show_values);
    end_string(text, syntax, start);
    ADD_NAME(text, syntax, "reply_bytes");
    text_add_decimal(text, exchange->reply_bytes);
    ADD_NAME(text, syntax, "errors");
    add_count(text, syntax, !(exchange->flags & EXCHANGE_INFERRED), exchange->reply_errors);
    ADD_NAME(text, syntax, "latency_s");
    add_seconds(text, line_get_latency(exchange));
}

ALWAYS_INLINE void add_record(struct line_writer *writer, enum record_syntax syntax,
                              const struct exchange *exchange, const struct line_context *context)
{
    struct text *text = &writer->text;
    text_add_string(text, syntax == JSON ? "{\"time\":" : "");
    add_seconds(text, (uint64_t)MAX(exchange->sent_at, 0));
    text_add_bytes(text, context->endpoints, context->endpoints_size);
    ADD_NAME(text, syntax, "db");
    text_add_decimal(text, exchange->database);
    ADD_NAME(text, syntax, "round_trip");
    add_count(text, syntax, line_has_round_trip(exchange), context->round_trip);
    add_request_fields(writer, syntax, exchange);
    add_reply_fields(writer, syntax, exchange);
    ADD_NAME(text, syntax, "pid");
    add_count(text, syntax, context->pid, context->pid);
    ADD_NAME(text, syntax, "tid");
    add_count(text, syntax, exchange->thread_id, exchange->thread_id);
    text_add_string(text, syntax == JSON ? "}\n" : "\n");
}

static void add_json(struct line_writer *writer, const struct exchange *exchange,
                     const struct line_context *context)
{
    add_record(writer, JSON, exchange, context);
}

static void add_csv(struct line_writer *writer, const struct exchange *exchange,
                    const struct line_context *context)
{
    add_record(writer, CSV, exchange, context);
}

const struct line_format line_format_jsonl = {
    .endpoints_prefix = ",\"client\":\"",
    .endpoints_separator = "\",\"server\":\"",
    .endpoints_suffix = "\"",
    .add_line = add_json,
};

const struct line_format line_format_csv = {
    .header = "time,client,server,db,round_trip,command,key,keys,request,request_bytes,"
              "reply_type,reply,reply_bytes,errors,latency_s,pid,tid\n",
    .endpoints_prefix = ",",
    .endpoints_separator = ",",
    .endpoints_suffix = "",
    .add_line = add_csv,
};
