/* rediss:// against real servers. */
#include <signal.h>

#include "server/fixtures.h"

struct certificate {
    const char *path, *key_path;
};

static const char *require_tls_server(void)
{
    return require_redis() ? require_redis() : require_program("openssl");
}

/* Creates a self-signed certificate. `alt_names` is like "IP:127.0.0.1,DNS:cache.test". */
static struct certificate create_certificate(const char *name, const char *alt_names)
{
    const struct certificate certificate = {temp_get_path(test_printf("%s.crt", name)),
                                            temp_get_path(test_printf("%s.key", name))};
    const struct process_result result =
        RUN("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-keyout", certificate.key_path, "-out", certificate.path, "-subj",
            test_printf("/O=%s", name), "-addext", test_printf("subjectAltName=%s", alt_names));
    assert_status(result, 0);
    return certificate;
}

#define TLS_ARGUMENTS(port, certificate, ca_path, ...)                                             \
    ARGV("--tls-port", port, "--tls-cert-file", (certificate).path, "--tls-key-file",              \
         (certificate).key_path, "--tls-ca-cert-file", ca_path, __VA_ARGS__)

/* Starts a server that requires `certificate` from its clients too, and whose `url` trusts and
 * presents it. Only `control` is connected without TLS. */
static struct test_server start_tls_only_server(struct certificate certificate,
                                                const char *protocol)
{
    const char *port = test_printf("%u", find_free_port());
    struct test_server server = test_server_start(
        NULL, TLS_ARGUMENTS(port, certificate, certificate.path, "--tls-protocols", protocol));
    ck_assert_str_eq(redis_call(server.control, "CONFIG SET port 0"), "OK");
    server.port_text = port;
    server.url = test_printf("rediss://127.0.0.1:%s?cacert=%s&cert=%s&key=%s", port,
                             certificate.path, certificate.path, certificate.key_path);
    return server;
}

static const char *const protocols[] = {"TLSv1.2", "TLSv1.3"};

TEST_EACH_IF(every_option_reaches_a_tls_only_server, COUNT_OF(protocols), require_tls_server)
{
    struct test_server server =
        start_tls_only_server(create_certificate("server", "IP:127.0.0.1"), protocols[_i]);
    assert_reachable(server.url);

    json_t *report = json_parse_output(RESPSCOPE("report", "-r", get_sample_path("loop-slow"),
                                                 "--server", server.url, "--format", "json"));
    ck_assert(json_find_item(json_get_path(report, "server_facts"), "name", "version"));

    const struct process monitor =
        START_RESPSCOPE("dump", "--monitor", server.url, "--duration", "60");
    process_wait_for_text(&monitor, "listening on");
    redis_call(server.control, "SET large %s", test_printf("%100000s", "")); /* several records */
    redis_call(server.control, "GET marker");
    process_wait_for_text(&monitor, "GET marker");
    const struct process_result result = process_stop(&monitor, SIGINT);
    assert_status(result, 0);
    test_server_stop(&server);
}
END_TEST

TEST_IF(large_pipelines_and_replies_cross_tls_records, require_tls_server)
{
    struct test_server server =
        start_tls_only_server(create_certificate("server", "IP:127.0.0.1"), "TLSv1.3");
    json_t *proof =
        json_parse_output(RESPSCOPE("prove", "-r", get_sample_path("batch-slow"), "--server",
                                    server.url, "--scratch", "--format", "json"));
    ck_assert(json_is_real(json_get_path(proof, "experiments/0/measured_saving_s")));
    ck_assert_str_eq(redis_call(server.control, "DBSIZE"), "0");
    test_server_stop(&server);
}
END_TEST

TEST_EACH_IF(certificates_are_verified, COUNT_OF(protocols), require_tls_server)
{
    const struct certificate certificate = create_certificate("server", "DNS:cache.test");
    struct test_server server = start_tls_only_server(certificate, protocols[_i]);
    assert_unreachable(server.url, "name mismatch");
    assert_unreachable(test_printf("%s&sni=other.test", server.url), "name mismatch");
    assert_reachable(test_printf("%s&sni=cache.test", server.url));

    const char *url = test_printf("rediss://:s3cret@127.0.0.1:%s?sni=cache.test", server.port_text);
    const char *untrusting_url =
        test_printf("%s&cert=%s&key=%s", url, certificate.path, certificate.key_path);
    assert_unreachable(untrusting_url, "cannot trust");
    ck_assert_uint_eq(test_server_count_calls(&server, "auth"), 0);
    assert_reachable(test_printf("%s&insecure", untrusting_url));
    assert_unreachable(test_printf("%s&insecure", url), "cert= and key=");
    assert_unreachable(test_printf("%s&cacert=%s", url, temp_get_path("absent")), "cacert= file");
    test_server_stop(&server);
}
END_TEST

TEST_IF(the_wrong_scheme_gets_a_hint, require_tls_server)
{
    struct test_server tls_server =
        start_tls_only_server(create_certificate("server", "IP:127.0.0.1"), "TLSv1.3");
    assert_unreachable(test_printf("redis://127.0.0.1:%s", tls_server.port_text),
                       "write rediss://");
    test_server_stop(&tls_server);

    struct test_server server = test_server_start(NULL, NULL);
    assert_unreachable(test_printf("rediss://127.0.0.1:%u?timeout=200ms", server.port),
                       "write redis://");
    test_server_stop(&server);
}
END_TEST

TEST_IF(a_tls_server_that_stops_replying_times_out, require_tls_server)
{
    struct test_server server =
        start_tls_only_server(create_certificate("server", "IP:127.0.0.1"), "TLSv1.3");
    redis_call(server.control, "CLIENT PAUSE 100000");
    assert_unreachable(test_printf("%s&timeout=1s", server.url), "timed out");
    test_server_stop(&server);
}
END_TEST

/* The URL names cache.test, and CLUSTER SLOTS lists both nodes as 127.0.0.1. */
static const struct {
    const char *alt_names;
    bool is_trusted;
} second_nodes[] = {{"DNS:cache.test", true}, {"IP:127.0.0.1", true}, {"DNS:other.test", false}};

TEST_EACH_IF(a_node_certificate_names_the_configured_host_or_the_node, COUNT_OF(second_nodes),
             require_tls_server)
{
    const struct certificate first = create_certificate("first", "DNS:cache.test");
    const struct certificate second = create_certificate("second", second_nodes[_i].alt_names);
    const char *ca_path = temp_write_file(
        "ca.pem", test_printf("%s%s", file_read(first.path, NULL), file_read(second.path, NULL)));
    const char *ports[] = {test_printf("%u", find_free_port()),
                           test_printf("%u", find_free_port())};
    struct test_server nodes[NODE_COUNT];
    start_cluster(nodes, (const char *const *const[]){
                             TLS_ARGUMENTS(ports[0], first, ca_path, "--tls-cluster", "yes"),
                             TLS_ARGUMENTS(ports[1], second, ca_path, "--tls-cluster", "yes")});

    const char *url = test_printf("rediss://127.0.0.1:%s?sni=cache.test&cacert=%s&cert=%s&key=%s",
                                  ports[0], ca_path, first.path, first.key_path);
    if (second_nodes[_i].is_trusted)
        assert_reachable(url);
    else
        assert_server_error(url, "server-refused", "name mismatch");
    ck_assert_int_eq(test_server_count_calls(&nodes[1], "get") > 0, second_nodes[_i].is_trusted);
    stop_cluster(nodes);
}
END_TEST
