/* What the shape table learns from counts and from the order of calls. */
#include <stdio.h>

#include "analyze/keys/key_fixture.h"
#include "base/glob.h"
#include "support/test.h"

/* Sends `layout` with an id of `kind` for each "?", and a number for each "#". */
static struct shape *send_layout(struct key_fixture *fixture, const char *layout, enum id_kind kind)
{
    char key[2 * STORED_ARGUMENT_BYTES] = "";
    char *end = key;
    for (; *layout; layout++)
        if (*layout == '?' || *layout == '#')
            end = stpcpy(end, generate_id(*layout == '?' ? kind : ID_NUMBER, 1,
                                          random_next(&fixture->random))
                                  .text);
        else
            *end++ = *layout;
    return key_fixture_send(fixture, "%s", key);
}

struct convention {
    const char *layout;
    enum id_kind id_kind;
    const char *pattern;
};

static const struct convention learned_conventions[] = {
    {"page_?", ID_USER_NAME, "page_*"},
    {"?", ID_USER_NAME, "*"},
    {"geo:?:?", ID_USER_NAME, "geo:*"},
    {"shop:cache:?:?", ID_USER_NAME, "shop:cache:*"},
    {"team:?:member:#", ID_USER_NAME, "team:*:member:*"},
    {"org:?:repo:?", ID_USER_NAME, "org:*:repo:*"},
    {"user:#:follows:?", ID_USER_NAME, "user:*:follows:*"},
    {"shop:1:user:?", ID_USER_NAME, "shop:*:user:*"},
    {"rate:?:#", ID_NUMBERED_USER_NAME, "rate:*:*"},
    {"rate:?:#", ID_EMAIL, "rate:*:*"},
    {"product:?-#", ID_SLUG, "product:*"},
    {"post:#-?", ID_SLUG, "post:*"},
    {"views:?:#", ID_SLUG, "views:*:*"},
    {"page:/?/?", ID_SLUG, "page:/*"},
    {"page:https://?.example/?/", ID_SLUG, "page:https://*"},
};

TEST_EACH(words_become_ids_once_many_are_seen, COUNT_OF(learned_conventions))
{
    const struct convention *convention = &learned_conventions[_i];
    struct key_fixture *fixture = key_fixture_create((uint64_t)_i);
    struct shape *first = send_layout(fixture, convention->layout, convention->id_kind);
    for (int i = 0; i < 200; i++)
        send_layout(fixture, convention->layout, convention->id_kind);
    assert_pattern(first, convention->pattern);
    key_fixture_free(fixture);
}

/* The key layouts of Django, Rails, Laravel, Spring, Sidekiq, BullMQ and Celery. */
static const struct convention framework_conventions[] = {
    {":1:product:#", ID_NUMBER, ":1:product:*"},
    {":1:price:#", ID_NUMBER, ":1:price:*"},
    {":1:profile_?", ID_USER_NAME, ":1:profile_*"},
    {":1:article:?", ID_SLUG, ":1:article:*"},
    {":1:homepage", ID_NUMBER, ":1:homepage"},
    {":1:throttle_anon_?", ID_IPV4_ADDRESS, ":1:throttle_anon_*"},
    {":1:django.contrib.sessions.cache?", ID_MD5, ":1:django.contrib.sessions.*"},
    {":1:template.cache.sidebar.?", ID_MD5, ":1:template.cache.sidebar.*"},
    {":1:views.decorators.cache.cache_page..GET.?.?.en-us.UTC", ID_MD5,
     ":1:views.decorators.cache.cache_page..GET.*.en-us.UTC"},
    {"views/products/show:?/products/#-#", ID_MD5, "views/products/show:*/products/*"},
    {"users/#-#/avatar", ID_NUMBER, "users/*/avatar"},
    {"_session_id:2::?", ID_MD5, "_session_id:*::*"},
    {"rack::attack:#:logins/email:?", ID_EMAIL, "rack::attack:*:logins/email:*"},
    {"laravel_database_laravel_cache_:?", ID_BASE62, "laravel_database_laravel_cache_:*"},
    {"laravel_database_laravel_cache_:posts.?", ID_SLUG, "laravel_database_laravel_cache_:posts.*"},
    {"laravel_database_queues:default", ID_NUMBER, "laravel_database_queues:default"},
    {"laravel_database_queues:default:delayed", ID_NUMBER,
     "laravel_database_queues:default:delayed"},
    {"spring:session:sessions:?", ID_UUID, "spring:session:sessions:*"},
    {"spring:session:sessions:expires:?", ID_UUID, "spring:session:sessions:expires:*"},
    {"spring:session:expirations:#", ID_NUMBER, "spring:session:expirations:*"},
    {"usersByEmail::?", ID_EMAIL, "usersByEmail::*"},
    {"usersByName::?", ID_FULL_NAME, "usersByName::*"},
    {"orders::SimpleKey [#,#]", ID_NUMBER, "orders::SimpleKey [*,*]"},
    {"queue:default", ID_NUMBER, "queue:default"},
    {"queue:mailers", ID_NUMBER, "queue:mailers"},
    {"stat:processed:?", ID_DATE, "stat:processed:*"},
    {"stat:failed:?", ID_DATE, "stat:failed:*"},
    {"bull:mail:#", ID_NUMBER, "bull:mail:*"},
    {"bull:mail:#:lock", ID_NUMBER, "bull:mail:*:lock"},
    {"bull:mail:wait", ID_NUMBER, "bull:mail:wait"},
    {"bull:{video}:?", ID_UUID, "bull:{video}:*"},
    {"celery-task-meta-?", ID_UUID, "celery-task-meta-*"},
};

TEST_EACH(the_keys_of_frameworks_keep_their_patterns_side_by_side, 10)
{
    struct key_fixture *fixture = key_fixture_create((uint64_t)_i);
    fixture->is_consecutive = _i % 2;
    struct shape *first_shapes[COUNT_OF(framework_conventions)] = {0};
    for (int i = 0; i < 10000; i++) {
        const size_t index = random_next_below(&fixture->random, COUNT_OF(framework_conventions));
        const struct convention *convention = &framework_conventions[index];
        struct shape *shape = send_layout(fixture, convention->layout, convention->id_kind);
        first_shapes[index] = first_shapes[index] ? first_shapes[index] : shape;
        if (i > 9500)
            assert_pattern(shape, convention->pattern);
    }
    for (size_t i = 0; i < COUNT_OF(framework_conventions); i++)
        assert_pattern(first_shapes[i], framework_conventions[i].pattern);
    key_fixture_free(fixture);
}

/* The text before and after a family's noun. */
static const char *const numbered_layouts[][2] = {
    {":1:", ":#"},        {"cache:v2:", ":#"}, {"", ":#"},        {"shop_", "_#"},
    {"shop-", "-#-data"}, {"user:#:", ""},     {"shop:", ":{#}"}, {"{user:#}:", ""},
    {"shop/user/", "/#"}, {":1:", ":user:#"},
};

TEST_EACH(hundreds_of_families_that_are_seen_once_or_twice_stay_apart,
          4 * COUNT_OF(numbered_layouts))
{
    enum { FAMILY_COUNT = 700 };
    const char *const *layout = numbered_layouts[_i / 4];
    struct key_fixture *fixture = key_fixture_create((uint64_t)_i);
    fixture->is_consecutive = _i % 2;
    struct shape *shapes[FAMILY_COUNT] = {0};
    char text[2 * sizeof(struct key_text)];
    for (size_t i = 0; i < FAMILY_COUNT * (1 + (size_t)_i / 2 % 2); i++) {
        snprintf(text, sizeof text, "%s%s%s", layout[0], generate_noun(i % FAMILY_COUNT).text,
                 layout[1]);
        shapes[i % FAMILY_COUNT] = send_layout(fixture, text, ID_NUMBER);
    }
    shape_table_finish_learning(&fixture->table);
    for (size_t i = 0; i < FAMILY_COUNT; i++)
        assert_contains(resolve_pattern(shapes[i]).text, generate_noun(i).text);
    key_fixture_free(fixture);
}

TEST(a_family_with_many_keys_leaves_a_position_that_has_thousands_of_words)
{
    struct key_fixture *fixture = key_fixture_create(0);
    struct shape *first = key_fixture_send(fixture, "rate:alice:1");
    for (int i = 0; i < 3000; i++)
        send_layout(fixture, "rate:?:#", ID_LOWER_CASE);
    assert_pattern(first, "rate:*:*");
    struct shape *last = NULL;
    for (int i = 0; i < 50; i++)
        last = send_layout(fixture, "rate:global:#", ID_NUMBER);
    shape_table_finish_learning(&fixture->table);
    assert_pattern(send_layout(fixture, "rate:global:#", ID_NUMBER), "rate:global:*");
    assert_pattern(last, "rate:global:*");
    key_fixture_free(fixture);
}

static const struct convention short_loops[] = {
    {"article:?", ID_SLUG, "article:*"},
    {"article-?", ID_SLUG, "article-*"},
    {"article-?-views", ID_SLUG, "article-*-views"},
    {":1:article_?", ID_SLUG, ":1:article_*"},
    {"user:?:profile", ID_USER_NAME, "user:*:profile"},
    {"user.?", ID_USER_NAME, "user.*"},
    {"{?}|cart", ID_USER_NAME, "{*}|cart"},
    {"shop:1:user:?", ID_USER_NAME, "shop:*:user:*"},
    {"user:?", ID_FULL_NAME, "user:*"},
    {"user:?", ID_NUMBERED_USER_NAME, "user:*"},
    {"cart_?", ID_EMAIL, "cart_*"},
    {"token/?", ID_SHORT_BASE62, "token/*"},
    {"page:?", ID_URL, "page:https://shop.example/*"},
};

TEST_EACH(a_short_loop_gets_one_pattern_at_once, 10 * COUNT_OF(short_loops))
{
    const struct convention *convention = &short_loops[_i / 10];
    struct key_fixture *fixture = key_fixture_create((uint64_t)_i);
    for (size_t i = 0; i < 300 * ((size_t)_i % 2); i++)
        key_fixture_send(fixture, "other:%s:%zu", generate_noun(i).text, i);
    fixture->is_consecutive = true;
    const size_t count = convention->id_kind == ID_USER_NAME ? 10 : 20;
    struct shape *shapes[20];
    for (size_t i = 0; i < count; i++)
        shapes[i] = send_layout(fixture, convention->layout, convention->id_kind);
    for (size_t i = 0; i < count; i++)
        assert_pattern(shapes[i], convention->pattern);
    key_fixture_free(fixture);
}

TEST(independent_fixed_keys_stay_apart_until_a_hint_joins_them)
{
    struct key_fixture *fixture = key_fixture_create(0);
    struct shape *shapes[15];
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        shapes[i] = key_fixture_send(fixture, "site:%s", generate_noun(i).text);
    shape_table_hint_siblings(&fixture->table, shapes, MIN_HINTED_IDS - 1);
    assert_pattern(shapes[0], "site:price");
    ck_assert(shape_table_hint_siblings(&fixture->table, shapes, MIN_HINTED_IDS));
    assert_pattern(shapes[0], "site:*");
    key_fixture_free(fixture);
}

TEST(a_hint_does_not_merge_families_with_ids)
{
    struct key_fixture *fixture = key_fixture_create(0);
    fixture->is_consecutive = true;
    struct shape *shapes[20];
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        shapes[i] = key_fixture_send(fixture, "shop:%s:7", generate_noun(i).text);
    shape_table_hint_siblings(&fixture->table, shapes, COUNT_OF(shapes));
    assert_pattern(shapes[0], "shop:price:*");
    key_fixture_free(fixture);
}

/* A handler reads 12 families for one user, which at first look like 12 ids of one family. */
TEST_EACH(a_wrong_early_merge_is_undone_for_earlier_calls_too, 3)
{
    static const char *const layouts[][3] = {
        {"shop:%s:%s", "shop:*:alice", "shop:price:*"},
        {"shop.%s.%s.json", "shop.*.alice.json", "shop.price.*.json"},
        {"shop:%s:user:%s", "shop:*:user:alice", "shop:price:user:*"}};
    struct key_fixture *fixture = key_fixture_create(0);
    fixture->is_consecutive = true;
    struct shape *first = NULL;
    for (size_t user = 0; user < 60; user++) {
        const struct key_text name =
            user ? generate_id(ID_USER_NAME, 0, user) : (struct key_text){"alice"};
        for (size_t i = 0; i < 12; i++) {
            const char *layout = layouts[_i][0];
            const char *first_slot = strstr(layout, "%s");
            const char *second_slot = strstr(first_slot + 2, "%s");
            struct shape *shape =
                key_fixture_send(fixture, "%.*s%s%.*s%s%s", (int)(first_slot - layout), layout,
                                 generate_noun(i).text, (int)(second_slot - first_slot - 2),
                                 first_slot + 2, name.text, second_slot + 2);
            first = first ? first : shape;
        }
        if (user == 0)
            assert_pattern(first, layouts[_i][1]);
    }
    assert_pattern(first, layouts[_i][2]);
    key_fixture_free(fixture);
}

TEST(a_word_among_ids_of_its_length_keeps_its_own_pattern)
{
    struct key_fixture *fixture = key_fixture_create(0);
    for (int i = 0; i < 500; i++) {
        send_layout(fixture, "job:?", ID_MD5);
        send_layout(fixture, "job:#", ID_NUMBER);
        key_fixture_send(fixture, "api:v%d:%d", 10 + i % 2, i % 10);
        key_fixture_send(fixture, ":%d:price:%d", 1 + i % 2, i % 10);
    }
    static const char *const keys[][2] = {
        {"job:dead", "job:dead"},
        {"job:1:logs", "job:*:logs"},
        {"job:reportgeneratorsettingsoverride", "job:reportgeneratorsettingsoverride"},
        {"api:v10:1", "api:v10:*"},
        {"api:v11:1", "api:v11:*"},
        {":1:price:1", ":1:price:*"},
        {":2:price:1", ":2:price:*"}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_pattern(key_fixture_send(fixture, "%s", keys[i][0]), keys[i][1]);
    key_fixture_free(fixture);
}

TEST_EACH(a_key_matches_its_pattern_whatever_its_bytes, 5)
{
    static const char alphabet[] = "ab9F0v:-_.@{}//x=\xc3\xa9\x01";
    struct key_fixture *fixture = key_fixture_create((uint64_t)_i);
    fixture->is_consecutive = _i % 2;
    for (int round = 0; round < 20000; round++) {
        char key[STORED_ARGUMENT_BYTES + 1] = "";
        const size_t size =
            random_next_below(&fixture->random, round % 50 ? 4 * (size_t)_i + 6 : sizeof key);
        for (size_t i = 0; i < size; i++)
            key[i] = alphabet[random_next_below(&fixture->random, sizeof alphabet - 1)];
        struct shape *shape = key_fixture_send(fixture, "%s", key);
        const struct key_text pattern = resolve_pattern(shape);
        if (!shape_resolve(shape)->overflow && !glob_matches(pattern.text, bytes_from_string(key)))
            ck_abort_msg("%s does not match %s", key, pattern.text);
    }
    key_fixture_free(fixture);
}

TEST(a_pattern_matches_narrower_ones_as_a_glob)
{
    ck_assert(glob_matches("user:*", bytes_from_string("user:*:profile")));
    ck_assert(!glob_matches("user:*:profile", bytes_from_string("user:*")));
}

TEST_EACH(a_name_that_also_occurs_inside_other_keys_is_no_slug_word, 2)
{
    static const char *const layouts[][3] = {{"item:price:?", "shop:item:stock:?", "item:price:*"},
                                             {"item-price-?", "shop-item-stock-?", "item-price-*"}};
    struct key_fixture *fixture = key_fixture_create(0);
    struct shape *first = send_layout(fixture, layouts[_i][0], ID_SLUG);
    for (int i = 0; i < 1000; i++)
        send_layout(fixture, layouts[_i][i % 5 < 1], ID_SLUG);
    assert_pattern(first, layouts[_i][2]);
    key_fixture_free(fixture);
}

static const struct {
    const char *before, *codes[4], *after, *pattern;
} code_layouts[] = {
    {"shop.SKU-#-", {"A", "B", "A", "B"}, ".device", "shop.SKU-*-*.device"},
    {"shop-SKU-#-", {"A", "B", "C", "D"}, "-device", "shop-SKU-*-*-device"},
    {"stock:#-", {"S", "M", "XL", "XXL"}, "", "stock:*-*"},
    {":1:flight_", {"AB", "LH", "AF", "KL"}, "-#", ":1:flight_*-*"},
    {"flight/", {"AB", "LH", "AF", "KL"}, "#/seats", "flight/*/seats"},
    {"seat:#", {"A", "B", "C", "D"}, "", "seat:*"},
    {"shelf:", {"a", "b", "c", "d"}, "_#", "shelf:*_*"},
    {"stock:#-", {"XL", "XL", "XL", "XL"}, "", "stock:*-XL"},
    {"shop_", {"u", "p", "c", "o"}, "_#", "shop_u_*"},
    {"user:#_", {"id", "ip", "id", "ip"}, "", "user:*_id"},
    {"shop:", {"ORD", "INV", "USR", "SKU"}, "-#", "shop:ORD-*"},
};

TEST_EACH(a_short_code_that_varies_beside_a_number_is_part_of_the_id, COUNT_OF(code_layouts))
{
    struct key_fixture *fixture = key_fixture_create(0);
    struct shape *first = NULL;
    for (size_t i = 0; i < 200; i++) {
        char layout[64];
        snprintf(layout, sizeof layout, "%s%s%s", code_layouts[_i].before,
                 code_layouts[_i].codes[i % 4], code_layouts[_i].after);
        struct shape *shape = send_layout(fixture, layout, ID_NUMBER);
        first = first ? first : shape;
    }
    assert_pattern(first, code_layouts[_i].pattern);
    key_fixture_free(fixture);
}

TEST(a_rare_family_needs_fewer_ids_where_another_has_ids)
{
    struct key_fixture *fixture = key_fixture_create(0);
    for (int i = 0; i < 300; i++)
        send_layout(fixture, "user:?:cart", ID_USER_NAME);
    struct shape *last = NULL;
    for (int i = 0; i < MIN_STREAK_IDS; i++)
        last = send_layout(fixture, "user:?:export", ID_USER_NAME);
    shape_table_finish_learning(&fixture->table);
    assert_pattern(last, "user:*:export");
    key_fixture_free(fixture);
}

TEST_EACH(full_names_with_numbers_stay_one_family_once_each_name_has_many_keys, 3)
{
    static const char *const layouts[][2] = {{"user:?#", "user:*"},
                                             {"cart_?#@example.com", "cart_*"},
                                             {"cart.?#@example.com", "cart.*"}};
    struct key_fixture *fixture = key_fixture_create(0);
    for (int i = 0; i < 20000; i++) {
        /* A few names are frequent. */
        const uint64_t name = random_next_below(&fixture->random, i % 4 ? 5000 : 10);
        const char *layout = layouts[_i][0];
        const char *id = strchr(layout, '?');
        struct shape *shape = key_fixture_send(fixture, "%.*s%s%d%s", (int)(id - layout), layout,
                                               generate_id(ID_FULL_NAME, 1, name).text, i, id + 2);
        if (i % 1000 == 999)
            assert_pattern(shape, layouts[_i][1]);
    }
    key_fixture_free(fixture);
}
