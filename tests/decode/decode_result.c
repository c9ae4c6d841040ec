#include "decode/decode_result.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/arguments.h"

static void record_exchanges(void *context, const struct exchange *exchanges, size_t count)
{
    struct decode_result *result = context;
    for (size_t i = 0; i < count; i++) {
        result->last = exchanges[i];
        result->paired_count += exchange_has_reply(&exchanges[i]);
        if (!result->counts_only) {
            result->last.stored = arena_copy_bytes(&result->arena, exchanges[i].stored,
                                                   exchange_get_stored_size(&exchanges[i]));
            RESERVE(result->exchanges, result->capacity, result->count + 1);
            result->exchanges[result->count] = result->last;
        }
        result->count++;
    }
}

static void record_event(void *context, const struct connection_event *event)
{
    struct decode_result *result = context;
    result->opened_count += event->type == CONNECTION_OPENED;
    result->closed_count += event->type == CONNECTION_CLOSED;
    if (result->counts_only)
        return;
    RESERVE(result->events, result->event_capacity, result->event_count + 1);
    result->events[result->event_count++] = *event;
}

static struct batch *swap_batch(void *context, struct batch *filled)
{
    static const struct batch_visitor visitor = {record_exchanges, record_event};
    struct decode_result *result = context;
    if (filled)
        batch_visit(filled, &visitor, result);
    return result->batch;
}

struct decode_result *decode_result_create(const struct decoder_options *options)
{
    static const struct decoder_options defaults = {0};
    struct decode_result *result = NEW(struct decode_result);
    result->batch = NEW(struct batch);
    struct error error;
    result->decoder = decoder_create(options ? options : &defaults,
                                     (struct batch_sink){result, swap_batch}, &error);
    ck_assert_ptr_nonnull(result->decoder);
    result->flow_table = flow_table_create(decoder_get_stream_consumer(result->decoder));
    return result;
}

void decode_result_finish(struct decode_result *result)
{
    flow_table_finish(result->flow_table);
    decoder_finish(result->decoder);
    decoder_get_status(result->decoder, &result->status);
    flow_table_get_status(result->flow_table, &result->status);
    ck_assert_uint_eq(result->opened_count, result->closed_count);
}

struct decode_result *decode_capture(struct capture_builder *builder)
{
    struct decode_result *result = decode_result_create(NULL);
    for (size_t i = 0; i < builder->count; i++)
        flow_table_add_segment(result->flow_table, &builder->segments[i]);
    decode_result_finish(result);
    builder_free(builder);
    return result;
}

static void format_exchange(struct text *text, const struct exchange *exchange)
{
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    for (size_t i = 0; i < arguments.count; i++) {
        text_add_escaped(text, arguments.roles[i] == ARGUMENT_SECRET ? bytes_from_string("***")
                                                                     : arguments.values[i]);
        text_add_char(text, ' ');
    }
    const bool is_missing =
        !exchange_has_reply(exchange) && !(exchange->flags & EXCHANGE_NO_REPLY_EXPECTED);
    text_printf(text, "-> %s", is_missing ? "?" : reply_type_get_name(exchange->reply_type));
    const enum reply_type type = exchange->reply_type;
    const bool is_aggregate =
        type == REPLY_ARRAY || type == REPLY_MAP || type == REPLY_SET || type == REPLY_PUSH;
    if (is_aggregate)
        text_printf(text, " of %u", exchange->reply_elements);
    if (exchange->stored_reply_size && (!is_aggregate || exchange->reply_errors)) {
        text_add_char(text, ' ');
        text_add_escaped(text, exchange_get_reply(exchange));
    }
}

const char *format_exchanges(struct decode_result *result)
{
    result->text.size = 0;
    for (size_t i = 0; i < result->count; i++) {
        text_add_string(&result->text, i ? "; " : "");
        format_exchange(&result->text, &result->exchanges[i]);
    }
    return arena_copy_string(&result->arena, text_get_string(&result->text));
}

const char *format_flags(struct decode_result *result, enum exchange_flag flag, char mark)
{
    char *marks = arena_allocate(&result->arena, result->count + 1, 1);
    for (size_t i = 0; i < result->count; i++)
        marks[i] = (char)(result->exchanges[i].flags & flag ? mark : '.');
    return marks;
}

const struct connection_event *find_last_event(const struct decode_result *result,
                                               enum connection_event_type type)
{
    for (size_t i = result->event_count; i-- > 0;)
        if (result->events[i].type == type)
            return &result->events[i];
    return NULL;
}

const struct diagnostic *find_diagnostic(const struct decode_result *result, const char *code)
{
    static const struct diagnostic absent = {0};
    for (size_t i = 0; i < result->status.diagnostic_count; i++)
        if (strcmp(result->status.diagnostics[i].code, code) == 0)
            return &result->status.diagnostics[i];
    return &absent;
}

void decode_result_destroy(struct decode_result *result)
{
    flow_table_destroy(result->flow_table);
    decoder_destroy(result->decoder);
    free(result->exchanges);
    free(result->events);
    free(result->batch);
    arena_free(&result->arena);
    text_free(&result->text);
    free(result);
}
