#include <ctype.h>
#include <signal.h>

#include "decode/tls/replay.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

#define TLS13 "TLS_AES_128_GCM_SHA256"
#define TLS12 "ECDHE-ECDSA-AES128-GCM-SHA256"

static const char *const ciphers[] = {
    TLS13, "TLS_AES_256_GCM_SHA384",        "TLS_CHACHA20_POLY1305_SHA256",
    TLS12, "ECDHE-ECDSA-AES256-GCM-SHA384", "ECDHE-ECDSA-CHACHA20-POLY1305"};
static const size_t value_sizes[] = {1, 100, 3000, 16384, 100000, 2};
enum { EXCHANGES = 2 * COUNT_OF(value_sizes) };

static struct tls_client *run_workload(const struct tls_server *server,
                                       struct client_options options)
{
    struct tls_client *client = client_connect(server, options);
    for (size_t i = 0; i < COUNT_OF(value_sizes); i++)
        client_set_and_get(client, value_sizes[i]);
    client_close(client);
    return client;
}

static struct tls_client *run_workload_on_new_server(struct client_options options)
{
    static struct tls_server server;
    server = tls_server_start();
    return run_workload(&server, options);
}

static void assert_workload(const struct decode_result *result, enum encryption encryption)
{
    ck_assert_int_eq(find_last_event(result, CONNECTION_CLOSED)->connection.encryption, encryption);
    ck_assert_uint_eq(result->count, EXCHANGES);
    ck_assert(!result->status.incomplete);
    for (size_t i = 0; i < EXCHANGES; i++) {
        const struct exchange *exchange = &result->exchanges[i];
        const size_t size = value_sizes[i / 2];
        ck_assert_uint_eq(exchange->reply_bytes, i % 2 ? get_bulk_size(size) : strlen("+OK\r\n"));
        ck_assert_uint_eq(exchange->answered_count, i);
        ck_assert(exchange->flags & EXCHANGE_STARTS_ROUND_TRIP);
        ck_assert(!(exchange->flags & (EXCHANGE_UNCERTAIN | EXCHANGE_OVERTAKEN)));
        if (encryption == ENCRYPTION_OPAQUE) {
            ck_assert(exchange->flags & EXCHANGE_INFERRED &&
                      exchange_get_stored_size(exchange) == 0);
            ck_assert(exchange->command->id == COMMAND_ENCRYPTED);
        } else {
            ck_assert(exchange->command->id == (i % 2 ? COMMAND_GET : COMMAND_SET));
            ck_assert(
                bytes_equal_ignore_case(exchange_get_key(exchange), test_printf("key:%zu", size)));
        }
    }
}

/* Replays `client` unsplit and in random segments, with and without keys. */
static void assert_decodable(struct tls_client *client)
{
    for (uint64_t seed = 0; seed < 5; seed++) {
        const char *keys = text_get_string(&client->key_log);
        assert_workload(
            replay_transcript(client, (struct replay_options){.key_log = keys, .seed = seed}),
            ENCRYPTION_DECRYPTED);
        const struct decode_result *inferred =
            replay_transcript(client, (struct replay_options){.seed = seed});
        assert_workload(inferred, ENCRYPTION_OPAQUE);
        ck_assert_int_eq(
            find_last_event(inferred, CONNECTION_CLOSED)->connection.handshake_duration,
            (nanos)(client->handshake_writes + 1) * MILLISECOND);
    }
}

TEST_EACH_IF(each_version_and_cipher_also_resumed, COUNT_OF(ciphers), require_tls_redis)
{
    const struct tls_server server = tls_server_start();
    struct tls_client *first =
        run_workload(&server, (struct client_options){.cipher = ciphers[_i]});
    assert_decodable(first);
    struct tls_client *second =
        run_workload(&server, (struct client_options){.cipher = ciphers[_i], .resumes = first});
    ck_assert(SSL_session_reused(second->ssl));
    assert_decodable(second);
}

TEST_EACH_IF(client_certificates, 2, require_tls_redis)
{
    assert_decodable(run_workload_on_new_server(
        (struct client_options){.cipher = _i ? TLS12 : TLS13, .with_certificate = true}));
}

TEST_IF(hello_retry_request, require_tls_redis)
{
    /* The server then lacks the group for which the client sends its only key share. */
    setenv("OPENSSL_CONF",
           temp_write_file("openssl.cnf", "openssl_conf=a\n[a]\nssl_conf=b\n[b]\nsystem_default=c\n"
                                          "[c]\nGroups=P-384\n"),
           1);
    const struct tls_server server = tls_server_start();
    struct tls_client *client =
        run_workload(&server, (struct client_options){.cipher = TLS13, .groups = "P-256:P-384"});
    ck_assert_ptr_nonnull(
        memmem(client->transcript.data, client->transcript.size, "\xcf\x21\xad\x74", 4));
    assert_decodable(client);
}

TEST_IF(padded_records, require_tls_redis)
{
    struct tls_client *client =
        run_workload_on_new_server((struct client_options){.cipher = TLS13, .padding = 256});
    assert_workload(replay_transcript(client, (struct replay_options){.key_log = text_get_string(
                                                                          &client->key_log)}),
                    ENCRYPTION_DECRYPTED);
}

TEST_EACH_IF(a_padded_close_notify_is_not_a_request, 3, require_tls_redis)
{
    static const size_t paddings[] = {64, 256, 4096};
    struct tls_client *client = run_workload_on_new_server(
        (struct client_options){.cipher = TLS13, .padding = paddings[_i]});
    const struct decode_result *result =
        replay_transcript(client, (struct replay_options){.first_write = client->write_count - 5});
    ck_assert_uint_eq(result->count, 2);
    ck_assert_uint_eq(result->paired_count, 2);
}

TEST_IF(key_updates_even_if_one_is_lost, require_tls_redis)
{
    const struct tls_server server = tls_server_start();
    struct tls_client *client = client_connect(&server, (struct client_options){.cipher = TLS13});
    size_t third_update = 0;
    for (size_t i = 0; i < COUNT_OF(value_sizes); i++) {
        ck_assert(SSL_key_update(client->ssl, SSL_KEY_UPDATE_REQUESTED));
        third_update = i == 2 ? client->write_count : third_update;
        client_set_and_get(client, value_sizes[i]);
    }
    struct replay_options options = {.key_log = text_get_string(&client->key_log)};
    assert_workload(replay_transcript(client, options), ENCRYPTION_DECRYPTED);

    options.lost_from = third_update;
    options.lost_to = third_update + 1;
    const struct decode_result *result = replay_transcript(client, options);
    ck_assert_uint_eq(result->count, EXCHANGES - 1);
    ck_assert_uint_eq(result->exchanges[EXCHANGES - 2].reply_bytes, get_bulk_size(2));
    ck_assert(result->status.incomplete);
}

TEST_EACH_IF(loss_never_pairs_wrongly_and_decryption_resumes, 2, require_tls_redis)
{
    const struct tls_server server = tls_server_start();
    struct tls_client *client =
        client_connect(&server, (struct client_options){.cipher = _i ? TLS12 : TLS13});
    for (size_t i = 1; i <= 200; i++)
        client_set_and_get(client, i % 20 ? i : i * 200);
    for (uint64_t seed = 1; seed <= 20; seed++) {
        const struct decode_result *result = replay_transcript(
            client, (struct replay_options){.key_log = text_get_string(&client->key_log),
                                            .seed = seed,
                                            .loss_percent = 2});
        size_t paired = 0;
        for (size_t i = 0; i < result->count; i++) {
            const struct exchange *exchange = &result->exchanges[i];
            if (exchange->command->id != COMMAND_GET || !exchange_has_reply(exchange))
                continue;
            ck_assert(bytes_equal_ignore_case(exchange_get_key(exchange),
                                              test_printf("key:%u", exchange->reply_elements)));
            paired++;
        }
        ck_assert_uint_gt(paired, 130);
        ck_assert(result->status.incomplete);
        ck_assert_int_eq(find_last_event(result, CONNECTION_CLOSED)->connection.encryption,
                         ENCRYPTION_DECRYPTED);
    }
}

TEST_EACH_IF(key_logs_may_be_embedded_late_or_edited, 2, require_tls_redis)
{
    struct tls_client *client =
        run_workload_on_new_server((struct client_options){.cipher = _i ? TLS12 : TLS13});
    const char *keys = text_get_string(&client->key_log);
    struct text edited = {0};
    text_add_string(&edited, "\xef\xbb\xbf");
    for (const char *offset = keys; offset[1]; offset++)
        text_printf(&edited, *offset == '\n' ? " \r\n# remark\r\n%c" : "%c", toupper(*offset));
    const struct replay_options variants[] = {
        {.key_log = keys, .embedded = true},
        {.key_log = keys, .key_log_at = client->write_count - 3},
        {.key_log = text_get_string(&edited)},
        {.key_log = keys, .port = 10443},
    };
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        assert_workload(replay_transcript(client, variants[i]), ENCRYPTION_DECRYPTED);
    text_free(&edited);
}

static void assert_falls_back(const struct tls_client *client, const char *keys, const char *code,
                              const char *cause)
{
    const struct decode_result *result =
        replay_transcript(client, (struct replay_options){.key_log = keys});
    assert_workload(result, ENCRYPTION_OPAQUE);
    assert_contains(find_diagnostic(result, code)->text, "1 TLS connection (from local:40000)");
    assert_contains(find_diagnostic(result, code)->text, cause);
}

TEST_EACH_IF(a_wrong_or_missing_key_is_reported_and_inference_is_used, 2, require_tls_redis)
{
    const struct tls_server server = tls_server_start();
    const struct client_options options = {.cipher = _i ? TLS12 : TLS13};
    struct tls_client *client = run_workload(&server, options);
    assert_falls_back(client, text_get_string(&run_workload(&server, options)->key_log),
                      "tls-key-missing", "no key for");
    assert_falls_back(client, "-----BEGIN PRIVATE KEY-----\n", "tls-key-missing", "holds no line");
    char *wrong = test_printf("%s", text_get_string(&client->key_log));
    for (char *end = wrong; (end = strchr(end, '\n')); end++)
        end[-1] = end[-1] == '0' ? '1' : '0';
    assert_falls_back(client, wrong, "tls-key-wrong", "does not decrypt");
}

TEST_IF(an_unsupported_cipher_is_inferred, require_tls_redis)
{
    struct tls_client *client =
        run_workload_on_new_server((struct client_options){.cipher = "ECDHE-ECDSA-AES128-SHA256"});
    const struct decode_result *result = replay_transcript(
        client, (struct replay_options){.key_log = text_get_string(&client->key_log)});
    ck_assert_uint_eq(result->count, EXCHANGES);
    assert_contains(find_diagnostic(result, "tls-cipher-unsupported")->text, "AES-GCM");
}

TEST_IF(inference_needs_no_handshake, require_tls_redis)
{
    struct tls_client *client =
        run_workload_on_new_server((struct client_options){.cipher = TLS13});
    const struct decode_result *result = replay_transcript(
        client, (struct replay_options){.key_log = text_get_string(&client->key_log),
                                        .first_write = client->write_count - 5});
    ck_assert_uint_eq(result->count, 2);
    ck_assert_uint_eq(result->exchanges[1].reply_bytes, get_bulk_size(2));
    ck_assert_int_eq(exchange_get_latency(&result->exchanges[1]), MILLISECOND);
    assert_contains(find_diagnostic(result, "tls-handshake-missed")->text,
                    "before the client connects");
}

TEST_IF(pipelined_requests_are_one_exchange, require_tls_redis)
{
    const struct tls_server server = tls_server_start();
    struct tls_client *client = client_connect(&server, (struct client_options){.cipher = TLS13});
    size_t sent = 0;
    for (int i = 0; i < 10; i++)
        sent += client_send(client, ARGV("PING"));
    client_receive(client, 10 * strlen("+PONG\r\n"));
    const struct decode_result *result = replay_transcript(client, (struct replay_options){0});
    ck_assert_uint_eq(result->count, 1);
    ck_assert_uint_eq(result->exchanges->request_bytes, sent);
    ck_assert_uint_eq(result->exchanges->reply_bytes, 10 * strlen("+PONG\r\n"));
    ck_assert(result->exchanges->flags & EXCHANGE_OVERTAKEN);
}

TEST_IF(tls_on_another_port_is_only_listed, require_tls_redis)
{
    struct tls_client *client =
        run_workload_on_new_server((struct client_options){.cipher = TLS13});
    for (int with_keys = 0; with_keys < 2; with_keys++) {
        const struct decode_result *result = replay_transcript(
            client, (struct replay_options){
                        .port = 443, .key_log = with_keys ? "" : NULL, .embedded = true});
        ck_assert(result->count == 0 && result->opened_count == 0);
        assert_contains(find_diagnostic(result, "tls-other")->text, "port 443");
    }
}

TEST(an_inferred_request_has_its_ack_delay)
{
    const struct bytes record = {(const uint8_t *)test_printf("\x17\x03\x03\x01\x01%0257d", 0),
                                 262};
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *connection = builder_open_connection(&builder, NULL, "192.0.2.1:6380");
    builder_send_bytes(connection, PEER_CLIENT, record);
    builder_advance_time(&builder, 41 * MILLISECOND);
    builder_send_flag(connection, PEER_SERVER, TCP_ACK);
    builder_send_bytes(connection, PEER_CLIENT, record);
    builder_send_bytes(connection, PEER_SERVER, record);
    struct decode_result *result = decode_capture(&builder);
    ck_assert_uint_eq(result->paired_count, 1);
    ck_assert_uint_eq(result->last.ack_delay_ms, 40);
    decode_result_destroy(result);
}

static const char *require_live_tls(void)
{
    return require_capture() ? require_capture() : require_tls_redis();
}

TEST_IF(live_with_a_growing_key_log_that_no_output_shows, require_live_tls)
{
    const struct tls_server server = tls_server_start();
    const struct process report =
        START_RESPSCOPE("report", "-i", "lo", "--port", test_printf("%u", server.port), "--keylog",
                        temp_write_file("keys", ""), "--format", "json", "--values");
    process_wait_for_text(&report, "listening on lo");
    struct tls_client *client = client_connect(&server, (struct client_options){.cipher = TLS13});
    const char *keys = text_get_string(&client->key_log);
    temp_write_file("keys", keys);
    for (int i = 0; i < 300; i++) {
        client_send(client, ARGV("GET", test_printf("user:%d", i)));
        client_receive(client, strlen("$-1\r\n"));
    }
    const struct process_result result = process_stop(&report, SIGINT);
    assert_status(result, 0);
    assert_contains(result.out, "GET user:*");
    assert_contains(result.out, "Decrypted 1 TLS connection");
    assert_not_contains(result.out, test_printf("%.16s", strrchr(keys, ' ') + 1));
}
