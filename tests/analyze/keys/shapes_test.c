/* Ids, eviction and the limits of the shape table. */
#include "analyze/keys/key_fixture.h"
#include "support/test.h"

static uint32_t hash_key_id(struct key_fixture *fixture, const char *key)
{
    const struct shape *shape = key_fixture_send(fixture, "%s", key);
    return shape_hash_key_id(shape, bytes_from_string(key)) + shape_get_id_correction(shape);
}

static const char *const keys_with_ids[][2] = {
    {"user:7:name", "7"},
    {"cart:{7}", "7"},
    {"item7", "7"},
    {":1:price:42", "42"},
    {"shop:1:price:42", "42"},
    {"order_3f2b8c1e-abcd-4def-8123-0123456789ab_items", "3f2b8c1e-abcd-4def-8123-0123456789ab"},
    {"seen:ann@example.com:count", "ann@example.com"},
};

TEST_EACH(the_id_hash_of_a_key_is_that_of_the_id_alone, COUNT_OF(keys_with_ids))
{
    struct key_fixture *fixture = key_fixture_create(0);
    ck_assert_uint_eq(hash_key_id(fixture, keys_with_ids[_i][0]),
                      hash_id(bytes_from_string(keys_with_ids[_i][1])));
    ck_assert_uint_eq(hash_key_id(fixture, "trending"), 0);
    key_fixture_free(fixture);
}

TEST(the_id_hash_covers_every_id_of_a_key)
{
    struct key_fixture *fixture = key_fixture_create(0);
    const uint32_t hash = hash_key_id(fixture, "shop:12:item:34");
    ck_assert_uint_eq(hash_key_id(fixture, "stock|12|34|count"), hash);
    ck_assert_uint_ne(hash_key_id(fixture, "shop:13:item:34"), hash);
    ck_assert_uint_ne(hash_key_id(fixture, "shop:12:item:35"), hash);
    key_fixture_free(fixture);
}

TEST_EACH(an_early_id_hash_is_corrected_once_the_pattern_is_learned, ID_KIND_COUNT - 1)
{
    struct key_fixture *fixture = key_fixture_create(0);
    const struct key_text id = generate_id(_i, 1, 0);
    struct text key = {0};
    text_printf(&key, "user:%s:cart", id.text);
    const struct shape *shape = key_fixture_send(fixture, "%s", text_get_string(&key));
    const uint32_t early_hash = shape_hash_key_id(shape, text_get_bytes(&key));
    for (uint64_t i = 1; i < 100; i++)
        key_fixture_send(fixture, "user:%s:cart", generate_id(_i, 1, i).text);
    ck_assert_uint_eq(early_hash + shape_get_id_correction(shape),
                      hash_id(bytes_from_string(id.text)));
    text_free(&key);
    key_fixture_free(fixture);
}

struct eviction_log {
    const struct shape_table *table;
    size_t count;
};

static void record_eviction(void *context, struct shape *shape)
{
    struct eviction_log *log = context;
    if (shape->pin_count || log->table->call_count - shape->last_call <= SHAPE_PROTECTED_CALLS)
        ck_abort_msg("evicted %s, which is in use", resolve_pattern(shape).text);
    log->count++;
}

/* Returns a key that shares nothing to learn from with those of other indexes. */
static struct shape *send_unique_pattern(struct key_fixture *fixture, uint64_t index)
{
    const struct key_text word = generate_id(ID_LOWER_CASE, 0, index);
    return key_fixture_send(fixture, "%s:%s:7:%s", word.text, word.text, word.text);
}

TEST(a_flood_of_patterns_neither_fills_the_table_nor_hides_a_busy_shape)
{
    struct key_fixture *fixture = key_fixture_create(0);
    struct shape_table *table = &fixture->table;
    struct eviction_log log = {table, 0};
    struct shape *pinned = key_fixture_send(fixture, "pinned:1");
    const shape_id unpinned_id = key_fixture_send(fixture, "unpinned:1")->id;
    shape_pin(pinned);
    for (uint64_t i = 0; i < 100000; i++) {
        send_unique_pattern(fixture, i);
        if (i % 100 == 0)
            shape_table_evict_shapes(table, record_eviction, &log);
        if (i % 20000 == 19999) {
            struct shape *busy = NULL;
            for (int call = 0; call < 2 * MIN_FAMILY_KEYS; call++)
                busy = key_fixture_send(fixture, "busy:%s:%d", generate_noun(i / 20000).text, call);
            assert_contains(resolve_pattern(busy).text, "busy:");
        }
    }
    ck_assert_uint_gt(log.count, 0);
    ck_assert_ptr_eq(shape_table_get_shape(table, pinned->id), pinned);
    ck_assert_ptr_null(shape_table_get_shape(table, unpinned_id));
    ck_assert_ptr_null(shape_table_get_shape(table, 0));
    ck_assert_uint_le(shape_table_get_index_count(table), SHAPE_LIMIT);
    ck_assert_uint_le(table->learner.samples.count, MAX_KEY_SAMPLES);
    key_fixture_free(fixture);
}

TEST(a_rule_outlasts_the_samples_that_it_was_learned_from)
{
    struct key_fixture *fixture = key_fixture_create(0);
    struct shape *first = key_fixture_send(fixture, "user:alice:cart");
    for (uint64_t i = 0; i < 20; i++)
        key_fixture_send(fixture, "user:%s:cart", generate_id(ID_USER_NAME, 0, i).text);
    for (uint64_t i = 0; i < 3 * (uint64_t)MAX_KEY_SAMPLES; i++)
        send_unique_pattern(fixture, i);
    assert_pattern(first, "user:*:cart");
    key_fixture_free(fixture);
}

static const char *const sibling_keys[][4] = {
    {"price:7:EUR", "price:8:USD", "price:9:EGP", "price:*:*"},
    {"menu:home", "menu:news", "menu:homes", "menu:*"},
    {"a_left_7", "a_right_7", "a_top_7", "a_*_*"},
    {"menu:home", "page:news", "menu:news", NULL},
    {"menu:home", "menu:home:top", "menu:news", NULL},
};

TEST_EACH(siblings_that_differ_in_one_word_have_a_common_name, COUNT_OF(sibling_keys))
{
    struct key_fixture *fixture = key_fixture_create(0);
    struct shape *shapes[3];
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        shapes[i] = key_fixture_send(fixture, "%s", sibling_keys[_i][i]);
    struct arena arena = {0};
    struct shape *common = shape_generalize_siblings(shapes, COUNT_OF(shapes), &arena);
    if (sibling_keys[_i][3])
        assert_pattern(common, sibling_keys[_i][3]);
    else
        ck_assert_ptr_null(common);
    ck_assert_ptr_eq(shape_resolve(shapes[0]), shapes[0]);
    arena_free(&arena);
    key_fixture_free(fixture);
}
