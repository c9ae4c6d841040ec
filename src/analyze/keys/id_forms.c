#include "analyze/keys/id_forms.h"

#include <arpa/inet.h>

#include "base/macros.h"

/* A pair of adjacent characters scores above 0 if it is likelier in random text than in a name. */
enum {
    COMMON_PAIR_SCORE = -1,
    RARE_PAIR_SCORE = 4,
    LETTER_DIGIT_SCORE = 2,
    DIGIT_LETTER_SCORE = 4,
    CAMEL_CASE_SCORE = 1,
    STRAY_CAPITAL_SCORE = 5,
    MIN_RANDOM_SCORE = 12,
};

/* Shorter mixes of letters and digits are often names: "i18n", "ec2". */
enum { MIN_MIXED_ID_SIZE = 6, MIN_MIXED_ID_TRANSITIONS = 3 };
/* Shorter words are often pieces of a base64 token between two of its "-" and "_". */
enum { MIN_NAME_SIZE = 4 };
/* Random bytes hardly give this many consecutive text characters. */
enum { MIN_TEXT_RUN = 6 };

/* The letters that commonly follow each of a to z, in English and in identifiers. */
static const char *const common_successors[] = {
    "bcdfghiklmnprstuvwxyz",
    "abceijlorsuy",
    "acehiklmorstuy",
    "abdegilorstuy",
    "abcdefgiklmnopqrstuvwxy",
    "aefilorstuy",
    "aeghilnorstu",
    "aeiortuy",
    "abcdefgklmnoprstvxz",
    "aeosu",
    "aeiosu",
    "adefilopstuvy",
    "abeimopsuy",
    "acdefgiklmnopstuvy",
    "abcdfgijklmnoprstuvwx",
    "adehiloprstuy",
    "lu",
    "abcdefgiklmnoprstuvy",
    "acehiklmnopqstuwy",
    "acehilmoprstuwy",
    "abcdefgilmnoprst",
    "aeio",
    "aehinors",
    "ceipt",
    "aelmnopst",
    "aehio",
};

static size_t find_word_end(struct bytes key, size_t start)
{
    while (is_word_byte(key_get_byte(key, start)))
        start++;
    return start;
}

size_t id_match_uuid(struct bytes key, size_t start)
{
    static const char layout[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    if (key.size - start < strlen(layout))
        return 0;
    for (size_t i = 0; layout[i]; i++)
        if (layout[i] == 'x' ? !is_hex_digit(key.data[start + i]) : key.data[start + i] != '-')
            return 0;
    return start + strlen(layout);
}

size_t id_match_ipv6_address(struct bytes key, size_t start)
{
    /* Public addresses begin with 2, local ones with fd or fe80. */
    const struct bytes rest = bytes_slice_from(key, start);
    const size_t first_group_size = strlen("2001:");
    if (key_get_byte(rest, first_group_size - 1) != ':' ||
        !(rest.data[0] == '2' || bytes_has_prefix(rest, "fd") || bytes_has_prefix(rest, "fe80")))
        return 0;
    char text[INET6_ADDRSTRLEN];
    size_t size = 0;
    for (; size < MIN(rest.size, sizeof text - 1); size++) {
        text[size] = (char)rest.data[size];
        if (!is_hex_digit(text[size]) && text[size] != ':' && text[size] != '.')
            break;
    }
    /* The next segment of the key may begin like one more group. */
    for (struct in6_addr address; size > first_group_size; size--) {
        text[size] = '\0';
        if (!is_word_byte(key_get_byte(rest, size)) && inet_pton(AF_INET6, text, &address) == 1)
            return start + size;
    }
    return 0;
}

size_t id_match_mac_address(struct bytes key, size_t start)
{
    static const char format[] = "00:00:00:00:00:00";
    const uint8_t separator = key_get_byte(key, start + 2);
    for (size_t i = 0; format[i]; i++) {
        const uint8_t byte = key_get_byte(key, start + i);
        if (format[i] == ':' ? byte != separator : !is_hex_digit(byte))
            return 0;
    }
    const size_t end = start + strlen(format);
    return is_word_byte(key_get_byte(key, end)) ? 0 : end;
}

static bool is_generic_domain(struct bytes label)
{
    static const char *const domains[] = {"com", "org", "net", "edu", "gov", "info", "biz"};
    for (size_t i = 0; i < COUNT_OF(domains); i++)
        if (bytes_equal_ignore_case(label, domains[i]))
            return true;
    return false;
}

/* Where "." or "-" also separates the key, a word may follow the domain. So the domain ends at a
 * well-known top-level domain or country code if it has one, and otherwise at its second label. */
size_t id_match_email_domain(struct bytes key, size_t start)
{
    const bool is_encoded = bytes_has_prefix(bytes_slice_from(key, start), "%40");
    if (!is_encoded && key_get_byte(key, start) != '@')
        return 0;
    size_t second_label_end = 0;
    size_t top_level_end = 0;
    size_t offset = find_word_end(key, start + (is_encoded ? strlen("%40") : 1));
    for (uint8_t delimiter; (delimiter = key_get_byte(key, offset)) == '.' || delimiter == '-';) {
        const struct bytes label = bytes_slice(key, offset + 1, find_word_end(key, offset + 1));
        const bool is_label = delimiter == '.' && label.size >= 2 && !is_digit(label.data[0]);
        offset += 1 + label.size;
        if (is_label && ((label.size == 2 && is_letter(label.data[1])) || is_generic_domain(label)))
            top_level_end = offset;
        else if (top_level_end)
            break;
        if (is_label && !second_label_end)
            second_label_end = offset;
    }
    return top_level_end ? top_level_end : second_label_end;
}

/* Scores the bytes of `word` at `offset` - 1 and `offset`. */
static int score_pair(struct bytes word, size_t offset)
{
    const uint8_t previous = word.data[offset - 1];
    const uint8_t current = word.data[offset];
    if (previous >= 0x80 || current >= 0x80)
        return 0;
    if (is_digit(current))
        return is_digit(previous) ? 0 : LETTER_DIGIT_SCORE;
    if (is_digit(previous))
        return DIGIT_LETTER_SCORE;
    if (is_upper(current) && is_lower(previous))
        return is_lower(key_get_byte(word, offset + 1)) && is_lower(key_get_byte(word, offset + 2))
                   ? CAMEL_CASE_SCORE
                   : STRAY_CAPITAL_SCORE;
    if (to_lower(previous) == to_lower(current))
        return 0;
    return strchr(common_successors[to_lower(previous) - 'a'], to_lower(current))
               ? COMMON_PAIR_SCORE
               : RARE_PAIR_SCORE;
}

struct word_form {
    size_t size;
    size_t digit_count, upper_count, lower_count;
    size_t transition_count; /* between a digit and a letter */
    bool is_hex;
    int score;
};

static struct word_form measure_word(struct bytes key, size_t start)
{
    const struct bytes word = bytes_slice(key, start, find_word_end(key, start));
    struct word_form form = {.size = word.size, .is_hex = true};
    for (size_t i = 0; i < word.size; i++) {
        const uint8_t byte = word.data[i];
        form.digit_count += is_digit(byte);
        form.upper_count += is_upper(byte);
        form.lower_count += is_lower(byte);
        form.is_hex &= is_hex_digit(byte);
        if (i > 0) {
            form.transition_count += is_digit(byte) != is_digit(word.data[i - 1]);
            form.score += score_pair(word, i);
        }
    }
    return form;
}

static bool is_random_word(const struct word_form *word)
{
    return (word->size >= MIN_RANDOM_TEXT_SIZE && word->score >= MIN_RANDOM_SCORE) ||
           (word->size >= MIN_MIXED_ID_SIZE && word->digit_count > 0 &&
            (word->is_hex || word->transition_count >= MIN_MIXED_ID_TRANSITIONS));
}

/* `is_delimited`: the word is set off by the delimiter that the key uses elsewhere. */
static bool is_name(const struct word_form *word, bool is_delimited)
{
    if (word->upper_count == 0 && word->digit_count == 0)
        return word->size >= MIN_NAME_SIZE - 1 - (size_t)is_delimited && !is_random_word(word);
    if (word->digit_count == word->size || word->transition_count > 1 || is_random_word(word))
        return false;
    return word->size - word->digit_count >= MIN_NAME_SIZE - (size_t)is_delimited &&
           word->score < (is_delimited ? MIN_RANDOM_SCORE : LETTER_DIGIT_SCORE);
}

/* The punctuation of base64, its URL form, percent encoding and JWTs. */
static bool is_token_punctuation(uint8_t byte)
{
    return byte == '-' || byte == '_' || byte == '.' || byte == '/' || byte == '+' || byte == '%';
}

size_t id_match_random_token(struct bytes key, size_t start)
{
    const uint8_t delimiter = start ? key.data[start - 1] : 0;
    const struct word_form first = measure_word(key, start);
    const size_t first_end = start + first.size;
    if (is_name(&first, start == 0 || key_get_byte(key, first_end) == delimiter))
        return 0;
    struct word_form sum = first;
    size_t end = first_end;
    for (size_t offset = end; is_token_punctuation(key_get_byte(key, offset));) {
        const struct word_form word = measure_word(key, offset + 1);
        const bool is_word_name = is_name(&word, key.data[offset] == delimiter);
        if (is_word_name && word.size >= MIN_NAME_SIZE &&
            (word.upper_count == 0 || key.data[offset] == delimiter))
            break;
        offset += 1 + word.size;
        if (is_word_name || word.size == 0)
            continue;
        sum.score += word.score;
        sum.upper_count += word.upper_count;
        sum.lower_count += word.lower_count;
        end = offset;
    }
    /* Only base64 has punctuation inside, and it has both letter cases. */
    if (sum.upper_count == 0 || sum.lower_count == 0 || sum.score < MIN_RANDOM_SCORE ||
        end - start < MIN_RANDOM_TEXT_SIZE)
        return is_random_word(&first) ? first_end : 0;
    /* The token may end with its own punctuation, but a delimiter must remain before a word. */
    while (is_one_of(key_get_byte(key, end), "-_+") && !is_word_byte(key_get_byte(key, end + 1)) &&
           key_get_byte(key, end + 1) != '{')
        end++;
    while (key_get_byte(key, end) == '=')
        end++;
    return end;
}

struct key_span id_extend_binary(struct bytes key, struct key_span binary)
{
    struct key_span extended = {binary.start < MIN_TEXT_RUN ? 0 : binary.start,
                                key.size - binary.end < MIN_TEXT_RUN ? key.size : binary.end};
    for (size_t i = binary.start; i > 0 && binary.start - i < MIN_TEXT_RUN; i--) {
        const uint8_t byte = key.data[i - 1];
        const bool follows_name = i > 2 && is_letter(key.data[i - 2]) && is_letter(key.data[i - 3]);
        if (byte == ':' || (follows_name && is_one_of(byte, "_-./|#"))) {
            extended.start = i;
            break;
        }
    }
    for (size_t i = binary.end; i + 2 < key.size && i - binary.end < MIN_TEXT_RUN; i++)
        if (key.data[i] == ':' && is_letter_or_digit(key.data[i + 1]) &&
            is_letter_or_digit(key.data[i + 2])) {
            extended.end = i;
            break;
        }
    return extended;
}
