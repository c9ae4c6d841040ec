/* A server's address, credentials and TLS options: redis://, rediss:// and unix://. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"

struct url {
    const char *host; /* NULL for a Unix socket */
    uint16_t port;
    const char *socket_path;
    const char *user, *password; /* either may be NULL */
    uint32_t database;
    nanos timeout; /* for connecting, and for each reply */

    bool tls, tls_insecure;
    const char *tls_name; /* the name that the server's certificate must have: sni=, or the host */
    const char *tls_node_name; /* also accepted: a node's address from CLUSTER SLOTS; or NULL */
    const char *ca_path, *certificate_path, *key_path;
};

#define DEFAULT_TIMEOUT (5 * SECOND)

/* Parses `string` into `url`, with strings in `arena`. `fallback_password`, which may be NULL, is
 * used if `string` has none. No error quotes `string`: a malformed URL can contain its password
 * anywhere. */
bool url_parse(struct url *url, const char *string, const char *fallback_password,
               struct arena *arena, struct error *error);

/* Calls url_parse() with $REDISCLI_AUTH as the fallback password, and prefixes an error with
 * `option_name`, such as "--server". */
bool url_parse_option(struct url *url, const char *option_name, const char *string,
                      struct arena *arena, struct error *error);

/* Returns "cache.example:6379" or the socket path: printable, and without credentials. */
const char *url_get_display_name(const struct url *url, struct arena *arena);
