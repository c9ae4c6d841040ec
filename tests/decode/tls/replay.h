/* Replays a client's transcript to a decoder as TCP segments. */
#pragma once

#include "decode/decode_result.h"
#include "decode/tls/client.h"

struct replay_options {
    const char *key_log;       /* its contents; NULL for none */
    size_t key_log_at;         /* the file stays empty until this write */
    uint64_t seed;             /* unless 0, writes are cut into segments at random */
    size_t first_write;        /* the capture begins here */
    size_t lost_from, lost_to; /* these writes are missing */
    unsigned loss_percent;     /* of the segments after the handshake */
    uint16_t port;             /* 6380 if 0 */
    bool embedded;             /* the key log comes with the capture, not as a file */
};

/* Each write takes a millisecond. The result is valid until the next call. */
const struct decode_result *replay_transcript(const struct tls_client *client,
                                              struct replay_options options);
