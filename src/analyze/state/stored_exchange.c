#include "analyze/state/stored_exchange.h"

#include "base/memory.h"
#include "privacy/privacy.h"

void stored_exchange_set(struct stored_exchange *stored, const struct exchange *exchange,
                         const struct endpoint *client)
{
    const size_t size = exchange_get_stored_size(exchange);
    if (size >= stored->capacity)
        RESERVE(stored->buffer, stored->capacity, size + 1);
    stored->exchange = *exchange;
    stored->exchange.stored =
        size ? memcpy(stored->buffer, exchange->stored, size) : stored->buffer;
    stored->client = *client;
}

struct exchange *exchange_copy(const struct exchange *exchange, struct arena *arena)
{
    struct exchange *copy = arena_copy_bytes(arena, exchange, sizeof *exchange);
    copy->stored = arena_copy_bytes(arena, exchange->stored, exchange_get_stored_size(exchange));
    copy->command = arena_copy_bytes(arena, exchange->command, sizeof *exchange->command);
    return copy;
}

struct trace_entry stored_exchange_format(const struct stored_exchange *stored, bool show_values,
                                          struct arena *arena)
{
    const struct exchange *exchange = &stored->exchange;
    struct trace_entry entry = {
        .sent_at = exchange->sent_at,
        .replied_at = exchange_has_reply(exchange) ? exchange->replied_at : NO_TIME,
        .client = arena_copy_string(arena, format_endpoint(&stored->client).text),
        .starts_round_trip = exchange->flags & EXCHANGE_STARTS_ROUND_TRIP,
        .failed = exchange->reply_errors > 0,
        .raw = exchange_copy(exchange, arena),
    };
    struct text text = {0};
    privacy_add_request(&text, exchange, show_values);
    entry.request = arena_copy_string(arena, text_get_string(&text));
    text.size = 0;
    privacy_add_reply(&text, exchange, show_values);
    entry.reply = arena_move_text(arena, &text);
    return entry;
}
