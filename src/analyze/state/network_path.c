#include "analyze/state/network_path.h"

/* An ACK that takes this long may have been sent by the delayed-ACK timer. */
#define MIN_DELAYED_ACK (15 * MILLISECOND)

static void update_side(struct path_side *side, nanos partial_rtt, bool has_handshake)
{
    if (partial_rtt < 0)
        return;
    side->time = MIN(side->time, partial_rtt);
    side->measured |= has_handshake || partial_rtt < MIN_DELAYED_ACK;
}

void path_update_rtt(struct network_path *path, const struct connection *connection)
{
    const bool has_handshake = connection->handshake_duration > 0;
    update_side(&path->to_server, connection->server_partial_rtt, has_handshake);
    update_side(&path->to_client, connection->client_partial_rtt, has_handshake);

    const struct address *client = &connection->client.address;
    const bool on_one_machine = address_equal(client, &connection->server.address) &&
                                !address_equal(client, &(struct address){{0}});
    if (on_one_machine && !path->to_client.measured)
        path->to_client = (struct path_side){.time = 0, .measured = true};
}
