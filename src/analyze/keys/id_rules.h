/* The second stage of a key pattern: rules, learned from counts, that replace words of a template
 * by a wildcard. A rule applies after one prefix and before one anchor, which is the delimiter and
 * the word that follow the id, or the end of the key. */
#pragma once

#include "analyze/keys/key_template.h"
#include "base/arena.h"
#include "base/map.h"

/* What a run of words contains besides plain words. */
enum id_content {
    CONTENT_DASH = 1 << 0,
    CONTENT_UNDERSCORE = 1 << 1,
    CONTENT_DOT = 1 << 2,
    CONTENT_SLASH = 1 << 3,
    CONTENT_OTHER_JOINER = 1 << 4,
    CONTENT_URL_PUNCTUATION = 1 << 5, /* "?", "=", "&" and so on */
    CONTENT_SEPARATOR = 1 << 6,       /* ":", "|", braces */
    CONTENT_URL_SCHEME = 1 << 7,      /* "://" */
    CONTENT_EMAIL = 1 << 8,
    CONTENT_UPPER_CODE = 1 << 9, /* one word such as "XL" in "1234-XL" */
    CONTENT_LOWER_CODE = 1 << 10,

    CONTENT_JOINERS = 2 * CONTENT_OTHER_JOINER - 1,
    CONTENT_DELIMITERS = CONTENT_EMAIL - 1,
    CONTENT_CODES = CONTENT_UPPER_CODE | CONTENT_LOWER_CODE,
};

/* A word of a template, and the delimiter after it. Only the first word may be empty. */
struct key_word {
    uint64_t hash, delimiter_hash;
    uint16_t start, end;
    uint16_t delimiter; /* enum id_content; 0 at the end of the key */
    uint16_t code;      /* one of CONTENT_CODES, or 0 */
    bool has_wildcard, is_email;
};

static inline bool key_word_is_wildcard(const struct key_word *word)
{
    return word->has_wildcard && word->end - word->start == 1;
}

enum { MAX_KEY_WORDS = STORED_ARGUMENT_BYTES / 2 + 1 };

struct key_words {
    struct bytes text;
    struct key_word *words;
    size_t count;
};

/* `words` has room for MAX_KEY_WORDS. */
struct key_words key_words_split(struct bytes template, struct key_word *words);

/* The words from `first` to `last` of a template, as a possible id. */
struct id_span {
    size_t first, last;
    unsigned content; /* enum id_content */
    uint64_t anchor;
};

struct id_span id_span_start(const struct key_words *key, size_t first);
/* Advances `span` to the next longer id that begins with its first word. Returns false at the end.
 */
bool id_span_extend(const struct key_words *key, struct id_span *span);

/* Returns the hash of `prefix` followed by `word`, or by a wildcard in its place if `is_id`. */
uint64_t id_prefix_extend(uint64_t prefix, const struct key_word *word, bool is_id);

struct id_rule {
    uint64_t prefix, anchor;
    uint64_t last_call; /* at which it was last applied */
    uint16_t content;   /* the enum id_content that an id may have */
    bool is_confirmed;  /* it stays without its samples; until then it is tentative */

    bool has_few_ids;    /* so that it may well be undone */
    bool is_ambiguous;   /* other families' keys can have the same prefix, suffix and characters */
    bool skips_literals; /* it leaves out literal words even where they are the whole id */
};

/* Start from {0}. */
struct id_rules {
    struct arena arena;
    struct map by_anchor;
    struct map prefixes; /* the set of the rules' prefixes */
    struct map literals; /* the set of words, by prefix, that name a family */
    uint64_t checksum;   /* changes with the result of id_rules_apply() */
};

void id_rules_add_rule(struct id_rules *rules, const struct id_rule *rule);
bool id_rules_has_prefix(const struct id_rules *rules, uint64_t prefix);
void id_rules_add_literal(struct id_rules *rules, uint64_t prefix, const struct key_word *word);
bool id_rules_has_literal(const struct id_rules *rules, uint64_t prefix,
                          const struct key_word *word);

/* Returns the rule for the shortest id that begins at word `first` of `key`, after `prefix`, and
 * sets `span` to that id. Returns NULL if no rule applies. */
struct id_rule *id_rules_match(const struct id_rules *rules, uint64_t prefix,
                               const struct key_words *key, size_t first, struct id_span *span);

enum id_rule_selection {
    ALL_RULES,
    CONFIRMED_RULES,
    CONFIRMING_RULES, /* all but those that skip literals; confirms the ones that apply */
};

/* The properties of the rules that id_rules_apply() used. */
struct applied_rules {
    bool has_confirmed, has_ambiguous;
    bool has_tentative; /* not confirmed */
    bool has_weak;      /* tentative with few ids, or an e-mail address that no rule covers */
};

/* Writes `template` to `result` with a wildcard for each id, and stamps the rules used with
 * `call_count`. ALL_RULES also replaces e-mail addresses that no rule covers. */
struct applied_rules id_rules_apply(struct id_rules *rules, enum id_rule_selection selection,
                                    uint64_t call_count, struct bytes template,
                                    struct key_template *result);

void id_rules_free(struct id_rules *rules);
