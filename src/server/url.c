#include "server/url.h"

#include <stdlib.h>

#include "base/ascii.h"
#include "base/text.h"
#include "base/units.h"

enum { DEFAULT_PORT = 6379 };

/* Decodes `string` in place. A % that starts no escape is kept. */
static char *percent_decode(char *string)
{
    char *out = string;
    for (const char *in = string; *in; in++) {
        if (in[0] == '%' && is_hex_digit(in[1]) && is_hex_digit(in[2])) {
            *out++ = (char)parse_hex_pair(in[1], in[2]);
            in += 2;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return string;
}

/* Terminates the string at `separator` and returns the remainder; NULL if `separator` is NULL. */
static char *split_string(char *separator)
{
    if (!separator)
        return NULL;
    *separator = '\0';
    return separator + 1;
}

/* As in redis-cli, `credentials` without a colon are the password. */
static void parse_credentials(struct url *url, char *credentials)
{
    char *password = split_string(strchr(credentials, ':'));
    if (password && *credentials)
        url->user = percent_decode(credentials);
    password = password ? password : credentials;
    if (*password)
        url->password = percent_decode(password);
}

static bool parse_database(struct url *url, const char *string, struct error *error)
{
    uint64_t database = 0;
    if (!parse_count(string, &database) || database > INT32_MAX)
        return error_set(error, "the URL's database is not a number");
    url->database = (uint32_t)database;
    return true;
}

static bool parse_address(struct url *url, char *address, struct error *error)
{
    const char *database = split_string(strchr(address, '/'));
    char *after_bracket = address[0] == '[' ? split_string(strchr(address, ']')) : NULL;
    const char *port_text = split_string(strchr(after_bracket ? after_bracket : address, ':'));
    url->host = url->tls_name = percent_decode(after_bracket ? address + 1 : address);
    if (!*url->host)
        return error_set(error, "the URL names no host (write an IPv6 address in brackets)");

    uint64_t port = DEFAULT_PORT;
    if (port_text && (!parse_count(port_text, &port) || port == 0 || port > UINT16_MAX))
        return error_set(error, "the URL's port is not a number from 1 to 65535");
    url->port = (uint16_t)port;
    return !database || !*database || parse_database(url, database, error);
}

static bool parse_parameter(struct url *url, const char *name, const char *value,
                            struct error *error)
{
    const struct {
        const char *name, **field;
    } strings[] = {{"user", &url->user},      {"password", &url->password},
                   {"cacert", &url->ca_path}, {"cert", &url->certificate_path},
                   {"key", &url->key_path},   {"sni", &url->tls_name}};
    for (size_t i = 0; value && i < COUNT_OF(strings); i++)
        if (strcmp(name, strings[i].name) == 0) {
            *strings[i].field = value;
            return true;
        }
    if (value && strcmp(name, "db") == 0)
        return parse_database(url, value, error);
    if (value && strcmp(name, "timeout") == 0)
        return (parse_duration(value, &url->timeout) && url->timeout >= MILLISECOND) ||
               error_set(error, "the URL's timeout is not a duration such as 500ms");
    if (!value && strcmp(name, "insecure") == 0) {
        url->tls_insecure = true;
        return true;
    }
    return error_set(error, "after ? a URL takes only db=, user=, password=, timeout=, cacert=, "
                            "cert=, key=, sni= and insecure");
}

static bool parse_query(struct url *url, char *query, struct error *error)
{
    while (query && *query) {
        char *name = strsep(&query, "&");
        char *value = split_string(strchr(name, '='));
        if (!parse_parameter(url, name, value ? percent_decode(value) : NULL, error))
            return false;
    }
    return true;
}

/* Returns the last @ before any password= parameter, so that a password needs no escaping. */
static char *find_credentials_end(char *rest)
{
    char *at_sign = rest[0] == '/' ? NULL : strrchr(rest, '@');
    const char *query = strchr(rest, '?');
    const char *parameter = query ? strstr(query, "password=") : NULL;
    return at_sign && parameter && parameter < at_sign ? memrchr(rest, '@', (size_t)(query - rest))
                                                       : at_sign;
}

bool url_parse(struct url *url, const char *string, const char *fallback_password,
               struct arena *arena, struct error *error)
{
    *url = (struct url){.timeout = DEFAULT_TIMEOUT};
    const char *separator = strstr(string, "://");
    const struct bytes scheme = {(const uint8_t *)string,
                                 separator ? (size_t)(separator - string) : 0};
    const bool is_unix = bytes_equal_ignore_case(scheme, "unix");
    url->tls =
        bytes_equal_ignore_case(scheme, "rediss") || bytes_equal_ignore_case(scheme, "valkeys");
    if (!separator || !(is_unix || url->tls || bytes_equal_ignore_case(scheme, "redis") ||
                        bytes_equal_ignore_case(scheme, "valkey")))
        return error_set(error, "a server's URL is redis://HOST:PORT, rediss://HOST:PORT or "
                                "unix:///PATH");

    char *rest = arena_copy_string(arena, separator + strlen("://"));
    char *address = split_string(find_credentials_end(rest));
    if (address)
        parse_credentials(url, rest);
    else
        address = rest;
    char *query = split_string(strchr(address, '?'));
    if (is_unix && address[0] != '/')
        return error_set(error, "a socket's URL has an absolute path: unix:///run/redis.sock");
    if (is_unix)
        url->socket_path = percent_decode(address);
    if ((!is_unix && !parse_address(url, address, error)) || !parse_query(url, query, error))
        return false;
    if (!url->tls && (url->ca_path || url->certificate_path || url->key_path))
        return error_set(error, "cacert=, cert= and key= need a rediss:// URL");
    if (!url->password && fallback_password && *fallback_password)
        url->password = fallback_password;
    return true;
}

bool url_parse_option(struct url *url, const char *option_name, const char *string,
                      struct arena *arena, struct error *error)
{
    return url_parse(url, string, getenv("REDISCLI_AUTH"), arena, error) ||
           error_set(error, "%s: %s", option_name, error->message);
}

const char *url_get_display_name(const struct url *url, struct arena *arena)
{
    struct text escaped = {0};
    text_add_escaped(&escaped, bytes_from_string(url->host ? url->host : url->socket_path));
    const char *host = text_get_string(&escaped);
    const char *name =
        !url->host ? arena_copy_string(arena, host)
                   : arena_printf(arena, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, url->port);
    text_free(&escaped);
    return name;
}
