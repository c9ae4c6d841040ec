/* The TLS client for rediss://, on OpenSSL. */
#pragma once

#include <sys/types.h>

#include "server/connection.h"

#define CLIENT_CERTIFICATE_HINT "for a client certificate, see cert= and key= in the URL"

/* Performs the handshake on the connected socket, verifies the server's certificate and sets
 * `connection->tls`. Reuses the TLS context of `original`, unless that is NULL. */
bool tls_connect(struct server_connection *connection, const struct ssl_st *original,
                 struct error *error);

/* Like read() and write(). errno is EAGAIN after a timeout, and EINTR if the call should be
 * repeated. After tls_read() with TLS_RECORD_SIZE bytes, OpenSSL buffers no data that poll() would
 * miss. */
enum { TLS_RECORD_SIZE = 16384 };
ssize_t tls_read(struct ssl_st *tls, void *buffer, size_t size);
ssize_t tls_write(struct ssl_st *tls, const void *data, size_t size);

/* Accepts NULL. */
void tls_free(struct ssl_st *tls);
