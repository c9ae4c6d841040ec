#include "analyze/sequence/caller.h"

#define MAX_PROMPT_PAUSE (2 * MILLISECOND)

bool call_has_same_caller(const struct call_origin *earlier, const struct call *call,
                          enum pool_evidence evidence)
{
    const struct exchange *exchange = call->exchange;
    if (exchange->sent_at < earlier->replied_at)
        return false;
    if (call_has_same_connection(earlier, call))
        return exchange_follows_reply_to(exchange, earlier->ordinal);
    if (evidence == POOL_SERIAL_CLIENT)
        return client_is_serial(call->path->client);
    return path_compute_pause(call->path, earlier->replied_at, exchange->sent_at) <=
           MAX_PROMPT_PAUSE;
}
