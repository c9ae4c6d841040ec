/* Seeded random traffic, damaged in random ways. Each reply names the command that it answers. */
#include <stdlib.h>

#include "base/random.h"
#include "decode/decode_result.h"

enum { SEEDS = 60, COMMANDS = 400, NUMBER_DIGITS = 5 };

/* How a client waits: for every reply, for a whole pipeline, or not at all. */
enum client_mode { MODE_SERIAL, MODE_PIPELINED, MODE_MULTIPLEXED, MODE_COUNT };

struct traffic {
    struct random random;
    struct capture_builder builder;
    struct test_connection *connection;
    unsigned sent, replied;
};

static unsigned get_random_below(struct traffic *traffic, size_t limit)
{
    return (unsigned)random_next_below(&traffic->random, limit);
}

/* Some values are long, and some of those look like RESP. */
static void add_value(struct traffic *traffic, struct text *text, unsigned number)
{
    static const char *const fillers[] = {"v", "$5\r\n00000\r\n", "*1\r\n$4\r\nPING\r\n", ":1\r\n"};
    const char *filler = fillers[get_random_below(traffic, COUNT_OF(fillers))];
    const unsigned repeats = get_random_below(traffic, 8) ? 0 : get_random_below(traffic, 300);
    text_printf(text, "$%zu\r\n%05u", NUMBER_DIGITS + repeats * strlen(filler), number);
    for (unsigned i = 0; i < repeats; i++)
        text_add_string(text, filler);
    text_add_string(text, "\r\n");
}

static void write_all(struct traffic *traffic, enum peer_role role, struct text *text)
{
    builder_send_bytes(traffic->connection, role,
                       (struct bytes){(const uint8_t *)text->data, text->size});
    text_free(text);
    builder_advance_time(&traffic->builder, (20 + get_random_below(traffic, 200)) * MICROSECOND);
}

static void send_commands(struct traffic *traffic, unsigned count)
{
    struct text text = {0};
    for (; count; count--, traffic->sent++) {
        const bool has_value = !get_random_below(traffic, 4);
        text_add_string(&text, has_value ? "*3\r\n$6\r\nGETSET\r\n" : "*2\r\n$3\r\nGET\r\n");
        text_printf(&text, "$5\r\n%05u\r\n", traffic->sent);
        if (has_value)
            add_value(traffic, &text, 0);
    }
    write_all(traffic, PEER_CLIENT, &text);
}

static void send_replies(struct traffic *traffic, unsigned count)
{
    struct text text = {0};
    for (; count; count--) {
        if (!get_random_below(traffic, 30))
            text_add_string(&text, ">2\r\n$10\r\ninvalidate\r\n_\r\n");
        add_value(traffic, &text, traffic->replied++);
    }
    write_all(traffic, PEER_SERVER, &text);
}

static struct traffic *generate_traffic(int seed)
{
    struct traffic *traffic = calloc(1, sizeof *traffic);
    ck_assert_ptr_nonnull(traffic);
    traffic->random.seed = (uint64_t)seed;
    traffic->builder.rtt = 100 * MICROSECOND;
    traffic->connection =
        builder_open_connection(&traffic->builder, NULL, seed % 2 ? "192.0.2.1:7001" : NULL);
    const enum client_mode mode = (enum client_mode)(seed % MODE_COUNT);
    while (traffic->sent < COMMANDS || traffic->replied < traffic->sent) {
        const unsigned outstanding = traffic->sent - traffic->replied;
        if (!outstanding ||
            (mode == MODE_MULTIPLEXED && traffic->sent < COMMANDS && get_random_below(traffic, 2)))
            send_commands(traffic, mode == MODE_PIPELINED ? 1 + get_random_below(traffic, 20) : 1);
        else
            send_replies(traffic, get_random_below(traffic, 2)
                                      ? outstanding
                                      : 1 + get_random_below(traffic, outstanding));
    }
    builder_close_connection(traffic->connection, PEER_CLIENT);

    /* The sequence numbers of both directions wrap around. */
    const uint32_t shifts[] = {-traffic->connection->sent[0] + 5000,
                               -traffic->connection->sent[1] + 5000};
    for (size_t i = 0; i < traffic->builder.count; i++) {
        struct segment *segment = &traffic->builder.segments[i];
        const bool from_server = endpoint_equal(&segment->source, &traffic->connection->ends[1]);
        segment->sequence += shifts[from_server];
        segment->acknowledgement += shifts[!from_server];
    }
    return traffic;
}

static void add_part(struct capture_builder *output, struct segment segment, uint32_t start,
                     uint32_t end)
{
    segment.payload += start;
    segment.sequence += start;
    segment.captured = segment.length = end - start;
    builder_add_segment(output, &segment);
}

/* Splits `segment` at random offsets, into parts that may overlap or be duplicated. */
static void add_in_parts(struct traffic *traffic, struct capture_builder *output,
                         struct segment segment)
{
    if (!segment.length)
        builder_add_segment(output, &segment);
    for (uint32_t offset = 0, end; offset < segment.length; offset = end) {
        const uint32_t size = 1 + get_random_below(traffic, get_random_below(traffic, 2) ? 6 : 600);
        end = MIN(offset + size, segment.length);
        const uint32_t start =
            get_random_below(traffic, 5) ? offset : get_random_below(traffic, offset + 1);
        for (unsigned copies = get_random_below(traffic, 10) ? 1 : 2; copies; copies--)
            add_part(output, segment, start, end);
    }
}

/* Swaps segments with nearby ones of either direction; timestamps stay in order. */
static void reorder_segments(struct traffic *traffic, struct capture_builder *builder)
{
    for (size_t i = 3; i + 4 < builder->count; i += 1 + get_random_below(traffic, 6)) {
        struct segment *a = &builder->segments[i];
        struct segment *b = a + 1 + get_random_below(traffic, 4);
        const struct segment first = *a;
        const nanos later = b->time;
        *a = *b;
        *b = first;
        a->time = first.time;
        b->time = later;
    }
}

TEST_EACH(any_segmentation_reordering_or_duplication_gives_the_same_exchanges, SEEDS)
{
    struct traffic *traffic = generate_traffic(_i);
    struct capture_builder damaged = {0};
    for (size_t i = 0; i < traffic->builder.count; i++)
        add_in_parts(traffic, &damaged, traffic->builder.segments[i]);
    reorder_segments(traffic, &damaged);
    struct decode_result *clean = decode_capture(&traffic->builder);
    struct decode_result *result = decode_capture(&damaged);
    ck_assert_uint_eq(clean->paired_count, traffic->sent);
    ck_assert_uint_eq(result->paired_count, traffic->sent);
    ck_assert_msg(strcmp(format_exchanges(result), format_exchanges(clean)) == 0,
                  "the texts differ");
    for (size_t i = 0; i < clean->count; i++) {
        ck_assert_uint_eq(result->exchanges[i].request_bytes, clean->exchanges[i].request_bytes);
        ck_assert_uint_eq(result->exchanges[i].reply_bytes, clean->exchanges[i].reply_bytes);
        ck_assert_uint_eq(result->exchanges[i].answered_count, clean->exchanges[i].answered_count);
    }
    ck_assert(!result->status.incomplete);
    decode_result_destroy(clean);
    decode_result_destroy(result);
    free(traffic);
}

static void assert_no_wrong_pair(const struct decode_result *result)
{
    for (size_t i = 0; i < result->count; i++) {
        const struct exchange *exchange = &result->exchanges[i];
        ck_assert(!(exchange->flags & EXCHANGE_ABANDONED));
        if (!exchange_has_reply(exchange))
            continue;
        const struct bytes key = exchange_get_key(exchange);
        const struct bytes reply = exchange_get_reply(exchange);
        const size_t known_count = MIN(key.size, reply.size);
        ck_assert_msg(exchange->key_count && exchange->reply_type == REPLY_STRING &&
                          memcmp(key.data, reply.data, known_count) == 0,
                      "%s %.*s got %.*s", exchange->command->name, (int)key.size, key.data,
                      (int)known_count, reply.data);
    }
}

enum damage { ONE_PERCENT, TEN_PERCENT, A_THIRD, BURSTS, LATE_START, SNAP_LENGTH, DAMAGE_COUNT };

static void add_damaged(struct traffic *traffic, struct capture_builder *output, enum damage damage)
{
    static const unsigned percents[DAMAGE_COUNT] = {1, 10, 33};
    const struct capture_builder *input = &traffic->builder;
    const uint32_t snap_length =
        damage == SNAP_LENGTH ? 20 + get_random_below(traffic, 200) : UINT32_MAX;
    for (size_t i = damage == LATE_START ? get_random_below(traffic, input->count / 2) : 0;
         i < input->count; i++) {
        struct segment segment = input->segments[i];
        segment.captured = MIN(segment.captured, snap_length);
        if (damage == BURSTS && !get_random_below(traffic, 100))
            i += get_random_below(traffic, 20);
        else if (get_random_below(traffic, 100) >= percents[damage])
            builder_add_segment(output, &segment);
    }
}

TEST_EACH(any_loss_gives_no_wrong_pair, SEEDS)
{
    struct traffic *traffic = generate_traffic(_i);
    for (enum damage damage = 0; damage < DAMAGE_COUNT; damage++) {
        struct capture_builder damaged = {0};
        add_damaged(traffic, &damaged, damage);
        struct decode_result *result = decode_capture(&damaged);
        assert_no_wrong_pair(result);
        if (damage == ONE_PERCENT || damage == LATE_START)
            ck_assert_uint_gt(result->paired_count, result->count / 4);
        decode_result_destroy(result);
    }
    builder_free(&traffic->builder);
    free(traffic);
}
