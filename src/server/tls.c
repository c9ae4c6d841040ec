#include "server/tls.h"

#include <arpa/inet.h>
#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

static bool load_certificates(SSL_CTX *context, const struct url *url, struct error *error)
{
    if (url->ca_path && !SSL_CTX_load_verify_locations(context, url->ca_path, NULL))
        return error_set(error, "cannot read a PEM certificate from the URL's cacert= file");
    if (!url->ca_path && !url->tls_insecure)
        SSL_CTX_set_default_verify_paths(context);
    if (!url->certificate_path)
        return true;
    const char *key_path = url->key_path ? url->key_path : url->certificate_path;
    return (SSL_CTX_use_certificate_chain_file(context, url->certificate_path) &&
            SSL_CTX_use_PrivateKey_file(context, key_path, SSL_FILETYPE_PEM)) ||
           error_set(error, "cannot read a certificate and its key from the URL's cert= and key=");
}

static SSL *create_session(const struct url *url, struct error *error)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context)
        return NULL;
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, url->tls_insecure ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, NULL);
    /* Otherwise a session ticket that wakes poll() would block the read until the timeout. */
    SSL_CTX_clear_mode(context, SSL_MODE_AUTO_RETRY);
    SSL *session = load_certificates(context, url, error) ? SSL_new(context) : NULL;
    SSL_CTX_free(context);
    return session;
}

static bool is_ip_address(const char *host)
{
    struct in6_addr address;
    return inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1;
}

static bool certificate_matches_name(X509 *certificate, const char *name)
{
    return name &&
           (is_ip_address(name) ? X509_check_ip_asc(certificate, name, 0)
                                : X509_check_host(certificate, name, 0,
                                                  X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, NULL)) == 1;
}

/* A managed cluster has one certificate, for the configured name; other clusters have one for each
 * node's address. OpenSSL's own name check cannot accept either a host name or an IP address. */
static bool verify_name(const struct server_connection *connection, struct error *error)
{
    const struct url *url = &connection->url;
    X509 *certificate = sk_X509_value(SSL_get_peer_cert_chain(connection->tls), 0);
    return (certificate && (certificate_matches_name(certificate, url->tls_name) ||
                            certificate_matches_name(certificate, url->tls_node_name))) ||
           error_set(error,
                     "cannot trust the certificate of %s: name mismatch (see sni= in the URL)",
                     connection->name);
}

/* SNI carries host names only. */
static void set_server_name(SSL *session, const struct url *url)
{
    const bool use_node_name = url->tls_node_name && !is_ip_address(url->tls_node_name);
    const char *name = use_node_name ? url->tls_node_name : url->tls_name;
    if (!is_ip_address(name))
        SSL_set_tlsext_host_name(session, name);
}

/* OpenSSL reports a failure through both errno and the thread's error queue. */
static void clear_errors(void)
{
    ERR_clear_error();
    errno = 0;
}

/* Converts the `result` of an OpenSSL I/O call to the conventions of read(). */
static ssize_t convert_result(const SSL *tls, int result)
{
    const int system_error = errno;
    switch (SSL_get_error(tls, result)) {
    case SSL_ERROR_NONE:
        return result;
    case SSL_ERROR_WANT_READ:
    case SSL_ERROR_WANT_WRITE:
        errno = system_error == EAGAIN ? EAGAIN : EINTR;
        return -1;
    default:
        errno = ECONNRESET;
        return -1;
    }
}

static bool perform_handshake(const struct server_connection *connection, struct error *error)
{
    ssize_t result = 0;
    do {
        clear_errors();
        result = convert_result(connection->tls, SSL_connect(connection->tls));
    } while (result < 0 && errno == EINTR);
    if (result > 0)
        return true;
    const long verify_result = SSL_get_verify_result(connection->tls);
    if (verify_result != X509_V_OK && !connection->url.tls_insecure)
        return error_set(error, "cannot trust the certificate of %s: %s (see cacert= in the URL)",
                         connection->name, X509_verify_cert_error_string(verify_result));
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    const bool got_alert = ERR_GET_REASON(ERR_peek_last_error()) > SSL_AD_REASON_OFFSET;
    return error_set(error, "no TLS handshake with %s: %s (%s)", connection->name,
                     reason ? reason : "no response",
                     got_alert ? CLIENT_CERTIFICATE_HINT : "without TLS, write redis://");
}

bool tls_connect(struct server_connection *connection, const struct ssl_st *original,
                 struct error *error)
{
    error_set(error, "cannot initialize OpenSSL");
    connection->tls =
        original ? SSL_new(SSL_get_SSL_CTX(original)) : create_session(&connection->url, error);
    if (!connection->tls || !SSL_set_fd(connection->tls, connection->context->fd))
        return false;
    set_server_name(connection->tls, &connection->url);
    return perform_handshake(connection, error) &&
           (connection->url.tls_insecure || verify_name(connection, error));
}

ssize_t tls_read(struct ssl_st *tls, void *buffer, size_t size)
{
    clear_errors();
    return convert_result(tls, SSL_read(tls, buffer, (int)MIN(size, INT_MAX)));
}

ssize_t tls_write(struct ssl_st *tls, const void *data, size_t size)
{
    clear_errors();
    return convert_result(tls, SSL_write(tls, data, (int)MIN(size, INT_MAX)));
}

void tls_free(struct ssl_st *tls)
{
    SSL_free(tls);
}
