/* Masks every token of a key that is not known to be harmless. */
#include "privacy/key_spans.h"
#include "privacy/privacy.h"
#include "privacy/words.h"

/* Sizes in characters. */
enum {
    MAX_TRIVIAL_SIZE = 3,      /* too short for a secret in any position */
    MAX_SHORT_WORD_SIZE = 4,   /* shown even if it is no word: "ipv4", "html" */
    MAX_SMALL_NUMBER_SIZE = 5, /* one-time codes have 6 digits or more */
    MAX_PLAIN_WORD_SIZE = 7,   /* longer words must be common or stand where a name does */
    MAX_RECORD_ID_SIZE = 7,    /* national ids and phone numbers have 8 digits or more */
    MIN_PADDED_NUMBER_SIZE = 10,
    MIN_BINARY_ID_SIZE = 8, /* the header of a string that Java serialized is shorter */
    /* A masked token keeps a quarter of its start, up to this, so that keys can be told apart. */
    MAX_SHOWN_START_SIZE = 4,
    SHOWN_START_DIVISOR = 4,
};

struct masker {
    struct text *output;
    bool is_pattern;
    bool is_structural; /* a pattern with a wildcard: its words are what its keys have in common */
    bool follows_secret_label;
    bool follows_id;
    bool follows_masked_token;
    struct bytes previous_token;
};

static size_t skip_bytes(struct bytes text, size_t offset, bool (*is_skipped)(uint8_t))
{
    while (offset < text.size && is_skipped(text.data[offset]))
        offset++;
    return offset;
}

static bool is_digit_byte(uint8_t byte)
{
    return is_digit(byte);
}

/* Whether `text` matches `layout`, in which "9" is any digit. */
static bool has_layout(struct bytes text, const char *layout)
{
    for (size_t i = 0; layout[i]; i++)
        if (layout[i] == '9' ? !is_digit(key_get_byte(text, i))
                             : key_get_byte(text, i) != (uint8_t)layout[i])
            return false;
    return text.size == strlen(layout);
}

/* "2024-01", "2024-01-02", "20240102" or, with the hour, "2024010210". */
static bool is_date(struct bytes number)
{
    if (has_layout(number, "2099-99") || has_layout(number, "2099-99-99"))
        return true;
    /* A random code would rarely have a plausible year, month and day. */
    return (has_layout(number, "20999999") || has_layout(number, "2099999999")) &&
           number.data[2] <= '3' && memcmp(number.data + strlen("2024"), "12", 2) <= 0 &&
           memcmp(number.data + strlen("202401"), "31", 2) <= 0;
}

/* Returns the end of the number at `start`, with its further groups: "938-97-0948". */
static size_t find_number_end(struct bytes text, size_t start)
{
    size_t end = skip_bytes(text, start, is_digit_byte);
    for (;;) {
        const size_t next = end + (key_get_byte(text, end) == ')');
        const size_t group = next + is_one_of(key_get_byte(text, next), "-. ");
        const size_t group_end = skip_bytes(text, group, is_digit_byte);
        if (group_end == group)
            return end;
        end = group_end;
    }
}

static bool is_harmless_number(const struct masker *masker, struct bytes number)
{
    if (number.size <= (masker->follows_secret_label ? MAX_TRIVIAL_SIZE : MAX_SMALL_NUMBER_SIZE))
        return true;
    size_t digit_count = 0;
    size_t dot_count = 0;
    size_t zero_count = 0;
    size_t group_size = 0;
    size_t max_group_size = 0;
    for (size_t i = 0; i < number.size; i++) {
        group_size = is_digit(number.data[i]) ? group_size + 1 : 0;
        max_group_size = MAX(max_group_size, group_size);
        digit_count += is_digit(number.data[i]);
        dot_count += number.data[i] == '.';
        zero_count += zero_count == i && number.data[i] == '0';
    }
    if (masker->follows_secret_label)
        return digit_count <= MAX_TRIVIAL_SIZE;
    /* "192.168.100.200" and "4.17.21", but not the phone number "555.123.456". */
    const bool is_address_or_version = digit_count + dot_count == number.size &&
                                       ((dot_count == 3 && max_group_size <= strlen("255")) ||
                                        (dot_count == 2 && max_group_size <= strlen("99")));
    const bool is_padded = number.size >= MIN_PADDED_NUMBER_SIZE && zero_count * 2 >= number.size;
    return digit_count <= MAX_SMALL_NUMBER_SIZE ||
           (max_group_size == number.size && number.size <= MAX_RECORD_ID_SIZE &&
            word_is_record_name(masker->previous_token)) ||
           is_address_or_version || is_padded || is_date(number);
}

/* Returns the end of the run of digits, or of the camel-case word, at `start`. */
static size_t find_word_end(struct bytes token, size_t start)
{
    if (is_digit(token.data[start]))
        return skip_bytes(token, start, is_digit_byte);
    size_t end = start + 1;
    while (end < token.size && !is_digit(token.data[end]) &&
           !(is_upper(token.data[end]) &&
             (!is_upper(token.data[end - 1]) || is_lower(key_get_byte(token, end + 1)))))
        end++;
    return end;
}

static bool is_ascii(struct bytes word)
{
    for (size_t i = 0; i < word.size; i++)
        if (word.data[i] >= 0x80)
            return false;
    return true;
}

/* `is_likely_word` is the result of is_in_word_position() for its token. */
static bool is_harmless_word(const struct masker *masker, struct bytes word, bool is_likely_word)
{
    if (masker->follows_secret_label)
        return word_is_common(word) || (masker->is_structural && is_likely_word &&
                                        (!is_ascii(word) || word_is_pronounceable(word)));
    if (!is_ascii(word))
        return true;
    return word_is_common(word) || (is_likely_word && word_is_pronounceable(word));
}

/* Whether the token from `start` to `end` is one group of a code such as "KLFW-LRSS". */
static bool is_code_group(struct bytes text, size_t start, size_t end)
{
    const size_t size = end - start;
    return (key_get_byte(text, end) == '-' &&
            skip_bytes(text, end + 1, is_word_byte) == end + 1 + size) ||
           (start > size && text.data[start - 1] == '-' &&
            skip_bytes(text, start - 1 - size, is_word_byte) == start - 1 &&
            (start == size + 1 || !is_word_byte(text.data[start - 2 - size])));
}

/* Whether `token` mixes letter cases other than by a capital at its start. */
static bool has_inner_capital(struct bytes token)
{
    bool has_lower = false;
    bool has_upper = false;
    for (size_t i = 0; i < token.size; i++) {
        has_lower |= is_lower(token.data[i]);
        has_upper |= i > 0 && is_upper(token.data[i]);
    }
    return has_lower && has_upper;
}

/* Whether the next token after `offset` has a digit, or is a wildcard. */
static bool is_before_id(struct bytes text, size_t offset)
{
    while (offset < text.size && !is_word_byte(text.data[offset]) && text.data[offset] != '*')
        offset++;
    for (; offset < text.size && is_word_byte(text.data[offset]); offset++)
        if (is_digit(text.data[offset]))
            return true;
    return key_get_byte(text, offset) == '*';
}

/* Returns whether the token from `start` to `end` is short, or stands where keys have the name of a
 * family or field. */
static bool is_in_word_position(const struct masker *masker, struct bytes text, size_t start,
                                size_t end)
{
    /* The pattern of "password:Sunshine2024" has a wildcard only for the digits. */
    if (masker->follows_secret_label)
        return key_get_byte(text, end) != '*' && (start == 0 || text.data[start - 1] != '*');
    const bool is_first = !masker->previous_token.data && end < text.size;
    return end - start <= MAX_PLAIN_WORD_SIZE || masker->is_pattern || is_first ||
           masker->follows_id || is_before_id(text, end);
}

/* Returns how many bytes at the start of the token from `start` to `end` are harmless: all of them,
 * none, or the words before a long number. */
static size_t measure_harmless_start(const struct masker *masker, struct bytes text, size_t start,
                                     size_t end)
{
    const struct bytes token = bytes_slice(text, start, end);
    const bool is_first = !masker->previous_token.data && end < text.size;
    const size_t max_short_size = is_first ? MAX_PLAIN_WORD_SIZE : MAX_SHORT_WORD_SIZE;
    if (token.size <= MAX_TRIVIAL_SIZE ||
        (!masker->follows_secret_label &&
         (masker->is_structural ||
          (token.size <= max_short_size && !is_code_group(text, start, end) &&
           !has_inner_capital(token)))))
        return token.size;
    const bool is_likely_word = is_in_word_position(masker, text, start, end);
    size_t word_count = 0;
    size_t short_count = 0; /* numbers, and words such as "By" or "Impl" */
    for (size_t offset = 0, next; offset < token.size; offset = next) {
        next = find_word_end(token, offset);
        const struct bytes word = bytes_slice(token, offset, next);
        if (is_digit(word.data[0]) && !is_harmless_number(masker, word))
            return next == token.size && word_count > short_count ? offset : 0;
        if (!is_digit(word.data[0]) && word.size >= MAX_TRIVIAL_SIZE &&
            is_harmless_word(masker, word, is_likely_word))
            word_count += word.size > MAX_TRIVIAL_SIZE || offset == 0 || word_is_common(word);
        else if (is_digit(word.data[0]) || word.size <= MAX_SHORT_WORD_SIZE)
            short_count++;
        else
            return 0;
    }
    return word_count > 0 && short_count <= word_count ? token.size : 0;
}

/* Returns the end of a masked token that ends at `end`, with what base64, a UUID or a JWT joins to
 * it, up to the next common word. */
static size_t extend_masked_token(struct bytes text, size_t end)
{
    for (size_t offset = end; is_one_of(key_get_byte(text, offset), "-_+/.=");) {
        const size_t next = skip_bytes(text, offset + 1, is_word_byte);
        const struct bytes token = bytes_slice(text, offset + 1, next);
        if (token.size && word_is_common(token))
            break;
        end = token.size || text.data[offset] == '=' ? next : end;
        offset = next;
    }
    return end;
}

static bool has_secret_label(struct bytes token)
{
    for (size_t offset = 0, next; offset < token.size; offset = next) {
        next = find_word_end(token, offset);
        if (next - offset >= MAX_TRIVIAL_SIZE && !is_digit(token.data[offset]) &&
            word_is_secret_label(bytes_slice(token, offset, next)))
            return true;
    }
    return bytes_equal_ignore_case(token, "2fa");
}

/* Returns whether the short number from `start` to `end` stands where keys have one-time codes:
 * directly after a masked phone number or address, or before a label unless it is a record's id. */
static bool is_in_code_position(const struct masker *masker, struct bytes text, size_t start,
                                size_t end)
{
    if (end - start <= MAX_TRIVIAL_SIZE || end - start > MAX_SMALL_NUMBER_SIZE)
        return false;
    if (masker->follows_masked_token)
        return true;
    return end < text.size &&
           has_secret_label(bytes_slice(text, end + 1, skip_bytes(text, end + 1, is_word_byte))) &&
           !word_is_record_name(masker->previous_token);
}

/* Returns the size of the number from `start` to `end` if it is harmless, and otherwise 0. */
static size_t measure_harmless_number(const struct masker *masker, struct bytes text, size_t start,
                                      size_t end)
{
    const bool is_harmless = is_harmless_number(masker, bytes_slice(text, start, end)) &&
                             !is_in_code_position(masker, text, start, end);
    return is_harmless ? end - start : 0;
}

static void add_masked_token(const struct masker *masker, struct bytes token)
{
    size_t shown_size = MIN(token.size / SHOWN_START_DIVISOR, MAX_SHOWN_START_SIZE);
    if ((masker->follows_secret_label && shown_size < MAX_SHOWN_START_SIZE) || !is_ascii(token) ||
        token.size <= MAX_SMALL_NUMBER_SIZE)
        shown_size = 0;
    text_add_escaped(masker->output, bytes_slice(token, 0, shown_size));
    text_add_string(masker->output, PRIVACY_ELLIPSIS);
}

static void add_tokens(struct masker *masker, struct bytes text)
{
    size_t copied = 0;
    for (size_t start = 0, end; start < text.size; start = end) {
        end = start + 1;
        if (text.data[start] == '%' && is_hex_digit(key_get_byte(text, end)) &&
            is_hex_digit(key_get_byte(text, end + 1)))
            end += 2;
        if (!is_word_byte(text.data[start]))
            continue;
        end = skip_bytes(text, start, is_word_byte);
        size_t harmless_end = start;
        const size_t number_end = is_digit(text.data[start]) ? find_number_end(text, start) : start;
        /* A time such as "2024-01-02T10" goes on with a letter. */
        if (number_end >= end && (!is_word_byte(key_get_byte(text, number_end)) ||
                                  key_get_byte(text, number_end) == 'T')) {
            end = number_end;
            harmless_end += measure_harmless_number(masker, text, start, end);
        } else {
            harmless_end += measure_harmless_start(masker, text, start, end);
        }
        if (harmless_end < end) {
            end = masker->is_structural || number_end == end ? end : extend_masked_token(text, end);
            text_add_escaped(masker->output, bytes_slice(text, copied, harmless_end));
            add_masked_token(masker, bytes_slice(text, harmless_end, end));
            copied = end;
        }
        masker->follows_masked_token = harmless_end < end;
        masker->follows_id = harmless_end < end || number_end == end;
        masker->follows_secret_label =
            masker->follows_secret_label ||
            (end < text.size && has_secret_label(bytes_slice(text, start, harmless_end)));
        masker->previous_token = bytes_slice(text, start, end);
    }
    text_add_escaped(masker->output, bytes_slice_from(text, copied));
}

static bool is_domain_byte(uint8_t byte)
{
    return is_word_byte(byte) || is_one_of(byte, ".-*");
}

/* Finds the first e-mail address in `text`, or the "password@host" of a connection string. A name
 * such as "celery@worker1" or "lodash@4.17.21" is neither. */
static bool find_address(struct bytes text, struct key_span *address)
{
    for (size_t sign = 1; sign < text.size; sign++) {
        const bool is_encoded =
            text.data[sign] == '%' && bytes_has_prefix(bytes_slice_from(text, sign), "%40");
        if (text.data[sign] != '@' && !is_encoded)
            continue;
        const size_t host = sign + (is_encoded ? strlen("%40") : 1);
        *address = (struct key_span){sign, skip_bytes(text, host, is_domain_byte)};
        bool has_token = false;
        for (; address->start > 0 && !is_one_of(text.data[address->start - 1], ":|{}[]()<>/=&,; ");
             address->start--)
            has_token |= is_word_byte(text.data[address->start - 1]);
        size_t dot_count = 0;
        for (size_t i = host; i < address->end; i++)
            dot_count += text.data[i] == '.';
        const bool is_version = is_digit(key_get_byte(text, host)) && dot_count < 3 &&
                                is_digit(text.data[address->end - 1]);
        if (has_token && address->end > host && !is_version &&
            (address->start > 0 || dot_count > 0))
            return true;
    }
    return false;
}

static void add_text(struct masker *masker, struct bytes text)
{
    for (struct key_span address; find_address(text, &address);
         text = bytes_slice_from(text, address.end)) {
        add_tokens(masker, bytes_slice(text, 0, address.start));
        text_add_string(masker->output, PRIVACY_ELLIPSIS "@" PRIVACY_ELLIPSIS);
        masker->follows_id = masker->follows_masked_token = true;
    }
    add_tokens(masker, text);
}

/* A raw digest or id is a span in which a third of the bytes or more are not text. */
static void add_text_and_binary(struct masker *masker, struct bytes key)
{
    struct key_span binary;
    const size_t count = key_find_binary(key, &binary);
    if (count && binary.end - binary.start >= MIN_BINARY_ID_SIZE &&
        count * 3 >= binary.end - binary.start) {
        add_text(masker, bytes_slice(key, 0, binary.start));
        text_add_escaped(masker->output, bytes_slice(key, binary.start, binary.start + 1));
        text_add_string(masker->output, PRIVACY_ELLIPSIS);
        key = bytes_slice_from(key, binary.end);
    }
    add_text(masker, key);
}

/* Whether `key` lacks every byte that a credential, an address or binary data needs. */
static bool has_only_tokens(struct bytes key)
{
    for (size_t i = 0; i < key.size; i++) {
        const uint8_t byte = key.data[i];
        if (byte <= '\'' || byte == '=' || byte == '@' || byte >= 0x80)
            return false;
    }
    return true;
}

static void add_key(struct masker *masker, struct bytes key, bool show_values)
{
    if (!show_values && has_only_tokens(key)) {
        add_tokens(masker, key);
        return;
    }
    for (;;) {
        struct key_span credential;
        const bool has_credential = key_find_credential(key, &credential);
        const struct bytes before = has_credential ? bytes_slice(key, 0, credential.start) : key;
        if (show_values)
            text_add_escaped(masker->output, before);
        else
            add_text_and_binary(masker, before);
        if (!has_credential)
            return;
        const bool is_wildcard =
            credential.end == credential.start + 1 && key.data[credential.start] == '*';
        text_add_string(masker->output, is_wildcard ? "*" : PRIVACY_ELLIPSIS);
        masker->follows_secret_label = false;
        key = bytes_slice_from(key, credential.end);
    }
}

void privacy_add_key(struct text *text, struct bytes key, bool show_values)
{
    add_key(&(struct masker){.output = text}, key, show_values);
}

void privacy_add_pattern(struct text *text, struct bytes pattern, bool show_values)
{
    const bool has_wildcard = pattern.size && memchr(pattern.data, '*', pattern.size);
    add_key(&(struct masker){.output = text, .is_pattern = true, .is_structural = has_wildcard},
            pattern, show_values);
}
