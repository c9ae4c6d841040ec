#include "decode/tls/tls_decoder.h"

#include <stdlib.h>

#include "base/memory.h"
#include "decode/tls/session.h"

enum { USUAL_TLS_PORT = 6380 };

struct tls_decoder *tls_decoder_create(struct pairing_context *context, const char *key_log_path,
                                       struct error *error)
{
    struct tls_decoder *decoder = NEW(struct tls_decoder);
    decoder->context = context;
    decoder->has_keys = key_log_path != NULL;
    TAILQ_INIT(&decoder->deadlines);
    if (!key_log_path || key_log_open(&decoder->key_log, key_log_path, error))
        return decoder;
    tls_decoder_destroy(decoder);
    return NULL;
}

static bool is_client_hello(struct bytes bytes)
{
    return bytes.data[0] == RECORD_HANDSHAKE && bytes.data[RECORD_HEADER_SIZE] == CLIENT_HELLO;
}

static unsigned find_server_side(const struct byte_stream *stream,
                                 const struct stream_prefix *prefix)
{
    if (prefix->server_side >= 0)
        return (unsigned)prefix->server_side;
    if (is_client_hello(prefix->bytes))
        return !prefix->side;
    if (stream->endpoints[0].port == USUAL_TLS_PORT || stream->endpoints[1].port == USUAL_TLS_PORT)
        return stream->endpoints[1].port == USUAL_TLS_PORT;
    return stream->endpoints[1].port < stream->endpoints[0].port;
}

enum probe_result tls_decoder_probe_stream(struct tls_decoder *decoder, struct byte_stream *stream,
                                           const struct stream_prefix *prefix)
{
    const struct bytes bytes = prefix->bytes;
    if (bytes.size == 0 || (bytes.data[0] != RECORD_HANDSHAKE && bytes.data[0] != RECORD_DATA))
        return PROBE_REJECTED;
    if (bytes.size <= RECORD_HEADER_SIZE)
        return PROBE_INCOMPLETE;
    if (!record_has_valid_header(bytes))
        return PROBE_REJECTED;

    const unsigned server_side = find_server_side(stream, prefix);
    const struct endpoint *server = &stream->endpoints[server_side];
    const bool is_redis = prefix->has_redis_port || server->port == USUAL_TLS_PORT ||
                          tls_session_is_redis_server(decoder, server);
    if (!is_redis && !(decoder->has_keys && is_client_hello(bytes))) {
        tls_counters_add_other_port(&decoder->counters, server->port);
        return PROBE_REJECTED;
    }
    tls_session_start(decoder, stream, !server_side, is_redis);
    return PROBE_ACCEPTED;
}

void tls_decoder_add_key_log(struct tls_decoder *decoder, struct bytes key_log)
{
    decoder->has_keys = true;
    key_log_add(&decoder->key_log, key_log);
}

void tls_decoder_get_status(const struct tls_decoder *decoder, struct capture_status *status)
{
    tls_counters_get_status(&decoder->counters, decoder->key_log.sessions.count == 0, status);
}

void tls_decoder_destroy(struct tls_decoder *decoder)
{
    key_log_free(&decoder->key_log);
    algorithms_free(&decoder->algorithms);

    free(decoder);
}
