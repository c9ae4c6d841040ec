/* A TLS client of a real server that records the bytes on its socket. The transcript is replayed to
 * a decoder as segments, so the tests need no capture privileges. */
#pragma once

#include <openssl/ssl.h>

#include "base/text.h"
#include "support/redis.h"

const char *require_tls_redis(void);

struct tls_server {
    struct test_server plain;
    uint16_t port;
    const char *certificate, *key;
};

struct tls_server tls_server_start(void);

struct client_options {
    const char *cipher; /* OpenSSL's name; those of TLS 1.3 begin with TLS_ */
    bool with_certificate;
    const char *groups;
    size_t padding;
    const struct tls_client *resumes;
};

struct socket_write {
    bool from_server;
    size_t end; /* in `transcript` */
};

struct tls_client {
    SSL *ssl;
    int socket;
    struct text transcript, key_log;
    struct socket_write writes[4096];
    size_t write_count;
    size_t handshake_writes;
};

struct tls_client *client_connect(const struct tls_server *server, struct client_options options);
/* Sends one command in as few records as possible. Returns its size. */
size_t client_send(struct tls_client *client, const char *const *arguments);
void client_receive(struct tls_client *client, size_t reply_size);
/* Sets key:SIZE to a value of that size, then gets it. */
void client_set_and_get(struct tls_client *client, size_t size);
void client_close(struct tls_client *client);

/* Returns the size of the reply to a GET. */
size_t get_bulk_size(size_t value_size);
