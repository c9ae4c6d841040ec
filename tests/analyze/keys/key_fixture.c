#include "analyze/keys/key_fixture.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/batch.h"

struct key_fixture *key_fixture_create(uint64_t seed)
{
    struct key_fixture *fixture = NEW(struct key_fixture);
    fixture->random.seed = seed;
    return fixture;
}

void key_fixture_free(struct key_fixture *fixture)
{
    shape_table_free(&fixture->table);
    free(fixture);
}

struct shape *key_fixture_send(struct key_fixture *fixture, const char *format, ...)
{
    enum { PADDING = 16 };
    char stored[PADDING + STORED_ARGUMENT_BYTES + PADDING] = "";
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(stored + PADDING, STORED_ARGUMENT_BYTES + 1, format, arguments);
    va_end(arguments);
    fixture->time += fixture->is_consecutive ? MILLISECOND : SECOND;
    const struct exchange exchange = {.command = command_get_by_id(COMMAND_GET),
                                      .sent_at = fixture->time,
                                      .ordinal = fixture->ordinal++,
                                      .stored = (const uint8_t *)stored,
                                      .key_count = 1,
                                      .key_offset = PADDING,
                                      .key_size = (uint16_t)MIN(size, STORED_ARGUMENT_BYTES)};
    struct shape_lookup lookup;
    shape_table_prepare_lookup(&fixture->table, &exchange, &lookup);
    return shape_table_finish_lookup(&fixture->table, &exchange, &lookup);
}

struct key_text resolve_pattern(struct shape *shape)
{
    const struct pattern *pattern = shape_resolve(shape)->pattern;
    struct key_text result = {"(other)"};
    if (pattern)
        snprintf(result.text, sizeof result.text, "%.*s", pattern->size,
                 (const char *)pattern->bytes);
    return result;
}

static PRINTF_LIKE(1, 2) struct key_text format_text(const char *format, ...)
{
    struct key_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define HEX DIGITS "abcdef"
#define CHOOSE(random, array) (array)[random_next_below(random, COUNT_OF(array))]

static struct key_text generate_text(struct random *random, const char *alphabet, size_t size)
{
    struct key_text result = {""};
    for (size_t i = 0; i < size; i++)
        result.text[i] = alphabet[random_next_below(random, strlen(alphabet))];
    return result;
}

static struct key_text generate_slug(struct random *random)
{
    static const char *const words[] = {"amber", "wool",   "tall",  "short", "spring", "autumn",
                                        "linen", "copper", "pine",  "lake",  "town",   "morning",
                                        "how",   "to",     "cheap", "fast",  "retro",  "desk",
                                        "sofa",  "boot",   "coat",  "shelf", "camera", "kitchen",
                                        "tea",   "hiking", "jazz",  "round", "soft",   "the"};
    struct key_text slug = format_text("%s", CHOOSE(random, words));
    for (uint64_t left = 1 + random_next_below(random, 3); left; left--)
        slug = format_text("%s-%s", slug.text, CHOOSE(random, words));
    return slug;
}

static struct key_text generate_user_name(struct random *random)
{
    struct key_text name = {""};
    for (size_t i = 0, size = 2 * (2 + random_next_below(random, 3)); i < size; i++)
        name.text[i] = generate_text(random, i % 2 ? "aeiou" : "bdfgklmnprstvz", 1).text[0];
    return name;
}

struct key_text generate_id(enum id_kind kind, uint64_t seed, uint64_t index)
{
    static const char *const given_names[] = {
        "ann", "bob",  "carla", "dev", "emil", "fay",  "gus", "hana", "ivan", "jo",  "kim",  "luis",
        "mei", "noor", "omar",  "pia", "raj",  "sara", "tom", "uma",  "vera", "wei", "yuki", "zoe"};
    static const char *const surnames[] = {
        "adams", "berg",  "chen",  "diaz",  "evans",  "fox",   "gupta", "hill",  "ito",   "jones",
        "khan",  "lee",   "meyer", "novak", "okafor", "park",  "quinn", "rossi", "silva", "tan",
        "ueda",  "vogel", "wong",  "young", "zhang",  "brown", "costa", "dubois"};
    static const char *const domains[] = {"example.com", "mail.example.org",
                                          "my-shop.example.co.uk", "corp.test"};
    static const char *const sections[] = {"blog", "docs/guides", "items"};
    struct random state = {.seed = hash_pair(seed, index)};
    struct random *random = &state;
    const unsigned number = (unsigned)random_next_below(random, 100000);
    const char *given_name = CHOOSE(random, given_names);
    const char *surname = CHOOSE(random, surnames);
    const char *domain = CHOOSE(random, domains);
    const char *section = CHOOSE(random, sections);

    switch (kind) {
    case ID_NUMBER:
        return format_text("%u", number);
    case ID_SIGNED_NUMBER:
        return format_text("%" PRId32, (int32_t)random_next(random));
    case ID_UUID: {
        const struct key_text hex = generate_text(random, HEX, 32);
        return format_text("%.8s-%.4s-4%.3s-a%.3s-%s", hex.text, hex.text + 8, hex.text + 13,
                           hex.text + 17, hex.text + 20);
    }
    case ID_MD5:
        return generate_text(random, HEX, 32);
    case ID_SHORT_HEX:
        return generate_text(random, HEX, 5);
    case ID_BASE62:
        return generate_text(random, DIGITS LOWER UPPER, 22);
    case ID_SHORT_BASE62:
        return generate_text(random, DIGITS LOWER UPPER, 8);
    case ID_BASE64_URL:
        return generate_text(random, DIGITS LOWER UPPER "-_", 32);
    case ID_ULID:
        return generate_text(random, DIGITS "ABCDEFGHJKMNPQRSTVWXYZ", 26);
    case ID_LOWER_CASE:
        return generate_text(random, LOWER, 10);
    case ID_MIXED_CASE:
        return generate_text(random, LOWER UPPER, 12);
    case ID_SLUG:
        return generate_slug(random);
    case ID_USER_NAME:
        return generate_user_name(random);
    case ID_NUMBERED_USER_NAME:
        return format_text("%s%u", given_name, number % 1000);
    case ID_FULL_NAME:
        return format_text("%s%c%s", given_name, seed % 2 ? '.' : '_', surname);
    case ID_DATE:
        return format_text("20%02u-%02u-%02u", number % 30, 1 + number % 12, 1 + number / 100 % 28);
    case ID_IPV4_ADDRESS:
        return format_text("10.%u.%u.%u", number >> 16, number >> 8 & 255, number & 255);
    case ID_EMAIL:
        return format_text("%s%c%s@%s", given_name, seed % 2 ? '.' : '_', surname, domain);
    case ID_NUMBERED_EMAIL:
        return format_text("%s%u@%s", seed % 2 ? given_name : "member", number, domain);
    case ID_URL:
    case ID_KIND_COUNT:
        break;
    }
    return format_text(number % 3 ? "https://shop.example/%s/%s"
                                  : "https://shop.example/%s/%s?page=2",
                       section, generate_slug(random).text);
}

struct key_text generate_noun(size_t index)
{
    static const char *const nouns[] = {
        "price", "cart",  "feed",  "score", "likes", "views", "theme", "token",
        "stats", "photo", "video", "alert", "grant", "route", "stock", "topic",
        "offer", "label", "limit", "asset", "bonus", "chart", "claim", "event",
        "field", "group", "index", "layer", "match", "notes", "panel", "query"};
    const size_t count = COUNT_OF(nouns);
    return format_text("%s%s%s", nouns[index % count],
                       index >= count ? nouns[index / count % count] : "",
                       index >= count * count ? nouns[index / count / count % count] : "");
}
