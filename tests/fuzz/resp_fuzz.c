/* Feeds the decoder a scripted connection. The input is a run of segments, each after a control
 * byte, so that loss, reordering, snap lengths and endings are fuzzed along with RESP. */
#include <stdlib.h>

#include "base/memory.h"
#include "decode/decoder.h"
#include "model/arguments.h"
#include "tcp/flow_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { SEPARATOR = ';' };
enum control { FROM_SERVER = 1, PUSHED = 2, STALE_ACK = 4, LATER = 8, ACTION_SHIFT = 4 };
enum action { LOSE = 8, TRUNCATE, REPEAT, SKIP_AHEAD, GO_BACK, FINISH, RESET, CONNECT };

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check_exchanges(void *open_count, const struct exchange *exchanges, size_t count)
{
    for (const struct exchange *exchange = exchanges; exchange < exchanges + count; exchange++) {
        struct arguments arguments;
        exchange_get_arguments(exchange, &arguments);
        require(*(int *)open_count > 0 && arguments.count <= exchange->argument_count);
        require(exchange->stored_request_size <= STORED_REQUEST_BYTES);
        require(exchange->stored_reply_size <= STORED_REPLY_BYTES);
        require(exchange->key_offset + exchange->key_size <= exchange->stored_request_size);
        require(exchange->sent_at <= exchange->replied_at);
        require((int32_t)(exchange->ordinal - exchange->answered_count) >= 0);
        require(exchange->command->id != COMMAND_AUTH || arguments.count < 2 ||
                arguments.roles[1] == ARGUMENT_SECRET);
    }
}

static void check_event(void *open_count, const struct connection_event *event)
{
    *(int *)open_count += (event->type == CONNECTION_OPENED) - (event->type == CONNECTION_CLOSED);
}

static struct batch *check_batch(void *open_count, struct batch *filled)
{
    static const struct batch_visitor visitor = {check_exchanges, check_event};
    static struct batch batch;
    if (filled)
        batch_visit(filled, &visitor, open_count);
    return &batch;
}

struct fuzz_state {
    struct decoder *decoder;
    struct flow_table *flow_table;
    struct endpoint ends[2];
    uint32_t sent[2], acked[2];
    nanos now;
};

static void send_segment(struct fuzz_state *state, unsigned control, const uint8_t *payload,
                         uint32_t size)
{
    static const uint8_t flags[16] = {[FINISH] = TCP_FIN, [RESET] = TCP_RST, [CONNECT] = TCP_SYN};
    const unsigned side = control & FROM_SERVER;
    const enum action action = control >> ACTION_SHIFT;
    state->now += control & LATER ? 300 * MILLISECOND : MICROSECOND;
    if (!(control & STALE_ACK))
        state->acked[side] = state->sent[!side];
    state->sent[side] += action == SKIP_AHEAD ? 7U : 0;
    state->sent[side] -= action == GO_BACK ? 20U : 0;

    /* An exact copy, so that reading past the payload is caught. */
    const uint32_t captured = action == TRUNCATE ? size / 2 : size;
    uint8_t *copy = memcpy(memory_allocate(captured, 1), payload, captured);
    const bool acknowledges = action != CONNECT || side;
    const struct segment segment = {
        .time = state->now,
        .payload = copy,
        .captured = captured,
        .length = size,
        .sequence = state->sent[side],
        .acknowledgement = state->acked[side],
        .source = state->ends[side],
        .destination = state->ends[!side],
        .window = action ? UINT16_MAX : 0,
        .flags = (uint8_t)(flags[action] | (acknowledges ? TCP_ACK : 0) |
                           (control & PUSHED ? TCP_PSH : 0)),
    };
    for (int copies = (action != LOSE) + (action == REPEAT); copies; copies--)
        flow_table_add_segment(state->flow_table, &segment);
    state->sent[side] += size + (action == FINISH || action == CONNECT);
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int open_count = 0;
    struct error error;
    struct fuzz_state state = {
        .decoder = decoder_create(&(struct decoder_options){0},
                                  (struct batch_sink){&open_count, check_batch}, &error),
        .ends = {{.port = 40000}, {.port = size % 4 ? 6379 : 7001}},
        .sent = {UINT32_MAX - 50, 1000},
        .now = SECOND,
    };
    state.flow_table = flow_table_create(decoder_get_stream_consumer(state.decoder));
    for (size_t offset = 0; offset < size;) {
        const uint8_t *payload = data + offset + 1;
        const uint8_t *end = memchr(payload, SEPARATOR, size - offset - 1);
        const size_t length = end ? (size_t)(end - payload) : size - offset - 1;
        send_segment(&state, data[offset], payload, (uint32_t)length);
        offset += length + 2;
    }
    flow_table_finish(state.flow_table);
    flow_table_destroy(state.flow_table);
    decoder_finish(state.decoder);
    require(open_count == 0);
    struct capture_status capture_status = {0};
    decoder_get_status(state.decoder, &capture_status);
    decoder_destroy(state.decoder);
    return 0;
}
