#include "analyze/sequence/call_window.h"

#include "analyze/sequence/slot_table.h"
#include "analyze/sequence/thresholds.h"

/* The flags of most calls, on which compute_special_flags() does not depend. */
#define PLAIN_EXCHANGE_FLAGS                                                                       \
    (unsigned)(EXCHANGE_STARTS_ROUND_TRIP | EXCHANGE_OVERTAKEN | EXCHANGE_SAME_WRITE |             \
               EXCHANGE_PAIRING_ASSUMED)
#define PLAIN_CALL_FLAGS                                                                           \
    (CALL_LOOKUP | CALL_EMPTY | CALL_MISS | CALL_STORE | CALL_DELETE | CALL_INCREMENT |            \
     CALL_EXPIRE | CALL_RANGE | CALL_HASH_TAG | CALL_FIELD_KEY | CALL_AWAITED | CALL_SHALLOW)

/* The keys of such a script are the parts of one data structure, such as a queue, not a batch. */
static bool is_fixed_key_script(const struct call *call)
{
    return UNLIKELY(call->flags & CALL_SCRIPT) &&
           !(call->shape->pattern && call->shape->pattern->has_wildcard);
}

static uint32_t count_items(const struct call *call)
{
    return is_fixed_key_script(call) && call->item_count == call->element_count ? 1
                                                                                : call->item_count;
}

static bool is_barrier(const struct call *call)
{
    const call_flags flags = call->flags & ~(count_items(call) == 1 ? CALL_BULK : 0);
    const unsigned exchange_flags = call->exchange->flags;
    if (exchange_flags & EXCHANGE_BLOCKING ||
        (exchange_flags & (EXCHANGE_UNCERTAIN | EXCHANGE_MONITORED)) == EXCHANGE_UNCERTAIN)
        return true;
    /* A retry, a poll, or a transaction that waits for QUEUED is another rule's subject. */
    if ((flags & CALL_EMPTY && flags & (CALL_POP | CALL_LOCK)) ||
        (exchange_flags & EXCHANGE_QUEUED && flags & CALL_AWAITED))
        return true;
    return flags & (CALL_BARRIER | CALL_BULK | CALL_WATCHED | CALL_ERROR | CALL_FULL_SCAN |
                    CALL_OVERSIZED | CALL_LARGE | CALL_CURSOR);
}

/* A producer's script sends a job and gets an id back; a worker's gets the job, or nothing. */
static bool takes_job(const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    if (call->flags & CALL_POP || exchange->flags & EXCHANGE_BLOCKING)
        return true;
    if (!is_fixed_key_script(call))
        return false;
    return exchange_reply_is_aggregate(exchange) || call->flags & CALL_EMPTY ||
           exchange->reply_bytes > exchange->request_bytes || !exchange_has_reply(exchange);
}

static NEVER_INLINE uint32_t compute_special_flags(const struct call *call)
{
    const unsigned flags = call->exchange->flags;
    const bool is_queued = flags & EXCHANGE_QUEUED || call_has_command(call, COMMAND_EXEC);
    return (is_barrier(call) ? SUMMARY_BARRIER : 0) | (takes_job(call) ? SUMMARY_TAKES_JOB : 0) |
           (is_queued ? SUMMARY_QUEUED : 0) |
           (flags & EXCHANGE_EXACT_CALLER ? SUMMARY_EXACT_CALLER : 0) |
           (flags & EXCHANGE_MONITORED ? SUMMARY_MONITORED : 0) |
           (flags & EXCHANGE_UNCERTAIN ? SUMMARY_UNCERTAIN : 0) |
           (flags & EXCHANGE_INFERRED ? SUMMARY_ENCRYPTED : 0);
}

static uint32_t compute_flags(const struct call *call)
{
    const unsigned flags = call->exchange->flags;
    const bool is_special = flags & ~PLAIN_EXCHANGE_FLAGS || call->flags & ~PLAIN_CALL_FLAGS;
    return (is_special ? compute_special_flags(call) : 0) |
           (flags & EXCHANGE_SAME_WRITE ? SUMMARY_SAME_WRITE : 0) |
           (call_is_read_only(call) ? SUMMARY_READ : 0) |
           (connection_is_multiplexed(call->connection) ? SUMMARY_MULTIPLEXED : 0) |
           (call->is_fresh ? SUMMARY_FRESH : 0);
}

void summary_init(struct call_summary *summary, const struct call *call, call_position position)
{
    const struct exchange *exchange = call->exchange;
    const struct connection_state *connection = call->connection;
    const bool follows_probe =
        connection->was_probed && call->flags & CALL_AWAITED &&
        path_compute_pause(call->path, connection->replied_at, exchange->sent_at) <= MIN_CALL_TIME;
    *summary = (struct call_summary){
        .sent_at = follows_probe ? connection->last_sent_at : exchange->sent_at,
        .replied_at = exchange->replied_at,
        .call_flags = call->flags,
        .flags = compute_flags(call) | (follows_probe ? SUMMARY_PROBED : 0),
        .position = position,
        .shape = call->exact_shape->id,
        .client = mix_hashes((uint32_t)call->path->client->serial, exchange->thread_id),
        .connection = (uint32_t)call->connection->serial,
        .key_hash = (uint32_t)call->key_hash,
        .id_hash = shape_hash_key_id(call->exact_shape, exchange_get_key(exchange)),
        .request_bytes = (uint32_t)MIN(exchange->request_bytes, UINT32_MAX),
        .reply_bytes = (uint32_t)MIN(exchange->reply_bytes, UINT32_MAX),
        .element_count = call->flags & CALL_POP ? call->item_count : call->element_count,
        .item_count = count_items(call),
        .library_id = call->library_id,
        .pid = call->pid,
        .call_site_id = exchange->call_site_id,
        .client_port = call->client_port,
        .argument_count = (uint16_t)MIN(exchange->argument_count, UINT16_MAX),
        .command_id = exchange->command->id,
        .path = call->path,
    };
}
