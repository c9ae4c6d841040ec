/* The keys of framework caches: how they are recognized, and that the code for them works. */
#include "analyze/advice/example.h"
#include "analyze/advice/harness.h"
#include "support/temp_directory.h"
#include "support/test.h"

#define LOOP "round-trip-loop"
#define VALUE(literal)                                                                             \
    {                                                                                              \
        (const uint8_t *)(literal), sizeof(literal) - 1                                            \
    }
#define PICKLE VALUE("\x80\x05\x95")

/* clang-format off */
static const struct {
    const char *key;
    struct bytes value;
    const char *selected, *library, *literal;
} keys[] = {
    {":1:product:7", .library = "django", "f\"product:{"},
    {":1:product:7", .selected = "ioredis", "django", "f\"product:{"},
    {"shop:prod:1:product:7", PICKLE, .library = "django", "f\"product:{"},
    {"shop:1:product:7", .selected = "django", "django", "f\"product:{"},
    {"shop:1:product:7", VALUE("{}"), "redis-py", "redis-py", "f\"shop:1:product:{"},
    {"user:7:name", PICKLE, "redis-py", "redis-py", "f\"user:{"},
    {"user:7", .selected = "django", "redis-py", "f\"user:{"},
    {"shop_database_shop_cache:item_cache_7", .library = "laravel", "\"item_cache_{"},
    {"shop_database_shop_cache_:item:7", .library = "laravel", "\"item:{"},
    {"shop_database_shop_cache_item_cache:7", .library = "laravel", "\"item_cache:{"},
    {"shop-database-shop-cache-item:7", .library = "laravel", "\"item:{"},
    {"laravel_cache:item:7", .library = "laravel", "\"item:{"},
    {"shop_cache:item:7", VALUE("a:1:{"), .library = "laravel", "\"item:{"},
    {"shop_cache:item:7", VALUE("{}"), "predis", "predis", "\"shop_cache:item:{"},
    {"shop_database_item:7", .selected = "predis", "predis", "\"shop_database_item:{"},
    {"shop:views/items/7-2027", .library = "rails", "\"views/items/#{"},
    {"item/7", VALUE("\x00\x11\x01"), .library = "rails", "\"item/#{"},
    {"item/7", VALUE("\x00\x04\x08[\x06"), .library = "rails", "\"item/#{"},
    {"item/7", .selected = "rails", "rails", "\"item/#{"},
    {"views/7", VALUE("12"), "redis-rb", "redis-rb", "\"views/#{"},
};
/* clang-format on */

TEST_EACH(a_cache_is_recognized_by_its_key_or_value, COUNT_OF(keys))
{
    struct finding finding =
        example_build_finding((struct example){LOOP, "MGET", test_printf("GET %s", keys[_i].key)});
    if (keys[_i].value.size)
        example_set_reply(&finding, keys[_i].value);
    const struct fix fix = example_generate_fix(finding, keys[_i].selected);
    ck_assert_str_eq(fix.library, keys[_i].library);
    assert_contains(fix.code, keys[_i].literal);
}
END_TEST

TEST(a_written_value_identifies_the_cache)
{
    const struct example example = {LOOP, "MSETEX", "SETEX shop:1:product:7 5 \"\\x80\\x04\\x95\""};
    const struct fix fix = example_generate_fix(example_build_finding(example), NULL);
    assert_contains(fix.code, "cache.set_many(values, seconds)");
    assert_contains(fix.text, "cache.set_many()");
}
END_TEST

static const struct example without_batch_call[] = {
    {LOOP, "pipeline", "GET :1:product:7;HGETALL post:7"},
    {LOOP, "pipeline", "GET :1:product:7;GET session:7"},
    {LOOP, "pipeline", "GET :1:product:7;SET :1:product:7 x"},
    {LOOP, "pipeline", "SET :1:product:7 x NX PX 5"},
    {LOOP, "DEL", "DEL laravel_cache:item:7"},
    {"read-modify-write", "script", "GET :1:product:7;SET :1:product:7 x"},
    {"hot-key", "cache", "GET :1:product:7"},
};

TEST_EACH(a_cache_key_never_gets_raw_commands, COUNT_OF(without_batch_call))
{
    const struct fix fix =
        example_generate_fix(example_build_finding(without_batch_call[_i]), "redis-py");
    ck_assert_pstr_eq(fix.code, NULL);
    assert_contains(fix.caveat, "do not use raw Redis commands");
}
END_TEST

TEST(a_fix_that_touches_no_value_is_for_the_client_library)
{
    const struct example example = {"connection-churn", "pool", "GET :1:product:7"};
    const struct fix fix = example_generate_fix(example_build_finding(example), "django");
    ck_assert_str_eq(fix.library, "redis-py");
    ck_assert_str_eq(fix.text, "the rule's text");
}
END_TEST

/* The harnesses first store {"name": "vn"} under product:n for n up to 20, and 5 under count:7,
 * through the framework. After the code they print "product:7=", "product:25=" and "lock:7=", each
 * with the value that the framework reads. "@" in `steps` stands for the framework's key prefix. */
static const struct {
    struct example example;
    const char *output, *calls;
    const char *excluded_library;
} cache_cases[] = {
    {{LOOP, "MGET", "GET @product:7"}, "product:20 name v20", .calls = "mget:calls=3,"},
    {{LOOP, "pipeline", "GET @product:7;GET @other:7"}, "name v20", .calls = "mget:calls=5,"},
    {{"pipeline-opportunity", "pipeline", "GET @product:7;GET @other:7"}, .output = "name v7"},
    {{LOOP, "MGET", "GET @product:7;SETEX @product:7 5 x"},
     "product:7=name v7 product:25=computed",
     .calls = "mget:calls=3,"},
    {{LOOP, "MSETEX", "SETEX @product:7 5 x"}, .output = "product:7=v7 product:25=v25"},
    {{LOOP, "DEL", "DEL @product:7"}, "product:7=none", "del:calls=3,", "laravel"},
    {{"cache-stampede", "lock", "GET @product:7"}, .output = "product:7=name v7"},
    {{"cache-stampede", "lock", "GET @lock:7"}, .output = "lock:7=computed"},
    {{"lock-contention", "backoff", "SET @lock:7 x NX"}, .output = "lock:7=t7"},
    {{"read-modify-write", "INCRBY", "GET @count:7"}, "12 ", .excluded_library = "rails"},
};

static const char *insert_prefix(const char *steps, const char *prefix)
{
    const char *marker = strchr(steps, '@');
    if (!marker)
        return steps;
    return test_printf("%.*s%s%s", (int)(marker - steps), steps, prefix,
                       insert_prefix(marker + 1, prefix));
}

/* Recognition is checked on a key and a value that the framework wrote. Returns the key prefix. */
static const char *check_recognition(const struct test_server *server, const char *library)
{
    redisReply *names = redisCommand(server->control, "KEYS *product:7");
    ck_assert_uint_eq(names->elements, 1);
    const char *key = test_printf("%s", names->element[0]->str);
    freeReplyObject(names);
    redisReply *value = redisCommand(server->control, "GET %s", key);
    struct finding finding =
        example_build_finding((struct example){LOOP, "MGET", test_printf("GET %s", key)});
    example_set_reply(&finding, (struct bytes){(const uint8_t *)value->str, value->len});
    freeReplyObject(value);
    ck_assert_str_eq(example_generate_fix(finding, NULL).library, library);
    return test_printf("%.*s", (int)(strlen(key) - strlen("product:7")), key);
}

static void check_framework(const char *variant, const char *library)
{
    struct test_server server = test_server_start(NULL, NULL);
    struct harness_process harness = {.variant = variant};
    harness_start(&harness, &server, false);
    const char *prefix = check_recognition(&server, library);
    for (size_t i = 0; i < COUNT_OF(cache_cases); i++) {
        if (cache_cases[i].excluded_library &&
            strcmp(cache_cases[i].excluded_library, library) == 0)
            continue;
        struct example example = cache_cases[i].example;
        example.steps = insert_prefix(example.steps, prefix);
        const struct fix fix = example_generate_fix(example_build_finding(example), library);
        ck_assert_pstr_eq(fix.library, library);
        redis_call(server.control, "CONFIG RESETSTAT");
        harness_run_code(&harness, harness_add_code(&harness, fix.code));
        const char *output = harness_read_until(&harness, "END\n", fix.code);
        assert_contains(output, cache_cases[i].output);
        if (cache_cases[i].calls)
            assert_contains(redis_call(server.control, "INFO commandstats"), cache_cases[i].calls);
    }
    harness_stop(&harness);
    test_server_stop(&server);
}

#define TEST_FRAMEWORK(name, variant, library)                                                     \
    static const char *require_##name##_harness(void)                                              \
    {                                                                                              \
        return harness_get_skip_reason(variant);                                                   \
    }                                                                                              \
    TEST_IF(name##_cache_code_runs, require_##name##_harness)                                      \
    {                                                                                              \
        check_framework(variant, library);                                                         \
    }                                                                                              \
    END_TEST

TEST_FRAMEWORK(django_redis, "django-redis", "django")
TEST_FRAMEWORK(django, "django", "django")
TEST_FRAMEWORK(rails, "rails", "rails")
TEST_FRAMEWORK(laravel, "laravel", "laravel")
