#include "privacy/key_spans.h"

#include <utf8proc.h>

#include "base/macros.h"

/* Returns the offset of the first of `bytes` in `key` from `offset` on, or the size of `key`. */
static size_t find_any(struct bytes key, size_t offset, const char *bytes)
{
    while (offset < key.size && !is_one_of(key.data[offset], bytes))
        offset++;
    return offset;
}

/* `start` follows the "://" of a URL. The password may itself contain "@" and "/". */
static bool find_url_password(struct bytes key, size_t start, struct key_span *password)
{
    const size_t colon = find_any(key, start, ":/?");
    if (colon == key.size || key.data[colon] != ':')
        return false;
    size_t port_end = colon + 1;
    while (port_end < key.size && (is_digit(key.data[port_end]) || key.data[port_end] == '*'))
        port_end++;
    if (port_end > colon + 1 && port_end < key.size && is_one_of(key.data[port_end], "/?:"))
        return false;
    *password = (struct key_span){colon + 1, find_any(key, colon, "@")};
    if (password->end == key.size)
        return false;
    for (size_t next;
         (next = find_any(key, password->end + 1, "@/?")) < key.size && key.data[next] == '@';)
        password->end = next;
    return true;
}

/* Returns the offset of `escape`, such as "%3A", in `key` from `offset` on, or the size of `key`.
 */
static size_t find_escape(struct bytes key, size_t offset, const char *escape)
{
    for (; (offset = find_any(key, offset, "%")) + strlen(escape) <= key.size; offset++)
        if (bytes_equal_ignore_case(bytes_slice(key, offset, offset + strlen(escape)), escape))
            return offset;
    return key.size;
}

static bool has_suffix_ignore_case(struct bytes text, const char *suffix)
{
    return text.size >= strlen(suffix) &&
           bytes_equal_ignore_case(bytes_slice_from(text, text.size - strlen(suffix)), suffix);
}

/* Like find_url_password(), for a URL that is percent-encoded as a whole. */
static bool find_encoded_url_password(struct bytes key, size_t start, struct key_span *password)
{
    const size_t colon = find_escape(key, start, "%3A");
    const size_t path = find_escape(key, start, "%2F");
    *password = (struct key_span){colon + strlen("%3A"), find_escape(key, colon, "%40")};
    return password->end < path;
}

/* `sign` is the offset of the "@" in Go's "user:password@tcp(host)", or in Oracle's
 * "jdbc:oracle:thin:user/password@host". */
static bool find_dsn_password(struct bytes key, size_t sign, struct key_span *password)
{
    static const char oracle[] = "jdbc:oracle:";
    const struct bytes host = bytes_slice_from(key, sign + 1);
    const bool is_go = bytes_has_prefix(host, "tcp(") || bytes_has_prefix(host, "unix(");
    if (!is_go && !memmem(key.data, sign, oracle, strlen(oracle)))
        return false;
    size_t start = sign;
    while (start > 0 && key.data[start - 1] != (is_go ? ':' : '/'))
        start--;
    *password = (struct key_span){start, sign};
    return start > 0;
}

static bool ends_with_password_name(struct bytes text)
{
    static const char *const names[] = {
        "password", "passwd",     "passphrase", "passcode", "pass",    "pwd",    "pw",
        "secret",   "secret_key", "secretkey",  "token",    "api_key", "apikey", "access_key"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const size_t size = strlen(names[i]);
        /* A short name must be a word of its own: not "bypass". */
        if (has_suffix_ignore_case(text, names[i]) &&
            (size > strlen("pass") || text.size == size ||
             !is_lower(text.data[text.size - size - 1]) || is_upper(text.data[text.size - size])))
            return true;
    }
    return false;
}

/* `offset` follows a parameter's name: `=x`, `%3Dx`, `":"x"` or `' => 'x'`. */
static bool find_parameter_value(struct bytes key, size_t offset, struct key_span *value)
{
    const struct bytes rest = bytes_slice_from(key, offset);
    size_t start = offset + (rest.data[0] == '%' ? strlen("%3D") : 1);
    if (rest.data[0] == '%' && !bytes_has_prefix(rest, "%3D") && !bytes_has_prefix(rest, "%3d"))
        return false;
    while (start < key.size && is_one_of(key.data[start], "=:> "))
        start++;
    const bool is_quoted = start < key.size && is_one_of(key.data[start], "\"'");
    const char quote[] = {(char)key_get_byte(key, start), '\0'};
    *value = (struct key_span){start + is_quoted,
                               find_any(key, start + is_quoted, is_quoted ? quote : "&;")};
    return true;
}

static bool find_bearer_token(struct bytes key, size_t space, struct key_span *token)
{
    if (!has_suffix_ignore_case(bytes_slice(key, 0, space), "bearer"))
        return false;
    *token = (struct key_span){space + 1, find_any(key, space + 1, " :\"'")};
    return true;
}

bool key_find_credential(struct bytes key, struct key_span *credential)
{
    for (size_t i = 1; i < key.size; i++) {
        const uint8_t byte = key.data[i];
        bool is_found = false;
        if (byte == '/' && i >= 2 && key.data[i - 1] == '/' && key.data[i - 2] == ':')
            is_found = find_url_password(key, i + 1, credential);
        else if (byte == '@')
            is_found = find_dsn_password(key, i, credential);
        else if (byte == ' ')
            is_found = find_bearer_token(key, i, credential);
        else if (byte == '%' &&
                 has_suffix_ignore_case(bytes_slice(key, 0, MIN(i + strlen("%2F"), key.size)),
                                        "%3A%2F%2F"))
            is_found = find_encoded_url_password(key, i + strlen("%2F"), credential);
        else if (byte == '=' || byte == '%' || byte == '"' || byte == '\'')
            is_found = ends_with_password_name(bytes_slice(key, 0, i)) &&
                       find_parameter_value(key, i, credential);
        if (is_found && credential->start < credential->end)
            return true;
    }
    return false;
}

size_t key_find_binary(struct bytes key, struct key_span *binary)
{
    size_t count = 0;
    for (size_t offset = 0; offset < key.size;) {
        utf8proc_int32_t character = key.data[offset];
        const utf8proc_ssize_t size =
            character < 0x80 ? 1
                             : utf8proc_iterate(key.data + offset,
                                                (utf8proc_ssize_t)(key.size - offset), &character);
        /* UTF-16 text has single zeros. */
        const bool is_text =
            character ? character >= ' ' : offset + 1 == key.size || key.data[offset + 1];
        if (size <= 0 || !is_text) {
            binary->start = count++ ? binary->start : offset;
            binary->end = offset + 1;
        }
        offset += size > 0 ? (size_t)size : 1;
    }
    return count;
}
