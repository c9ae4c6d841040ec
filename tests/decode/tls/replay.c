#include "decode/tls/replay.h"

#include "base/random.h"
#include "support/temp_directory.h"
#include "support/test.h"

struct replay_state {
    struct replay_options options;
    struct random random;

    struct endpoint ends[2];
    uint32_t positions[2];
    nanos time;
    struct decode_result *result;
};

static void send_segment(struct replay_state *state, bool from_server, uint8_t flags,
                         struct bytes bytes, bool lost)
{
    const struct segment segment = {.time = state->time,
                                    .payload = bytes.data,
                                    .captured = (uint32_t)bytes.size,
                                    .length = (uint32_t)bytes.size,
                                    .sequence = state->positions[from_server],
                                    .acknowledgement = state->positions[!from_server],
                                    .source = state->ends[from_server],
                                    .destination = state->ends[!from_server],
                                    .window = 1000,
                                    .flags = flags};
    state->positions[from_server] += segment.length + (flags & (TCP_SYN | TCP_FIN) ? 1 : 0);
    if (!lost)
        flow_table_add_segment(state->result->flow_table, &segment);
}

static void send_write(struct replay_state *state, const struct tls_client *client, size_t index)
{
    const struct replay_options *options = &state->options;
    const struct socket_write *write = &client->writes[index];
    const bool missing =
        index < options->first_write || (index >= options->lost_from && index < options->lost_to);
    state->time += MILLISECOND;
    for (size_t offset = index ? write[-1].end : 0; offset < write->end;) {
        const uint64_t longest =
            !options->loss_percent && random_next_below(&state->random, 2) ? 7 : 1448;
        const size_t max_size =
            options->seed ? 1 + random_next_below(&state->random, longest) : 65000;
        const struct bytes bytes = {(const uint8_t *)client->transcript.data + offset,
                                    MIN(max_size, write->end - offset)};
        offset += bytes.size;
        const bool is_dropped = index >= client->handshake_writes &&
                                random_next_below(&state->random, 100) < options->loss_percent;
        send_segment(state, write->from_server, offset == write->end ? TCP_ACK | TCP_PSH : TCP_ACK,
                     bytes, missing || is_dropped);
    }
}

const struct decode_result *replay_transcript(const struct tls_client *client,
                                              struct replay_options options)
{
    static struct replay_state state;
    if (state.result)
        decode_result_destroy(state.result);
    state = (struct replay_state){
        .options = options,
        .random.seed = options.seed,
        .ends = {{.port = 40000}, {.port = options.port ? options.port : 6380}},
        .time = SECOND};
    const bool has_file = options.key_log && !options.embedded;
    const struct decoder_options settings = {.key_log_path =
                                                 has_file ? temp_write_file("keys", "") : NULL};
    state.result = decode_result_create(&settings);
    if (options.key_log && options.embedded)
        decoder_add_key_log(state.result->decoder, bytes_from_string(options.key_log));

    const struct bytes none = bytes_from_string("");
    send_segment(&state, false, TCP_SYN, none, options.first_write);
    send_segment(&state, true, TCP_SYN | TCP_ACK, none, options.first_write);
    state.time += MILLISECOND;
    send_segment(&state, false, TCP_ACK, none, options.first_write);
    for (size_t i = 0; i < client->write_count; i++) {
        if (has_file && i == options.key_log_at)
            temp_write_file("keys", options.key_log);
        send_write(&state, client, i);
    }
    send_segment(&state, false, TCP_FIN | TCP_ACK, none, false);
    decode_result_finish(state.result);
    return state.result;
}
