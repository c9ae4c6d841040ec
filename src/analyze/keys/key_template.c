#include "analyze/keys/key_template.h"

#include "analyze/keys/id_forms.h"
#include "base/macros.h"

static void add_bytes(struct key_template *template, struct bytes bytes)
{
    memcpy(template->bytes + template->size, bytes.data, bytes.size);
    template->size += bytes.size;
}

/* Joined wildcards become one, so that a date or an IPv4 address is one id. */
static void add_wildcard(struct key_template *template)
{
    const uint8_t *end = template->bytes + template->size;
    if (template->size >= 2 && end[-2] == WILDCARD && (is_joining_byte(end[-1]) || end[-1] == '/'))
        template->size--;
    else if (template->size == 0 || end[-1] != WILDCARD)
        template->bytes[template->size++] = WILDCARD;
}

/* Removes the last bytes while they are among `signs` and follow a delimiter or nothing: the sign
 * of a negative number, or the first characters of a base64 token. */
static void remove_signs(struct key_template *template, const char *signs)
{
    for (; template->size; template->size--) {
        const uint8_t last = template->bytes[template->size - 1];
        const uint8_t previous = template->size > 1 ? template->bytes[template->size - 2] : ':';
        if (!is_one_of(last, signs) || is_word_byte(previous) || previous == WILDCARD ||
            previous == '}')
            return;
    }
}

static bool is_version(struct bytes word)
{
    return (word.size == 2 || word.size == 3) && word.data[0] == 'v' && is_digit(word.data[1]) &&
           is_digit(word.data[word.size - 1]);
}

static void add_word(struct key_template *template, struct bytes word)
{
    if (is_version(word)) {
        add_bytes(template, word);
        return;
    }
    if (is_digit(word.data[0]))
        remove_signs(template, "-");
    for (size_t i = 0; i < word.size; i++)
        if (is_digit(word.data[i]))
            add_wildcard(template);
        else
            template->bytes[template->size++] = word.data[i];
}

/* Returns the end of the id that begins with `word` of `text`, or 0. */
static size_t match_id(struct bytes text, struct key_span word)
{
    const struct bytes bytes = bytes_slice(text, word.start, word.end);
    const size_t uuid_group_size = strlen("xxxxxxxx");
    const uint8_t next = word.end < text.size ? text.data[word.end] : 0;
    size_t end = 0;
    if (next == '-' && bytes.size >= uuid_group_size)
        end = id_match_uuid(text, word.end - uuid_group_size);
    else if ((next == ':' || next == '-') && bytes.size == 2)
        end = id_match_mac_address(text, word.start);
    else if (next == ':')
        end = id_match_ipv6_address(text, word.start);
    return end || is_version(bytes) ? end : id_match_random_token(text, word.start);
}

/* An address such as "ann.1985@" is an id as a whole, like "ann1985@". */
static void add_email_domain(struct key_template *template)
{
    uint8_t *end = template->bytes + template->size;
    if (template->size >= 3 && end[-1] == WILDCARD && (end[-2] == '.' || end[-2] == '+') &&
        !template->has_text_removed) {
        end[-2] = WILDCARD;
        template->size--;
    }
    template->bytes[template->size++] = EMAIL_DOMAIN;
    template->has_text_removed = true;
}

/* Whether `word` is a short lower-case name. Most words are, and need no test for an id's form. */
static bool is_plain_name(struct bytes word)
{
    bool is_hex = true;
    for (size_t i = 0; i < word.size; i++) {
        if (!is_lower(word.data[i]))
            return false;
        is_hex &= word.data[i] <= 'f';
    }
    return word.size > 2 && word.size < MIN_RANDOM_TEXT_SIZE && !is_hex;
}

/* Adds `word` of `text`, or the id that begins with it. Returns the end of what it consumed. */
static size_t add_word_or_id(struct key_template *template, struct bytes text, struct key_span word)
{
    const struct bytes bytes = bytes_slice(text, word.start, word.end);
    if (is_plain_name(bytes)) {
        add_bytes(template, bytes);
        return word.end;
    }
    const size_t id_end = match_id(text, word);
    if (!id_end) {
        add_word(template, bytes);
        return word.end;
    }
    bool is_number = true;
    for (size_t i = word.start; i < id_end && is_number; i++)
        is_number = is_digit(text.data[i]);
    template->has_text_removed |= !is_number;
    remove_signs(template, is_number ? "-" : "-_+");
    add_wildcard(template);
    return id_end;
}

static void add_words(struct key_template *template, struct bytes text)
{
    for (size_t offset = 0; offset < text.size;) {
        if (!is_word_byte(text.data[offset])) {
            template->bytes[template->size++] = text.data[offset++];
            continue;
        }
        struct key_span word = {offset, offset};
        while (is_word_byte(key_get_byte(text, word.end)))
            word.end++;
        offset = add_word_or_id(template, text, word);
        const uint8_t next = key_get_byte(text, offset);
        const size_t domain_end =
            next == '@' || next == '%' ? id_match_email_domain(text, offset) : 0;
        if (domain_end) {
            add_email_domain(template);
            offset = domain_end;
        }
    }
}

/* A password becomes a wildcard at once, since later stages could cut it where masking misses it.
 */
static void add_text(struct key_template *template, struct bytes text)
{
    for (struct key_span credential; key_find_credential(text, &credential);
         text = bytes_slice_from(text, credential.end)) {
        add_words(template, bytes_slice(text, 0, credential.start));
        add_wildcard(template);
        template->has_text_removed = true;
    }
    add_words(template, text);
}

void key_template_build(struct bytes key, struct key_template *template)
{
    /* Spring's default serializer puts these bytes and one byte of length before a string. */
    static const uint8_t java_header[] = {0xac, 0xed, 0, 5, 't', 0};
    key.size = MIN(key.size, sizeof template->bytes);
    template->size = 0;
    /* A number before any name is a version, as in Django's ":1:key". */
    const size_t version_size = strlen(":1:");
    if (key.size > version_size && key.data[0] == ':' && is_digit(key.data[1]) &&
        key.data[2] == ':') {
        add_bytes(template, bytes_slice(key, 0, version_size));
        key = bytes_slice_from(key, version_size);
    }
    struct key_span binary;
    template->has_text_removed = key_find_binary(key, &binary) > 0;
    if (template->has_text_removed) {
        const struct bytes rest = bytes_slice_from(key, binary.start);
        const bool is_java = rest.size > sizeof java_header &&
                             memcmp(rest.data, java_header, sizeof java_header) == 0;
        binary = is_java ? (struct key_span){binary.start, binary.start + sizeof java_header + 1}
                         : id_extend_binary(key, binary);
        add_text(template, bytes_slice(key, 0, binary.start));
        if (is_java)
            add_bytes(template, bytes_slice(rest, 0, sizeof java_header));
        add_wildcard(template);
        key = bytes_slice_from(key, binary.end);
    }
    add_text(template, key);
}
