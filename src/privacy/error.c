/* An error may echo anything: arguments, with or without quotes, or a script's own text. So only
 * words that servers use in their messages are shown. */
#include "privacy/privacy.h"
#include "privacy/words.h"

/* Errors that may quote a credential, as in `unknown command 'AUHT', with args ...`. */
static const char *const credential_error_parts[] = {
    "unknown command", "subcommand", "protocol error", "hello", "acl ", "config ", "auth", "noperm",
};

static bool is_punctuation(uint8_t byte)
{
    return byte && strchr(".,:;()!?/<>", byte);
}

static struct bytes trim_punctuation(struct bytes word)
{
    for (; word.size && is_punctuation(word.data[0]); word.size--)
        word.data++;
    while (word.size && is_punctuation(word.data[word.size - 1]))
        word.size--;
    return word;
}

/* 'get', 'client|list' or 'maxmemory': a name that a server quotes in its own messages. */
static bool is_quoted_name(struct bytes word)
{
    if (word.size < 3 || word.data[0] != '\'' || word.data[word.size - 1] != '\'')
        return false;
    struct bytes name = {word.data + 1, word.size - 2};
    const uint8_t *bar = memchr(name.data, '|', name.size);
    if (!bar)
        return command_find(name) || bytes_equal_ignore_case(name, "maxmemory");
    const struct bytes rest = {bar + 1, (size_t)(name.data + name.size - bar - 1)};
    const struct command *parent =
        command_find((struct bytes){name.data, name.size - rest.size - 1});
    return parent && command_find_subcommand(parent, rest);
}

/* "MOVED 3999 10.0.0.2:6379" holds only a slot and a node. */
static bool is_redirect(struct bytes error)
{
    if (!bytes_has_prefix(error, "MOVED ") && !bytes_has_prefix(error, "ASK "))
        return false;
    const uint8_t *end = error.data + error.size;
    const uint8_t *slot = (const uint8_t *)memchr(error.data, ' ', error.size) + 1;
    const uint8_t *slot_end = slot;
    while (slot_end < end && is_digit(*slot_end))
        slot_end++;
    return slot_end > slot && slot_end - slot <= (int)strlen("16383") && slot_end < end &&
           *slot_end == ' ' && !memchr(slot_end + 1, ' ', (size_t)(end - slot_end - 1)) &&
           memchr(slot_end, ':', (size_t)(end - slot_end));
}

static bool may_quote_credentials(struct bytes error)
{
    for (size_t i = 0; i < COUNT_OF(credential_error_parts); i++) {
        const size_t size = strlen(credential_error_parts[i]);
        for (size_t offset = 0; offset + size <= error.size; offset++)
            if (bytes_equal_ignore_case((struct bytes){error.data + offset, size},
                                        credential_error_parts[i]))
                return true;
    }
    return false;
}

/* The first unknown word, such as a user's name, becomes a placeholder. A second one, or a
 * quotation, ends the text: what follows may be a value that consists of known words. */
static void add_known_words(struct text *text, struct bytes error)
{
    bool has_unknown_word = false;
    bool expects_name = false;
    for (size_t offset = 0; offset < error.size;) {
        const uint8_t *space = memchr(error.data + offset, ' ', error.size - offset);
        const size_t size = space ? (size_t)(space - error.data) - offset : error.size - offset;
        const struct bytes word = {error.data + offset, size};
        const struct bytes core = trim_punctuation(word);
        if (offset > 0)
            text_add_char(text, ' ');
        if (core.size == 0 || word_is_in_server_messages(core) ||
            (expects_name && is_quoted_name(core))) {
            text_add_escaped(text, word);
        } else if (has_unknown_word || strchr("'\"`", core.data[0]) || !space) {
            text_add_string(text, PRIVACY_ELLIPSIS);
            return;
        } else {
            text_add_string(text, PRIVACY_PLACEHOLDER);
            has_unknown_word = true;
        }
        expects_name =
            bytes_equal_ignore_case(word, "for") || bytes_equal_ignore_case(word, "in") ||
            bytes_equal_ignore_case(word, "the") || bytes_equal_ignore_case(word, "execute") ||
            bytes_equal_ignore_case(word, ">");
        offset += size + 1;
    }
}

void privacy_add_error(struct text *text, struct bytes error, bool show_values)
{
    if (is_redirect(error) || (show_values && !may_quote_credentials(error)))
        privacy_add_key(text, error, true);
    else
        add_known_words(text, error);
}
