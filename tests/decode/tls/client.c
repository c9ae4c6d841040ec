#include "decode/tls/client.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "base/arena.h"
#include "support/loopback.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

const char *require_tls_redis(void)
{
    return require_redis() ? require_redis() : require_program("openssl");
}

struct tls_server tls_server_start(void)
{
    struct tls_server server = {.port = find_free_port(),
                                .certificate = temp_get_path("certificate.pem"),
                                .key = temp_get_path("key.pem")};
    const struct process_result made =
        RUN("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", "/CN=test", "-keyout", server.key, "-out", server.certificate);
    assert_status(made, 0);
    server.plain = test_server_start(
        NULL, ARGV("--tls-port", test_printf("%u", server.port), "--tls-cert-file",
                   server.certificate, "--tls-key-file", server.key, "--tls-ca-cert-file",
                   server.certificate, "--tls-auth-clients", "optional"));
    redisFree(server.plain.control);
    server.plain.control = NULL;
    return server;
}

static void record_write(struct tls_client *client, bool from_server, const void *data, size_t size)
{
    ck_assert_uint_lt(client->write_count, COUNT_OF(client->writes));
    text_add_bytes(&client->transcript, data, size);
    client->writes[client->write_count++] =
        (struct socket_write){from_server, client->transcript.size};
}

static void flush_output(struct tls_client *client)
{
    char *data = NULL;
    const long size = BIO_get_mem_data(SSL_get_wbio(client->ssl), &data);
    if (size == 0)
        return;
    ck_assert_int_eq(write(client->socket, data, (size_t)size), size);
    record_write(client, false, data, (size_t)size);
    (void)BIO_reset(SSL_get_wbio(client->ssl));
}

/* Reads one record at a time, so that the transcript does not depend on timing. */
static void receive_record(struct tls_client *client, int result)
{
    uint8_t record[5 + UINT16_MAX];
    ck_assert_int_eq(SSL_get_error(client->ssl, result), SSL_ERROR_WANT_READ);
    flush_output(client);
    ck_assert_int_eq(recv(client->socket, record, 5, MSG_WAITALL), 5);
    const uint16_t size = read_be16(record + 3);
    ck_assert_int_eq(recv(client->socket, record + 5, size, MSG_WAITALL), size);
    record_write(client, true, record, 5U + size);
    BIO_write(SSL_get_rbio(client->ssl), record, 5 + size);
}

static void log_key(const SSL *ssl, const char *line)
{
    struct tls_client *client = SSL_get_app_data(ssl);
    text_printf(&client->key_log, "%s\n", line);
}

static SSL *create_ssl(const struct tls_server *server, struct client_options options)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL_CTX_set_keylog_callback(context, log_key);
    if (strncmp(options.cipher, "TLS_", 4) == 0)
        ck_assert(SSL_CTX_set_ciphersuites(context, options.cipher));
    else
        ck_assert(SSL_CTX_set_cipher_list(context, options.cipher) &&
                  SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION));
    if (options.with_certificate)
        ck_assert(SSL_CTX_use_certificate_file(context, server->certificate, SSL_FILETYPE_PEM) &&
                  SSL_CTX_use_PrivateKey_file(context, server->key, SSL_FILETYPE_PEM));
    if (options.groups)
        ck_assert(SSL_CTX_set1_groups_list(context, options.groups));
    SSL_CTX_set_block_padding(context, options.padding);
    SSL *ssl = SSL_new(context);
    SSL_CTX_free(context);
    SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    if (options.resumes)
        ck_assert(SSL_set_session(ssl, SSL_get_session(options.resumes->ssl)));
    return ssl;
}

struct tls_client *client_connect(const struct tls_server *server, struct client_options options)
{
    static struct arena clients;
    struct tls_client *client = arena_allocate(&clients, 1, sizeof *client);
    const struct sockaddr_in address = get_loopback_address(server->port);
    client->socket = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(client->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    ck_assert_int_eq(connect(client->socket, (const struct sockaddr *)&address, sizeof address), 0);
    client->ssl = create_ssl(server, options);
    SSL_set_app_data(client->ssl, client);
    for (int result; (result = SSL_connect(client->ssl)) != 1;)
        receive_record(client, result);
    flush_output(client);
    client->handshake_writes = client->write_count;
    return client;
}

size_t client_send(struct tls_client *client, const char *const *arguments)
{
    int count = 0;
    while (arguments[count])
        count++;
    char *request = NULL;
    const int size = (int)redisFormatCommandArgv(&request, count, (const char **)arguments, NULL);
    ck_assert_int_eq(SSL_write(client->ssl, request, size), size);
    redisFreeCommand(request);
    flush_output(client);
    return (size_t)size;
}

void client_receive(struct tls_client *client, size_t reply_size)
{
    char reply[4096];
    while (reply_size) {
        const int result = SSL_read(client->ssl, reply, (int)MIN(sizeof reply, reply_size));
        if (result > 0)
            reply_size -= (size_t)result;
        else
            receive_record(client, result);
    }
}

size_t get_bulk_size(size_t value_size)
{
    return strlen(test_printf("$%zu\r\n\r\n", value_size)) + value_size;
}

void client_set_and_get(struct tls_client *client, size_t size)
{
    const char *key = test_printf("key:%zu", size);
    client_send(client, ARGV("SET", key, test_printf("%0*d", (int)size, 0)));
    client_receive(client, strlen("+OK\r\n"));
    client_send(client, ARGV("GET", key));
    client_receive(client, get_bulk_size(size));
}

void client_close(struct tls_client *client)
{
    SSL_shutdown(client->ssl);
    flush_output(client);
    close(client->socket);
}
