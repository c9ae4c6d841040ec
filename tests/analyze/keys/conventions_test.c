/* Properties over key conventions: each family gets one pattern, and no two families share one. */
#include <stdio.h>
#include <stdlib.h>

#include "analyze/keys/key_fixture.h"
#include "base/memory.h"
#include "support/test.h"

static const char *const separators[] = {":", "::", ".", "_", "-", "|", "/"};
static const char *const prefixes[] = {"",         "shop:", ":1:", "cache:v2:", "laravel_database_",
                                       "prod:api:"};
/* N is the family's noun, I the id, and a space the separator. */
static const char *const layouts[] = {"N I",        "user I N", "user N I", "N {I}",
                                      "{user I} N", "N I data", "I N"};

struct family {
    struct key_text before_id, after_id;
    enum id_kind id_kind;
};

static struct family create_family(size_t index, const char *prefix, size_t layout,
                                   const char *separator, enum id_kind id_kind)
{
    struct family family = {.id_kind = id_kind};
    char *output = stpcpy(family.before_id.text, prefix);
    for (const char *symbol = layouts[layout]; *symbol; symbol++)
        if (*symbol == 'I')
            output = family.after_id.text;
        else if (*symbol == 'N')
            output = stpcpy(output, generate_noun(index).text);
        else if (*symbol == ' ')
            output = stpcpy(output, separator);
        else
            *output++ = *symbol;
    return family;
}

/* Nothing in the keys tells where such an id ends: a URL may itself end with ".price". */
static bool is_url_before_joined_noun(enum id_kind id_kind, size_t layout, const char *separator)
{
    return id_kind == ID_URL && layouts[layout][0] == 'I' && strchr("._-/", separator[0]);
}

/* "price.ann" of 20 nouns and 24 names has the statistics of "ann.lee". */
static bool looks_like_full_names(enum id_kind id_kind, size_t family_count, const char *separator)
{
    return (id_kind == ID_NUMBERED_USER_NAME || id_kind == ID_FULL_NAME) && family_count >= 20 &&
           strchr("._-/", separator[0]);
}

enum arrival_order { ORDER_RANDOM, ORDER_BY_FAMILY, ORDER_BY_ID, ORDER_SKEWED, ORDER_COUNT };

struct sent_key {
    size_t family;
    struct shape *shape;
};

/* Sends about `key_count` keys of each family. At the end, nearly all of each family's calls must
 * resolve to one pattern, which keeps the family's text. */
static void check_families(const struct family *families, size_t family_count, size_t key_count,
                           enum arrival_order order, uint64_t seed)
{
    struct key_fixture *fixture = key_fixture_create(seed);
    fixture->is_consecutive = seed / 2 % 2;
    const size_t call_count = family_count * key_count;
    struct sent_key *sent = memory_allocate(call_count, sizeof *sent);
    for (size_t i = 0; i < call_count; i++) {
        size_t family = order == ORDER_BY_FAMILY ? i / key_count
                        : order == ORDER_BY_ID   ? i % family_count
                                               : random_next_below(&fixture->random, family_count);
        uint64_t id =
            order == ORDER_BY_ID ? i / family_count : random_next_below(&fixture->random, 5000);
        if (order == ORDER_SKEWED) {
            id = id * id / 5000 * id / 5000;
            family = i % 2 ? family : family / 4;
        }
        const struct family *chosen = &families[family];
        sent[i] =
            (struct sent_key){family, key_fixture_send(fixture, "%s%s%s", chosen->before_id.text,
                                                       generate_id(chosen->id_kind, seed, id).text,
                                                       chosen->after_id.text)};
    }
    shape_table_finish_learning(&fixture->table);
    /* 40 families that receive each id in turn look like full names for 4,800 keys, and undoing
     * that restores only the calls that the table had room to keep apart. */
    const size_t max_wrong_percent = order == ORDER_BY_ID && family_count >= 40 ? 10 : 6;
    for (size_t index = 0; index < family_count; index++) {
        const struct family *family = &families[index];
        char expected[3 * sizeof(struct key_text)];
        snprintf(expected, sizeof expected, "%s%s*%s", family->before_id.text,
                 family->id_kind == ID_URL ? "https://shop.example/" : "", family->after_id.text);
        size_t total = 0;
        size_t wrong = 0;
        struct key_text example = {""};
        for (size_t i = 0; i < call_count; i++)
            if (sent[i].family == index &&
                (total++, strcmp(resolve_pattern(sent[i].shape).text, expected) != 0)) {
                wrong++;
                example = resolve_pattern(sent[i].shape);
            }
        ck_assert_msg(
            wrong * 100 <= total * max_wrong_percent,
            "%s (id kind %d, %zu families, order %d): %zu of %zu calls differ, such as %s",
            expected, family->id_kind, family_count, order, wrong, total, example.text);
    }
    free(sent);
    key_fixture_free(fixture);
}

TEST_EACH(families_of_one_convention_neither_merge_nor_split,
          ID_KIND_COUNT *COUNT_OF(separators) * COUNT_OF(layouts))
{
    static const size_t family_counts[] = {1, 3, 8, 20, 40};
    struct random random = {.seed = (uint64_t)_i};
    size_t family_count = family_counts[random_next_below(&random, COUNT_OF(family_counts))];
    const char *prefix = prefixes[random_next_below(&random, COUNT_OF(prefixes))];
    const size_t variant = (size_t)_i / ID_KIND_COUNT;
    const enum id_kind id_kind = _i % ID_KIND_COUNT;
    const char *separator = separators[variant % COUNT_OF(separators)];
    size_t layout = variant / COUNT_OF(separators);
    if (is_url_before_joined_noun(id_kind, layout, separator))
        layout = 0;
    if (looks_like_full_names(id_kind, family_count, separator))
        family_count = 5;
    struct family families[40];
    for (size_t i = 0; i < family_count; i++)
        families[i] = create_family(i, prefix, layout, separator, id_kind);
    const enum arrival_order order = random_next_below(&random, ORDER_COUNT);
    check_families(families, family_count, 200, order, random_next(&random));
}

TEST_EACH(families_of_mixed_conventions_neither_merge_nor_split, 200)
{
    struct random random = {.seed = (uint64_t)_i};
    const char *usual_prefix = prefixes[random_next_below(&random, COUNT_OF(prefixes))];
    const char *usual_separator = separators[random_next_below(&random, COUNT_OF(separators))];
    struct family families[30];
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const bool is_usual = random_next_below(&random, 4);
        const char *prefix = prefixes[random_next_below(&random, COUNT_OF(prefixes))];
        const char *separator = separators[random_next_below(&random, COUNT_OF(separators))];
        const size_t layout = random_next_below(&random, COUNT_OF(layouts));
        const enum id_kind id_kind = random_next_below(&random, ID_KIND_COUNT);
        separator = is_usual ? usual_separator : separator;
        families[i] = create_family(
            i, is_usual ? usual_prefix : prefix,
            is_url_before_joined_noun(id_kind, layout, separator) ? 0 : layout, separator, id_kind);
    }
    check_families(families, COUNT_OF(families), 200, _i % ORDER_COUNT, random_next(&random));
}
