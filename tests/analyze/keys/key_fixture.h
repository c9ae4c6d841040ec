/* Sends keys straight to a shape table, and generates ids of many kinds. */
#pragma once

#include "analyze/keys/shapes.h"
#include "base/random.h"

struct key_fixture {
    struct shape_table table;
    struct random random;
    uint32_t ordinal;
    nanos time;
    /* Keys follow each other on one connection, as in a loop. Otherwise they are independent. */
    bool is_consecutive;
};

struct key_fixture *key_fixture_create(uint64_t seed);
void key_fixture_free(struct key_fixture *fixture);

/* Looks up GET with the formatted key, and returns the shape as the table gives it. */
struct shape *key_fixture_send(struct key_fixture *fixture, const char *format, ...)
    PRINTF_LIKE(2, 3);

struct key_text {
    char text[STORED_ARGUMENT_BYTES + 1];
};

/* Returns the unmasked pattern that `shape` resolves to. */
struct key_text resolve_pattern(struct shape *shape);

#define assert_pattern(shape, expected)                                                            \
    do {                                                                                           \
        const struct key_text actual_pattern = resolve_pattern(shape);                             \
        ck_assert_str_eq(actual_pattern.text, expected);                                           \
    } while (0)

enum id_kind {
    ID_NUMBER,
    ID_SIGNED_NUMBER,
    ID_UUID,
    ID_MD5,
    ID_SHORT_HEX,
    ID_BASE62,
    ID_SHORT_BASE62,
    ID_BASE64_URL,
    ID_ULID,
    ID_LOWER_CASE,
    ID_MIXED_CASE,
    ID_SLUG,
    ID_USER_NAME,
    ID_NUMBERED_USER_NAME,
    ID_FULL_NAME,
    ID_DATE,
    ID_IPV4_ADDRESS,
    ID_EMAIL,
    ID_NUMBERED_EMAIL,
    ID_URL,
    ID_KIND_COUNT,
};

/* Returns id number `index` of `kind`; the same for the same arguments. */
struct key_text generate_id(enum id_kind kind, uint64_t seed, uint64_t index);

/* Returns a different noun for each `index`. */
struct key_text generate_noun(size_t index);
