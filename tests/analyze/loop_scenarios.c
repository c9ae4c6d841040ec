/* Loops, chains and their look-alikes. */
#include <stdio.h>

#include "analyze/scenarios.h"
#include "base/hash.h"
#include "base/text.h"

void sets(struct test_connection *app, int n)
{
    builder_add_call(app, OK_REPLY, "SET item:%d x", n);
}

void sets_with_expiry(struct test_connection *app, int n)
{
    builder_add_call(app, OK_REPLY, "SET item:%d x EX 60", n);
}

static void sets_with_an_option_now_and_then(struct test_connection *app, int n)
{
    builder_add_call(app, OK_REPLY, "SET item:%d x%s", n, n == 70 ? " KEEPTTL" : "");
}

static void checks_existence(struct test_connection *app, int n)
{
    builder_add_call(app, ONE_REPLY, "EXISTS item:%d", n);
}

void reads_fields(struct test_connection *app, int n)
{
    builder_add_call(app, VALUE_REPLY, "HGET settings f%d", n);
}

static void adds_scores_if_absent(struct test_connection *app, int n)
{
    builder_add_call(app, ONE_REPLY, "ZADD ranks NX 1 m%d", n);
}

static void reads_pairs(struct test_connection *app, int n)
{
    builder_add_call(app, VALUE_REPLY VALUE_REPLY, "GET item:%d\nGET item:%d", 2 * n, 2 * n + 1);
}

static void reads_dozens(struct test_connection *app, int n)
{
    for (int i = 0; i < 12; i++)
        builder_send_commands(app, "GET item:%d\nGET item:%d", n * 100 + i, n * 100 + i + 50);
    builder_advance_time(app->builder, MILLISECOND);
    for (int i = 0; i < 24; i++)
        builder_send_reply(app, VALUE_REPLY);
}

static void writes_wide_hashes(struct test_connection *app, int n)
{
    builder_add_call(app, ONE_REPLY, "HSET row:%d a 1 b 1 c 1 d 1 e 1 f 1 g 1 h 1 i 1 j 1 k 1 l 1",
                     n);
}

static void runs_scripts(struct test_connection *app, int n)
{
    builder_add_call(app, ONE_REPLY,
                     "EVALSHA 0123456789abcdef0123456789abcdef01234567 1 quota:%d 5", n);
}

static void fills_a_cold_cache(struct test_connection *app, int n)
{
    builder_add_call(app, n % 3 ? NULL_REPLY : VALUE_REPLY, "GET page:%d", n);
    if (n % 3)
        builder_add_call(app, OK_REPLY, "SET page:%d html EX 60", n);
}

static const char *const sections[] = {"home", "news", "sport", "tech", "travel", "food"};

static void reads_a_list_of_words(struct test_connection *app, int n)
{
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        builder_add_call(app, VALUE_REPLY, "GET menu:%s", sections[i]);
        builder_advance_time(app->builder, (nanos)(hash_pair((uint64_t)n, i) % 3) * MILLISECOND);
    }
}

static void reads_any_word(struct test_connection *app, int n)
{
    builder_add_call(app, VALUE_REPLY, "GET menu:%s",
                     sections[hash_pair((uint64_t)n, 0) % COUNT_OF(sections)]);
    builder_advance_time(app->builder, (nanos)(hash_pair((uint64_t)n, 1) % 12) * MILLISECOND);
}

/* In some requests most items take the branch, and in others few do. */
static void checks_and_deletes(struct test_connection *app, int n)
{
    for (int i = 0; i < 12; i++) {
        builder_add_call(app, ONE_REPLY, "EXISTS item:%d", n * 100 + i);
        if ((i % 4 == 0) == (n % 2 == 0))
            builder_add_call(app, ONE_REPLY, "DEL item:%d", n * 100 + i);
    }
}

static void reads_and_picks(struct test_connection *app, int n)
{
    for (int i = 0; i < 10; i++) {
        builder_add_call(app, VALUE_REPLY, "GET item:%d", n * 100 + i);
        if (i % 2)
            call(app, ONE_REPLY, "INCR picked");
    }
}

static void reads_tagged_keys_on_another_node(struct test_connection *app, int n)
{
    call(builder_open_connection(app->builder, NULL, "192.0.2.2:6379"), "*0\r\n", "CLUSTER SLOTS");
    for (int i = 0; i < 50; i++)
        builder_add_call(app, VALUE_REPLY, "GET {user:%d}:cart", n * 100 + i);
}

static void pages_a_list(struct test_connection *app, int n)
{
    builder_add_call(app, "*1\r\n" VALUE_REPLY, "LRANGE log %d %d", n * 500, n * 500 + 499);
}

static void works_off_a_backlog(struct test_connection *app, int n)
{
    call(app, VALUE_REPLY, "LPOP jobs");
    builder_add_call(app, OK_REPLY, "SET result:%d done", n);
}

static void follows_links(struct test_connection *app, int n)
{
    struct text reply = {0};
    text_printf(&reply, "$14\r\n{\"next\":%d}\r\n", 10000 + (n + 1) * 37);
    builder_add_call(app, text_get_string(&reply), "GET node:%d", 10000 + n * 37);
    text_free(&reply);
}

static void looks_up_in_turn(struct test_connection *app, int n)
{
    builder_add_call(app, "$4\r\n7001\r\n", "GET session:%d", n);
    call(app, "$4\r\n8002\r\n", "HGET user:7001 team");
    call(app, VALUE_REPLY, "HGET team:8002 name");
}

static void pops_one(struct test_connection *app, int n)
{
    (void)n;
    call(app, VALUE_REPLY, "LPOP log");
}

static void gets_many(struct test_connection *app, const char *command, int count)
{
    struct text reply = {0};
    text_printf(&reply, "*%d\r\n", count);
    for (int i = 0; i < count; i++)
        text_printf(&reply, VALUE_REPLY);
    call(app, text_get_string(&reply), command);
    text_free(&reply);
}

static void pops_dozens(struct test_connection *app, int n)
{
    (void)n;
    gets_many(app, "LPOP log 24", 24);
}

static void pops_dozens_from_either(struct test_connection *app, int n)
{
    (void)n;
    call(app, "*2\r\n$3\r\nlog\r\n*1\r\n" VALUE_REPLY, "LMPOP 2 log spare LEFT COUNT 24");
}

static void takes_a_batch_by_script(struct test_connection *app, int n)
{
    (void)n;
    gets_many(app, "EVALSHA 0123456789012345678901234567890123456789 1 due", 100);
}

static void shrinks_a_big_key(struct test_connection *app, int n)
{
    (void)n;
    call(app, ":100\r\n", "ZREMRANGEBYRANK history 0 99");
}

static void measures_and_shrinks(struct test_connection *app, int n)
{
    char length[32];
    snprintf(length, sizeof length, ":%d\r\n", 50000 - n * 100);
    call(app, length, "LLEN history");
    call(app, OK_REPLY, "LTRIM history 100 -1");
}

static void pushes_and_trims(struct test_connection *app, int n)
{
    builder_add_call(app, ONE_REPLY, "LPUSH history e%d", n);
    call(app, OK_REPLY, "LTRIM history 0 99");
}

static void counts_then_writes_a_batch(struct test_connection *app, int n)
{
    builder_add_call(app, ONE_REPLY, "INCR progress");
    builder_add_call(app, ONE_REPLY, "RPUSH rows a b c d e f g h i j k %d", n);
}

static void pipelines_then_reports(struct test_connection *app, int n)
{
    struct text commands = {0};
    struct text replies = {0};
    for (int i = 0; i < 24; i++) {
        text_printf(&commands, "%sSET row:%d x", i ? "\n" : "", n * 24 + i);
        text_printf(&replies, OK_REPLY);
    }
    call(app, text_get_string(&replies), text_get_string(&commands));
    builder_add_call(app, OK_REPLY, "SET checkpoint %d", n);
    builder_add_call(app, ONE_REPLY, "PUBLISH progress %d", n);
    text_free(&commands);
    text_free(&replies);
}

static void fills_buckets(struct test_connection *app, int n)
{
    struct text command = {0};
    text_printf(&command, "SADD bucket:%d", n);
    for (int i = 0; i < 120; i++)
        text_printf(&command, " %d", i);
    call(app, ONE_REPLY, text_get_string(&command));
    text_free(&command);
}

static void awaits_a_message(struct test_connection *app, int n)
{
    call(app, "*3\r\n$9\r\nsubscribe\r\n$4\r\ndone\r\n:1\r\n", "SUBSCRIBE done");
    call(app, "*3\r\n$11\r\nunsubscribe\r\n$4\r\ndone\r\n:0\r\n", "UNSUBSCRIBE done");
    builder_add_call(app, VALUE_REPLY, "GET result:%d", n);
}

static void pipelines_over_three_nodes(struct test_connection *app, int n)
{
    struct test_connection *nodes[] = {
        app, builder_open_connection(app->builder, NULL, "192.0.2.2:6379"),
        builder_open_connection(app->builder, NULL, "192.0.2.3:6379")};
    for (int key = n; key < 1500;) {
        for (size_t i = 0; i < COUNT_OF(nodes); i++, key += 5)
            builder_send_commands(nodes[i], "DEL k:%d\nDEL k:%d\nDEL k:%d\nDEL k:%d\nDEL k:%d", key,
                                  key + 1, key + 2, key + 3, key + 4);
        builder_advance_time(app->builder, app->builder->rtt);
        for (size_t i = 0; i < COUNT_OF(nodes); i++)
            builder_send_reply(nodes[i], ONE_REPLY ONE_REPLY ONE_REPLY ONE_REPLY ONE_REPLY);
        builder_advance_time(app->builder, 20 * MICROSECOND);
    }
}

static void runs_a_test(struct test_connection *app, int n)
{
    call(app, OK_REPLY, "FLUSHDB");
    sets(app, n);
    builder_add_call(app, VALUE_REPLY, "GET item:%d", n);
}

static void trims_each_list(struct test_connection *app, int n)
{
    builder_add_call(app, OK_REPLY, "LTRIM feed:%d 0 99", n);
}

static void acknowledges_each(struct test_connection *app, int n)
{
    builder_add_call(app, ONE_REPLY, "XACK events mailers 17-%d", n);
}

static void acknowledges_for_each_group(struct test_connection *app, int n)
{
    builder_add_call(app, ONE_REPLY, "XACK events group%d 17-1", n);
}

const struct scenario loop_scenarios[LOOP_SCENARIOS] = {
    {sets, 100, 0, LOOP, "SET item:*", "MSET"},
    {sets_with_expiry, 100, 0, LOOP, "SET item:*", "pipeline"},
    {sets_with_an_option_now_and_then, 100, 0, LOOP, "SET item:*", "pipeline"},
    {checks_existence, 100, 0, LOOP, "EXISTS item:*", "pipeline"},
    {reads_fields, 100, 0, LOOP, "HGET settings", "HMGET"},
    {adds_scores_if_absent, 100, 0, LOOP, "ZADD ranks", "pipeline"},
    {reads_pairs, 100, 0, LOOP, "GET item:*", "MGET"},
    {writes_wide_hashes, 100, 0, LOOP, "HSET row:*", "pipeline"},
    {runs_scripts, 100, 0, LOOP, "EVALSHA 01234567 quota:*", "pipeline"},
    {fills_a_cold_cache, 100, 0, LOOP, "GET page:*; SET page:*", "MGET"},
    {.request = fills_a_cold_cache, 100, REQUEST_INTERVAL},
    {.request = reads_dozens, 100},
    {.request = pages_a_list, 100},
    {pops_one, 100, 0, LOOP, "LPOP log", "LPOP"},
    {.request = pops_dozens, 100},
    {.request = pops_dozens_from_either, 100},
    {.request = takes_a_batch_by_script, 100},
    {.request = fills_buckets, 100},
    {.request = awaits_a_message, 100, REQUEST_INTERVAL},
    {.request = pipelines_over_three_nodes, 1},
    {.request = runs_a_test, 100},
    {.request = shrinks_a_big_key, 100},
    {.request = measures_and_shrinks, 100},
    {pushes_and_trims, 100, 0, LOOP, "LPUSH history; LTRIM history", "pipeline"},
    {.request = counts_then_writes_a_batch, 100},
    {.request = pipelines_then_reports, 100},
    {trims_each_list, 100, 0, LOOP, "LTRIM feed:*", "pipeline"},
    {acknowledges_each, 100, 0, LOOP, "XACK events", "XACK"},
    {acknowledges_for_each_group, 100, 0, LOOP, "XACK events", "pipeline"},
    {.request = works_off_a_backlog, 100},
    {follows_links, 100, 0, "dependent-chain", "GET node:*", "script"},
    {looks_up_in_turn, 100, REQUEST_INTERVAL, "dependent-chain",
     "GET session:*; HGET user:*; HGET team:*", "script"},
    {reads_a_list_of_words, 30, REQUEST_INTERVAL, LOOP, "GET menu:*", "MGET"},
    {.request = reads_any_word, 1000},
    {checks_and_deletes, 30, REQUEST_INTERVAL, LOOP, "EXISTS item:*; DEL item:*", "pipeline"},
    {reads_and_picks, 30, REQUEST_INTERVAL, LOOP, "GET item:*", "MGET"},
    {reads_tagged_keys_on_another_node, 1, 0, LOOP, "GET {user:*}:cart", "pipeline"},
};
