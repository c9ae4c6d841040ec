/* The first stage of a key pattern: the key with a wildcard for each part that is an id by its
 * form alone, such as a number, a UUID or a random token. */
#pragma once

#include "model/exchange.h"
#include "privacy/key_spans.h"

enum {
    WILDCARD = '*',
    /* Stands for the "@" and the domain of an e-mail address. The words before it stay, since only
     * counts can tell where the address starts in "cart_ann_lee@example.com". */
    EMAIL_DOMAIN = 1,
};

struct key_template {
    size_t size;
    bool has_text_removed; /* a wildcard stands for more than digits */
    uint8_t bytes[STORED_ARGUMENT_BYTES];
};

/* Digits stay only in a version: "v2", or Django's ":1:" at the start of `key`. */
void key_template_build(struct bytes key, struct key_template *template);

static inline struct bytes key_template_get_bytes(const struct key_template *template)
{
    return (struct bytes){template->bytes, template->size};
}

/* Joins words within one segment of a key, as in "page_home". */
static inline bool is_joining_byte(uint8_t byte)
{
    return byte == '-' || byte == '_' || byte == '.' || byte == '+' || byte == '@' || byte == '%';
}

static inline bool is_separator_byte(uint8_t byte)
{
    return !is_word_byte(byte) && !is_joining_byte(byte) && byte != WILDCARD;
}
