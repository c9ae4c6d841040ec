/* Fuzzes TLS records, key logs and inference through the decoder. The first byte selects the
 * scenario. Each later step is a byte of flags, a size and that many bytes. A step can be encrypted
 * with the right key, so that the code after decryption is reached too. */
#include <openssl/evp.h>
#include <stdlib.h>

#include "decode/decoder.h"
#include "decode/tls/cipher.h"
#include "tcp/flow_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum scenario { WITH_KEYS = 1, WITH_HELLOS = 2, ON_OTHER_PORT = 4, AS_TLS12 = 8 };
enum step {
    FROM_SERVER = 1,
    ENCRYPTED = 2,
    FRAMED = 4,
    LOST = 8,
    TRUNCATE = 16,
    LATE = 32,
    KEY_LOG = 64
};
enum { TAG_SIZE = 16, SUITE_TLS13 = 0x1301, SUITE_TLS12 = 0xc02f };

#define ZEROS "0000000000000000000000000000000000000000000000000000000000000000"

struct fuzz_state {
    struct decoder *decoder;
    struct flow_table *flow_table;
    struct endpoint ends[2];
    uint32_t positions[2];
    uint64_t sequences[2];
    nanos time;
};

static struct batch *discard_batch(void *context, struct batch *filled)
{
    static struct batch batch;
    (void)context, (void)filled;
    return &batch;
}

static void send_segment(struct fuzz_state *state, unsigned step, uint8_t flags, struct bytes bytes)
{
    const unsigned side = step & FROM_SERVER;
    state->time += step & LATE ? 700 * MILLISECOND : MILLISECOND;
    const struct segment segment = {.time = state->time,
                                    .payload = bytes.data,
                                    .captured = (uint32_t)bytes.size / (step & TRUNCATE ? 2 : 1),
                                    .length = (uint32_t)bytes.size,
                                    .sequence = state->positions[side],
                                    .acknowledgement = state->positions[!side],
                                    .source = state->ends[side],
                                    .destination = state->ends[!side],
                                    .window = bytes.size == 0 && step & TRUNCATE ? 0 : 1000,
                                    .flags = flags};
    state->positions[side] += segment.length + (flags & TCP_SYN ? 1 : 0);
    if (!(step & LOST))
        flow_table_add_segment(state->flow_table, &segment);
}

/* Both directions have the secret of all zeros. The body's last byte is its true type. */
static void encrypt_record(uint8_t *record, int size, uint64_t sequence)
{
    static struct crypto_algorithms algorithms;
    static struct tls_cipher cipher;
    if (!cipher.context)
        cipher_init(&cipher, &algorithms, &(struct tls_handshake){.suite = SUITE_TLS13},
                    &(struct session_secrets){.client.size = 32}, TLS_CLIENT);
    uint8_t nonce[NONCE_SIZE];
    for (int i = 0; i < NONCE_SIZE; i++, sequence >>= 8)
        nonce[NONCE_SIZE - 1 - i] = cipher.nonce[NONCE_SIZE - 1 - i] ^ (uint8_t)sequence;
    uint8_t *body = record + RECORD_HEADER_SIZE;
    int written = 0;
    if (!EVP_EncryptInit_ex2(cipher.context, NULL, NULL, nonce, NULL) ||
        !EVP_EncryptUpdate(cipher.context, NULL, &written, record, RECORD_HEADER_SIZE) ||
        !EVP_EncryptUpdate(cipher.context, body, &written, body, size) ||
        !EVP_EncryptFinal_ex(cipher.context, body + size, &written) ||
        !EVP_CIPHER_CTX_ctrl(cipher.context, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, body + size))
        abort();
}

static void run_step(struct fuzz_state *state, unsigned step, struct bytes bytes)
{
    const size_t size = bytes.size + TAG_SIZE;
    uint8_t record[RECORD_HEADER_SIZE + UINT8_MAX + TAG_SIZE] = {
        RECORD_DATA, 3, 3, (uint8_t)(size >> 8), (uint8_t)size};
    memcpy(record + RECORD_HEADER_SIZE, bytes.data, bytes.size);
    if (step & ENCRYPTED)
        encrypt_record(record, (int)bytes.size, state->sequences[step & FROM_SERVER]++);
    if (step & KEY_LOG)
        decoder_add_key_log(state->decoder, bytes);
    else if (step & (ENCRYPTED | FRAMED))
        send_segment(state, step, TCP_ACK | TCP_PSH,
                     (struct bytes){record, RECORD_HEADER_SIZE + size});
    else
        send_segment(state, step, TCP_ACK, bytes);
}

static void send_hellos(struct fuzz_state *state, uint16_t suite)
{
    enum { SIZE = 41 };
    uint8_t hello[RECORD_HEADER_SIZE + SIZE] = {RECORD_HANDSHAKE, 3, 3, 0, SIZE, CLIENT_HELLO};
    send_segment(state, 0, TCP_ACK, (struct bytes){hello, sizeof hello});
    hello[RECORD_HEADER_SIZE] = SERVER_HELLO;
    hello[sizeof hello - 2] = (uint8_t)(suite >> 8);
    hello[sizeof hello - 1] = (uint8_t)suite;
    send_segment(state, FROM_SERVER, TCP_ACK, (struct bytes){hello, sizeof hello});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    const unsigned scenario = data[0];
    struct error error;
    struct fuzz_state state = {
        .decoder = decoder_create(&(struct decoder_options){0},
                                  (struct batch_sink){NULL, discard_batch}, &error),
        .ends = {{.port = 40000}, {.port = scenario & ON_OTHER_PORT ? 443 : 6380}},
        .time = SECOND};
    state.flow_table = flow_table_create(decoder_get_stream_consumer(state.decoder));
    if (scenario & WITH_KEYS)
        decoder_add_key_log(state.decoder,
                            bytes_from_string("CLIENT_TRAFFIC_SECRET_0 " ZEROS " " ZEROS "\n"
                                              "SERVER_TRAFFIC_SECRET_0 " ZEROS " " ZEROS "\n"
                                              "CLIENT_RANDOM " ZEROS " " ZEROS
                                              "00000000000000000000000000000000"));
    if (scenario & WITH_HELLOS) {
        send_segment(&state, 0, TCP_SYN, (struct bytes){data, 0});
        send_segment(&state, FROM_SERVER, TCP_SYN | TCP_ACK, (struct bytes){data, 0});
        send_hellos(&state, scenario & AS_TLS12 ? SUITE_TLS12 : SUITE_TLS13);
    }
    for (size_t offset = 1; size - offset >= 2;) {
        const struct bytes bytes = {data + offset + 2, MIN(data[offset + 1], size - offset - 2)};
        run_step(&state, data[offset], bytes);
        offset += 2 + bytes.size;
    }
    flow_table_finish(state.flow_table);
    flow_table_destroy(state.flow_table);
    decoder_finish(state.decoder);
    decoder_get_status(state.decoder, &(struct capture_status){0});
    decoder_destroy(state.decoder);
    return 0;
}
