#include "analyze/state/proxy_detector.h"

/* One client that sends a command to several servers at once, as Redlock does, also nests some of
 * its calls, so equal client addresses need more matches. */
enum { MIN_MATCHES = 3, MIN_MATCHES_ON_ONE_HOST = 32 };

/* A proxy changes a few commands, such as an MGET that it splits. */
#define MIN_MATCHED_SHARE 0.75

static bool is_loopback(const struct address *address)
{
    enum { IPV4_PREFIX_SIZE = 13 };
    const struct address ipv4 = address_from_ipv4((const uint8_t[]){127, 0, 0, 1});
    const struct address ipv6 = {.bytes = {[15] = 1}};
    return memcmp(address, &ipv4, IPV4_PREFIX_SIZE) == 0 || address_equal(address, &ipv6);
}

/* Returns whether the client of `upstream` can be the server of `downstream`. */
static bool can_be_chained(const struct network_path *downstream,
                           const struct network_path *upstream)
{
    const struct address *listener = &downstream->server->endpoint.address;
    const struct address *sender = &upstream->client->address;
    return downstream->server != upstream->server && !upstream->upstream_rtt &&
           (address_equal(listener, sender) || is_loopback(listener) || is_loopback(sender));
}

static void record_match(struct proxy_detector *detector, struct connection_state *upstream,
                         struct network_path *downstream)
{
    const uint32_t min_matches =
        address_equal(&upstream->path->client->address, &downstream->client->address)
            ? MIN_MATCHES_ON_ONE_HOST
            : MIN_MATCHES;
    if (++upstream->forwarded_count < min_matches ||
        upstream->forwarded_count < MIN_MATCHED_SHARE * (double)upstream->data_call_count)
        return;
    upstream->is_excluded = upstream->path->is_proxy_upstream = true;
    detector->upstream_count++;
    peer_table_set_upstream_rtt(detector->peers, downstream->server,
                                MAX(path_get_rtt(upstream->path), 1));
}

void proxy_detector_examine_call(struct proxy_detector *detector,
                                 const struct connection_table *connections,
                                 const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    if (!call->key_hash || !exchange_has_reply(exchange))
        return;
    struct forwarded_call *candidate =
        &detector->candidates[call->key_hash % COUNT_OF(detector->candidates)];
    if (candidate->key_hash == call->key_hash && candidate->command == exchange->command &&
        exchange->request_ended_at <= candidate->sent_at &&
        candidate->replied_at <= exchange->reply_started_at) {
        struct connection_state *upstream = connections->connections[candidate->connection_index];
        candidate->key_hash = 0;
        if (upstream && upstream->serial == candidate->connection_serial &&
            !upstream->is_excluded && can_be_chained(call->path, upstream->path)) {
            record_match(detector, upstream, call->path);
            return;
        }
    }
    if (call->connection->data_call_count >= PROXY_EXAMINED_CALLS)
        return;
    *candidate = (struct forwarded_call){call->key_hash,    call->connection->serial,
                                         exchange->command, exchange->connection,
                                         exchange->sent_at, exchange->replied_at};
    detector->last_sent_at = MAX(detector->last_sent_at, exchange->sent_at);
}
