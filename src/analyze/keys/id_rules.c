#include "analyze/keys/id_rules.h"

#include "base/hash.h"

enum { MAX_CODE_SIZE = 2 };

static bool is_template_word_byte(uint8_t byte)
{
    return is_word_byte(byte) || byte == WILDCARD || byte == EMAIL_DOMAIN;
}

static unsigned classify_delimiter_byte(uint8_t byte)
{
    static const uint8_t classes[0x80] = {
        ['-'] = CONTENT_DASH,
        ['_'] = CONTENT_UNDERSCORE,
        ['.'] = CONTENT_DOT,
        ['/'] = CONTENT_SLASH,
        ['+'] = CONTENT_OTHER_JOINER,
        ['@'] = CONTENT_OTHER_JOINER,
        ['%'] = CONTENT_OTHER_JOINER,
        [' '] = CONTENT_OTHER_JOINER,
        ['\''] = CONTENT_OTHER_JOINER,
        ['~'] = CONTENT_OTHER_JOINER,
        ['?'] = CONTENT_URL_PUNCTUATION,
        ['='] = CONTENT_URL_PUNCTUATION,
        ['&'] = CONTENT_URL_PUNCTUATION,
        ['#'] = CONTENT_URL_PUNCTUATION,
        [','] = CONTENT_URL_PUNCTUATION,
        [';'] = CONTENT_URL_PUNCTUATION,
        ['!'] = CONTENT_URL_PUNCTUATION,
    };
    return classes[byte] ? classes[byte] : CONTENT_SEPARATOR;
}

/* One step of FNV-1a, which runs in the same pass that finds the word's end. */
static uint64_t hash_next_byte(uint64_t hash, uint8_t byte)
{
    return (hash ^ byte) * 0x100000001b3;
}

static bool is_joiner(const struct key_word *word)
{
    return word->delimiter && !(word->delimiter & ~CONTENT_JOINERS);
}

/* Classifies word `index` of `key` as a short code that is joined to a number: "1234-XL", "AB1234"
 * or "a_17". In lower case it could name a family, unless the key separates its names in another
 * way. */
static uint16_t classify_code(const struct key_words *key, size_t index)
{
    const struct key_word *word = &key->words[index];
    size_t upper_count = 0;
    size_t lower_count = 0;
    for (size_t i = word->start; i < word->end; i++) {
        const uint8_t byte = key->text.data[i];
        if (!is_letter(byte) && byte != WILDCARD)
            return 0;
        upper_count += is_upper(byte);
        lower_count += is_lower(byte);
    }
    const bool follows_number = index > 0 && key_word_is_wildcard(word - 1) && is_joiner(word - 1);
    const bool precedes_number =
        index + 1 < key->count && key_word_is_wildcard(word + 1) && is_joiner(word);
    /* Three capitals before a number name a type: "ORD-17". */
    if (upper_count && !lower_count && upper_count <= MAX_CODE_SIZE + (size_t)follows_number)
        return follows_number || precedes_number || word->has_wildcard ? CONTENT_UPPER_CODE : 0;
    if (upper_count || !lower_count || lower_count > MAX_CODE_SIZE || word->has_wildcard)
        return 0;
    const bool has_own_joiner =
        (follows_number && index > 1 && word[-2].delimiter != word[-1].delimiter) ||
        (precedes_number && index > 0 && word[-1].delimiter != word->delimiter);
    return has_own_joiner ? CONTENT_LOWER_CODE : 0;
}

struct key_words key_words_split(struct bytes template, struct key_word *words)
{
    size_t count = 0;
    for (size_t offset = 0; offset < template.size; count++) {
        struct key_word word = {.start = (uint16_t)offset};
        for (; offset < template.size; offset++) {
            const uint8_t byte = template.data[offset];
            if (UNLIKELY(!is_lower(byte))) {
                if (!is_template_word_byte(byte))
                    break;
                word.has_wildcard |= byte == WILDCARD;
                word.is_email |= byte == EMAIL_DOMAIN;
            }
            word.hash = hash_next_byte(word.hash, byte);
        }
        word.end = (uint16_t)offset;
        for (; offset < template.size && !is_template_word_byte(template.data[offset]); offset++) {
            word.delimiter_hash = hash_next_byte(word.delimiter_hash, template.data[offset]);
            word.delimiter |= (uint16_t)classify_delimiter_byte(template.data[offset]);
        }
        if (word.delimiter & CONTENT_SLASH &&
            bytes_has_prefix(bytes_slice_from(template, word.end), "://"))
            word.delimiter = CONTENT_URL_SCHEME;
        words[count] = word;
    }
    const struct key_words key = {template, words, count};
    for (size_t i = 0; i < count; i++)
        if (words[i].end - words[i].start <= MAX_CODE_SIZE + 1 + words[i].has_wildcard)
            words[i].code = classify_code(&key, i);
    return key;
}

/* Whether `word` ends `key` with a delimiter that belongs to it, as the slash of a URL does. */
static bool has_trailing_slash(const struct key_words *key, const struct key_word *word)
{
    return word == &key->words[key->count - 1] && word->delimiter == CONTENT_SLASH;
}

/* E-mail addresses, URLs and codes have their own anchors, so that their rules cover nothing else.
 */
static void set_anchor(const struct key_words *key, struct id_span *span)
{
    const struct key_word *last = &key->words[span->last];
    span->content |= last->is_email ? CONTENT_EMAIL : 0;
    span->anchor =
        hash_pair((has_trailing_slash(key, last) ? 0 : last->delimiter_hash) +
                      (span->content & (CONTENT_EMAIL | CONTENT_URL_SCHEME | CONTENT_CODES)),
                  span->last + 1 < key->count ? last[1].hash : 0);
}

struct id_span id_span_start(const struct key_words *key, size_t first)
{
    struct id_span span = {.first = first, .last = first, .content = key->words[first].code};
    set_anchor(key, &span);
    return span;
}

bool id_span_extend(const struct key_words *key, struct id_span *span)
{
    /* A code is also tried as an ordinary word, which may be one of many random ids. */
    if (span->content & CONTENT_CODES) {
        span->content &= ~(unsigned)CONTENT_CODES;
        set_anchor(key, span);
        return true;
    }
    if (span->last + 1 == key->count)
        return false;
    span->content |= key->words[span->last++].delimiter;
    set_anchor(key, span);
    return true;
}

uint64_t id_prefix_extend(uint64_t prefix, const struct key_word *word, bool is_id)
{
    return hash_pair(prefix + word->delimiter_hash,
                     is_id ? hash_next_byte(0, WILDCARD) : word->hash);
}

void id_rules_add_rule(struct id_rules *rules, const struct id_rule *rule)
{
    struct id_rule *copy = arena_copy_bytes(&rules->arena, rule, sizeof *rule);
    const uint64_t key = rule->prefix + rule->anchor;
    const struct id_rule *previous = map_get(&rules->by_anchor, key);
    if (previous && previous->is_confirmed) {
        copy->content |= previous->content;
        copy->is_confirmed = true;
        copy->is_ambiguous |= previous->is_ambiguous;
        copy->last_call = previous->last_call;
    }

    map_put(&rules->by_anchor, key, copy);
    map_put(&rules->prefixes, rule->prefix, rules);
    rules->checksum += hash_pair(key, (uint64_t)copy->content << 1 | copy->is_confirmed);
}

bool id_rules_has_prefix(const struct id_rules *rules, uint64_t prefix)
{
    return map_get(&rules->prefixes, prefix);
}

void id_rules_add_literal(struct id_rules *rules, uint64_t prefix, const struct key_word *word)
{
    const uint64_t key = hash_pair(prefix, word->hash);
    map_put(&rules->literals, key, rules);
    rules->checksum += key;
}

bool id_rules_has_literal(const struct id_rules *rules, uint64_t prefix,
                          const struct key_word *word)
{
    return map_get(&rules->literals, hash_pair(prefix, word->hash));
}

struct id_rule *id_rules_match(const struct id_rules *rules, uint64_t prefix,
                               const struct key_words *key, size_t first, struct id_span *span)
{
    const struct key_word *word = &key->words[first];
    if (!id_rules_has_prefix(rules, prefix) || word->start == word->end)
        return NULL;
    *span = id_span_start(key, first);
    do {
        struct id_rule *rule = map_get(&rules->by_anchor, prefix + span->anchor);
        if (rule && !(span->content & ~(unsigned)rule->content) &&
            !((rule->skips_literals || span->last > first) &&
              id_rules_has_literal(rules, prefix, word)))
            return rule;
    } while (id_span_extend(key, span));
    return NULL;
}

struct applied_rules id_rules_apply(struct id_rules *rules, enum id_rule_selection selection,
                                    uint64_t call_count, struct bytes template,
                                    struct key_template *result)
{
    struct key_word words[MAX_KEY_WORDS];
    const struct key_words key = key_words_split(template, words);
    struct applied_rules applied = {0};
    uint64_t prefix = 0;
    uint8_t *output = result->bytes;
    size_t copied = 0; /* bytes of `template` that are in `result` or replaced */
    for (size_t i = 0; i < key.count; i++) {
        const size_t start = words[i].start;
        struct id_span span;
        struct id_rule *rule = id_rules_match(rules, prefix, &key, i, &span);
        if (rule && selection == CONFIRMING_RULES && !rule->skips_literals)
            rule->is_confirmed = true;
        if (rule && selection != ALL_RULES && !rule->is_confirmed)
            rule = NULL;
        if (rule) {
            i = span.last;
            rule->last_call = MAX(rule->last_call, call_count);
            applied.has_confirmed |= rule->is_confirmed;
            applied.has_tentative |= !rule->is_confirmed;
            applied.has_ambiguous |= rule->is_ambiguous;
        }
        const bool is_id = rule || (words[i].is_email && selection == ALL_RULES);
        applied.has_weak |= rule ? rule->has_few_ids && !rule->is_confirmed : is_id;
        if (is_id) {
            output = mempcpy(output, template.data + copied, start - copied);
            *output++ = WILDCARD;
            const bool ends_key = rule && rule->content & CONTENT_URL_PUNCTUATION &&
                                  has_trailing_slash(&key, &words[i]);
            copied = ends_key ? template.size : words[i].end;
        }
        prefix = id_prefix_extend(prefix, &words[i], is_id);
    }
    output = mempcpy(output, template.data + copied, template.size - copied);
    result->size = (size_t)(output - result->bytes);
    return applied;
}

void id_rules_free(struct id_rules *rules)
{
    map_free(&rules->by_anchor, NULL);
    map_free(&rules->prefixes, NULL);
    map_free(&rules->literals, NULL);
    arena_free(&rules->arena);
    rules->checksum = 0;
}
