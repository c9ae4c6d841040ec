/* What the generated code and its caveat say, in every library. */
#include <stdio.h>
#include <stdlib.h>

#include "analyze/advice/cases.h"
#include "analyze/findings/advice/advice.h"
#include "base/text.h"
#include "support/temp_directory.h"
#include "support/test.h"

#define LOOP "round-trip-loop"
#define PLAIN "Redis commands"

/* The client libraries are first in the list, and the frameworks follow. */
enum { CLIENT_COUNT = 13, LIBRARY_COUNT = 16, REPORT_COLUMNS = 74 };

/* Fixes that have no code to run. */
static const struct example text_only_examples[] = {
    {"redundant-command", "reuse", "GET k1"}, {"redundant-command", "reuse", "CLUSTER SLOTS"},
    {"stall", "pool", "MGET k1 k2"},          {"slot-skew", "tag", "SET {a}1 x"},
    {"cross-slot", "pipeline", "SINTER a b"}, {"busy-polling", "backoff", "EVALSHA x 1 k1"},
};

/* A long string literal cannot be wrapped, so `has_long_key` lifts the width limit. */
static void assert_well_formed(struct fix fix, bool has_long_key)
{
    ck_assert_msg(fix.code || fix.caveat, "nothing for %s", fix.use);
    ck_assert(!fix.caveat ||
              (!strchr(fix.caveat, '\n') && fix.caveat[strlen(fix.caveat) - 1] == '.'));
    ck_assert_int_eq(!fix.code, !fix.library);
    if (!fix.code)
        return;
    int depth = 0;
    for (const char *cursor = fix.code; *cursor; cursor++)
        depth += !!strchr("([{", *cursor) - !!strchr(")]}", *cursor);
    ck_assert_msg(depth == 0, "brackets do not match in:\n%s", fix.code);
    char *input = test_printf("%s", fix.code);
    for (const char *line; !has_long_key && (line = strsep(&input, "\n"));)
        ck_assert_msg(text_get_width(line) <= REPORT_COLUMNS, "too wide in %s: %s", fix.library,
                      line);
}

/* The last run is for no library. */
TEST_EACH(every_fix_is_well_formed, LIBRARY_COUNT + 1)
{
    const char *library = advice_get_library_name((size_t)_i);
    ck_assert_int_eq(!library, _i == LIBRARY_COUNT);
    for (size_t i = 0; i < fix_case_count + COUNT_OF(text_only_examples); i++) {
        const bool is_case = i < fix_case_count;
        const bool has_long_key = is_case && fix_cases[i].key;
        struct finding finding = example_build_finding(
            is_case ? fix_cases[i].example : text_only_examples[i - fix_case_count]);
        const struct fix fix = example_generate_fix(finding, library);
        if (getenv("SHOW_FIXES"))
            printf("==== %s: %s, %s\n%s\n! %s\n", fix.library ? fix.library : "no code",
                   finding.rule->name, fix.use, fix.code ? fix.code : "",
                   fix.caveat ? fix.caveat : "");
        assert_well_formed(fix, has_long_key);
        finding.on_cluster = true;
        assert_well_formed(example_generate_fix(finding, library), has_long_key);
    }
}
END_TEST

TEST_EACH(each_client_library_has_its_own_code_for_the_common_fixes, CLIENT_COUNT)
{
    const char *library = advice_get_library_name((size_t)_i);
    for (size_t i = 0; i < fix_case_count; i++) {
        const struct example example = fix_cases[i].example;
        const struct fix fix = example_generate_fix(example_build_finding(example), library);
        ck_assert_msg(fix_cases[i].flags & CASE_OPTIONAL ||
                          (fix.library && strcmp(fix.library, library) == 0),
                      "%s has no code for %s", library, example.steps);
    }
}
END_TEST

static const struct {
    const char *library;
    struct example example;
    const char *part;
} expected[] = {
    {NULL, {LOOP, "MGET", "GET user:1:name"}, "MGET user:<id>:name ..."},
    {NULL, {LOOP, "pipeline", "SET a:1 x ex 5 nx"}, "SET a:<id> <value> EX <seconds> NX"},
    {NULL, {LOOP, "pipeline", "GET a:1;GET b:1;GET a:2"}, "GET a:<id>\nGET b:<id>\nGET a:<id2>"},
    {NULL, {LOOP, "pipeline", "GET a;GET b"}, "up to 5 items"},
    {NULL, {LOOP, "pipeline", "HSET h a b c d"}, "h <field> <value> <field2> <value2>"},
    {NULL, {LOOP, "pipeline", "GET mail:…@…:seen"}, "GET mail:<token>:seen"},
    {NULL, {LOOP, "MSETEX", "PSETEX k1 5 x"}, "PX <millis>"},
    {NULL, {"stall", "batch", "DEL a1 b c d e f g h i j k l m"}, "DEL a<id> ..."},
    {NULL, {"stall", "batch", "DEL a1"}, "without waiting"},
    {NULL, {"slow-reader", "batch", "GET k1"}, "without waiting"},
    {NULL, {"abandoned-command", "batch", "GET k1"}, "without waiting"},
    {"jedis", {LOOP, "MGET", "GET user:1:name"}, "\"user:\" + item.id + \":name\""},
    {"jedis", {LOOP, "pipeline", "HGETALL order:1"}, "pipe.hgetAll(\"order:\" + item.id)"},
    {"lettuce", {LOOP, "pipeline", "SET k1 x EX 5"}, "SetArgs().ex(seconds)"},
    {"spring", {LOOP, "MGET", "GET k1"}, "opsForValue().multiGet("},
    {"go-redis", {LOOP, "pipeline", "HGETALL order:1"}, "pipe.HGetAll(ctx, \"order:\"+item.id)"},
    {"redis-py", {LOOP, "pipeline", "GET {u}:1"}, "pipe.get(f\"{{u}}:{item.id}\")"},
    {"redis-py", {LOOP, "pipeline", "GET {u}"}, "pipe.get(\"{u}\")"},
    {"redis-py", {LOOP, "pipeline", "GET 'a\")+exit(1'"}, "(f\"a\\\")+exit({item.id}\")"},
    {"redis-py", {LOOP, "pipeline", "GET \"k\\xff1\""}, "pipe.get(item.key)"},
    {NULL, {LOOP, "pipeline", "GET 'a b:1'"}, "GET \"a b:<id>\""},
    {NULL, {LOOP, "pipeline", "HSET h:1 a b c d e f g h i j k l"}, "HSET h:<id> <args> ..."},
    {NULL, {"nagle-delay", "TCP_NODELAY", "SET k1 x"}, "TCP_NODELAY"},
    {"ioredis", {"cache-stampede", "lock", "GET 1"}, "const key = cacheKey;"},
    {"lettuce", {LOOP, "pipeline", "GEOADD g:1 1 2 x"}, ".addKey(\"g:\" + item.id)"},
    {"jedis", {LOOP, "pipeline", "GEOADD g:1 1 2 x"}, "String.valueOf(item.longitude)"},
};

TEST_EACH(code_follows_the_finding, COUNT_OF(expected))
{
    const struct fix fix =
        example_generate_fix(example_build_finding(expected[_i].example), expected[_i].library);
    assert_contains(fix.code, expected[_i].part);
}
END_TEST

static const struct example unsafe_to_rewrite[] = {
    {"oversized-batch", "batch", "SINTER a b c d e f g h i j k l m n"},
    {"oversized-batch", "batch", "MSETNX a b c d e f g h i j k l m n"},
    {"cross-slot", "pipeline", "RENAME a b"},
    {LOOP, "pipeline", "MULTI;INCR a1;EXEC"},
    {"chatty-transaction", "transaction", "WATCH a;MULTI;INCR a;EXEC"},
    {"small-scan", "COUNT", "SCAN 0 TYPE hash"},
    {"hot-key", "shard", "SADD seen x"},
};

TEST_EACH(no_code_is_given_that_would_change_the_meaning, COUNT_OF(unsafe_to_rewrite))
{
    const struct fix fix =
        example_generate_fix(example_build_finding(unsafe_to_rewrite[_i]), "redis-py");
    ck_assert_pstr_eq(fix.code, NULL);
    ck_assert_ptr_nonnull(fix.caveat);
}
END_TEST

TEST_EACH(values_never_reach_the_code, CLIENT_COUNT)
{
    const struct example example = {
        LOOP, "pipeline",
        "SET k1 secret IFEQ secret;HSET h secret secret;EVAL secret 1 k secret;AUTHH secret;"
        "MGET a secret;PUBLISH secret secret"};
    const struct fix fix =
        example_generate_fix(example_build_finding(example), advice_get_library_name((size_t)_i));
    ck_assert_ptr_null(strcasestr(fix.code, "secret"));
}
END_TEST

TEST(the_library_is_the_one_selected_or_else_the_one_reported)
{
    const char *const reported[][2] = {
        {"redis-py(django-redis_v5.4)", "redis-py"},
        {"Lettuce(spring-data-redis_v3.4)", "spring"},
        {"Lettuce 6.5.1", "lettuce"},
        {"go-redis(,go1.23)", "go-redis"},
        {"iovalkey", "ioredis"},
        {"SE.Redis", "stackexchange"},
        {"predis(laravel_v11.0.0)", "predis"},
        {"phpredis", "phpredis"},
        {"redis-rb", "redis-rb"},
        {"rueidis", PLAIN},
    };
    struct finding finding = example_build_finding((struct example){LOOP, "MGET", "GET k1"});
    for (size_t i = 0; i < COUNT_OF(reported); i++) {
        finding.reported_library = reported[i][0];
        ck_assert_str_eq(example_generate_fix(finding, NULL).library, reported[i][1]);
        ck_assert_str_eq(example_generate_fix(finding, "jedis").library, "jedis");
    }
}
END_TEST

TEST(a_cluster_gets_code_that_can_span_nodes)
{
    struct finding finding = example_build_finding((struct example){LOOP, "pipeline", "GET k1"});
    assert_contains(example_generate_fix(finding, "ioredis").code, "redis.pipeline()");
    finding.on_cluster = true;
    assert_contains(example_generate_fix(finding, "ioredis").code, "Promise.all");
}
END_TEST

static const struct {
    const char *library, *reported, *steps;
} throwing_on_cluster[] = {
    {"jedis", NULL, "GEOADD g:1 1 2 x"},
    {"spring", NULL, "GEOADD g:1 1 2 x"},
    {"spring", "jedis", "GET k1"},
    {"phpredis", NULL, "GET k1"},
};

TEST_EACH(a_pipeline_that_would_throw_on_a_cluster_is_given_as_commands,
          COUNT_OF(throwing_on_cluster))
{
    struct finding finding =
        example_build_finding((struct example){LOOP, "pipeline", throwing_on_cluster[_i].steps});
    finding.on_cluster = true;
    finding.reported_library = throwing_on_cluster[_i].reported;
    ck_assert_str_eq(example_generate_fix(finding, throwing_on_cluster[_i].library).library, PLAIN);
}
END_TEST

TEST(the_caveat_names_a_variant_that_reports_the_same_name)
{
    struct finding finding = example_build_finding((struct example){LOOP, "MGET", "GET k1"});
    finding.reported_library = "redis-py";
    assert_contains(example_generate_fix(finding, NULL).caveat, "--library redis.asyncio");
    assert_not_contains(example_generate_fix(finding, "redis.asyncio").caveat, "--library");
    finding.reported_library = "Lettuce";
    assert_contains(example_generate_fix(finding, NULL).caveat, "--library spring");
    assert_not_contains(example_generate_fix(finding, "spring").caveat, "--library");
}
END_TEST

TEST(unknown_steps_get_an_example)
{
    struct finding finding = example_build_finding((struct example){LOOP, "pipeline", ""});
    assert_contains(example_generate_fix(finding, "redis-py").code,
                    "such as:\n        pipe.get(item.key)");
}
END_TEST

TEST(a_step_without_a_sample_uses_the_usual_arguments)
{
    struct finding finding = example_build_finding((struct example){LOOP, "pipeline", "GET k"});
    finding.steps = &(struct step){.command = "HGET", .pattern = "h:*"};
    assert_contains(example_generate_fix(finding, NULL).code, "HGET h:<id> <field>");
    finding.steps = &(struct step){.command = "X\");EXIT(\""};
    ck_assert_pstr_eq(example_generate_fix(finding, "redis-py").code, NULL);
}
END_TEST
