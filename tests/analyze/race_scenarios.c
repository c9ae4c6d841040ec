/* Values that are read and written back, and similar traffic that is correct. */
#include <stdio.h>

#include "analyze/scenarios.h"
#include "base/hash.h"

static void increment_in_client(struct test_connection *app, int n)
{
    builder_add_call(app, "$2\r\n41\r\n", "GET views:%d", n % 7);
    builder_add_call(app, OK_REPLY, "SET views:%d 42", n % 7);
}

static void increment_under_lock(struct test_connection *app, int n)
{
    builder_add_call(app, OK_REPLY, "SET lock:%d me NX PX 500", n % 7);
    increment_in_client(app, n);
    builder_add_call(app, ONE_REPLY, "DEL lock:%d", n % 7);
}

static struct test_connection *join_other_connection(const struct test_connection *app)
{
    return builder_join_connection(app->builder, NULL, NULL);
}

static void increment_under_pooled_lock(struct test_connection *app, int n)
{
    builder_add_call(join_other_connection(app), OK_REPLY, "SET busy:%d me NX PX 500", n % 7);
    increment_in_client(app, n);
    builder_add_call(join_other_connection(app), ONE_REPLY, "DEL busy:%d", n % 7);
}

static void increment_after_pooled_lock(struct test_connection *app, int n)
{
    builder_add_call(join_other_connection(app), OK_REPLY, "SET busy:%d me NX PX 500", n % 7);
    builder_add_call(join_other_connection(app), ONE_REPLY, "DEL busy:%d", n % 7);
    increment_in_client(app, n);
}

static void increment_under_script_lock(struct test_connection *app, int n)
{
    builder_add_call(app, NULL_REPLY,
                     "EVALSHA 0123456789012345678901234567890123456789 1 viewLock:%d", n % 7);
    increment_in_client(app, n);
    builder_add_call(app, ONE_REPLY,
                     "EVALSHA 9876543210987654321098765432109876543210 1 viewLock:%d", n % 7);
}

static void compare_and_set(struct test_connection *app, int n)
{
    builder_add_call(app, "$2\r\n41\r\n", "GET views:%d", n % 7);
    builder_add_call(app, OK_REPLY, "SET views:%d 42 IFEQ 41", n % 7);
}

static void write_under_lock(struct test_connection *app, int n)
{
    builder_add_call(app, OK_REPLY, "SET lock:%d me NX PX 500", n);
    builder_add_call(app, ONE_REPLY, "HSET order:%d state paid", n);
    call(app, ONE_REPLY, "LPUSH paid x");
    builder_add_call(app, ONE_REPLY, "DEL lock:%d", n);
}

static void increment_under_watch(struct test_connection *app, int n)
{
    builder_add_call(app, OK_REPLY, "WATCH views:%d", n);
    builder_add_call(app, "$2\r\n41\r\n", "GET views:%d", n);
    builder_add_call(app, OK_REPLY "+QUEUED\r\n*1\r\n" OK_REPLY, "MULTI\nSET views:%d 42\nEXEC", n);
}

static void edit_document(struct test_connection *app, int n)
{
    builder_add_call(app, "$24\r\n{\"items\":[1,2],\"sum\":30}\r\n", "GET cart:%d", n);
    builder_add_call(app, OK_REPLY, "SET cart:%d '{\"items\":[1,2,3],\"sum\":60}'", n);
}

static void decrement_hash_field(struct test_connection *app, int n)
{
    builder_add_call(app, "$8\r\n500000.5\r\n", "HGET wallet:%d sum", n);
    builder_add_call(app, ONE_REPLY, "HSET wallet:%d sum 480000.25", n);
}

static void increment_score(struct test_connection *app, int n)
{
    builder_add_call(app, ",41\r\n", "ZSCORE board p%d", n);
    builder_add_call(app, ":0\r\n", "ZADD board 46 p%d", n);
}

static void append_in_client(struct test_connection *app, int n)
{
    builder_add_call(app, "$7\r\nred,big\r\n", "GET tags:%d", n);
    builder_add_call(app, OK_REPLY, "SET tags:%d red,big,new", n);
}

static void repeat_middle_step(struct test_connection *app, int n)
{
    builder_add_call(app, VALUE_REPLY, "GET prefs:%d", n);
    builder_add_call(app, ONE_REPLY, "SCARD friends:%d", n);
    builder_add_call(app, ONE_REPLY, "SCARD friends:%d", n + 100);
    call(app, ONE_REPLY, "INCR views");
}

static void overwrite_from_other_caller(struct test_connection *app, int n)
{
    struct test_connection *updater = builder_join_connection(app->builder, NULL, NULL);
    builder_add_call(app, "$2\r\n41\r\n", "GET rate:%d", n);
    builder_advance_time(app->builder, 20 * MILLISECOND);
    builder_add_call(updater, OK_REPLY, "SET rate:%d 42", n);
}

static void write_unix_time(struct test_connection *app, int n)
{
    builder_add_call(app, "$10\r\n1700000000\r\n", "GET seen:%d", n);
    builder_add_call(app, OK_REPLY, "SET seen:%d 1700000007", n);
}

static void write_iso_date(struct test_connection *app, int n)
{
    builder_add_call(app, "$20\r\n2025-03-01T14:05:00Z\r\n", "GET seen:%d", n);
    builder_add_call(app, OK_REPLY, "SET seen:%d 2025-03-01T14:05:07Z", n);
}

static void update_hash(struct test_connection *app, int n, int from, int to)
{
    char reply[64];
    snprintf(reply, sizeof reply, "*4\r\n$4\r\nname\r\n$3\r\nann\r\n$3\r\nsum\r\n$3\r\n%03d\r\n",
             from);
    builder_add_call(app, reply, "HGETALL wallet:%d", n);
    builder_add_call(app, ONE_REPLY, "HSET wallet:%d name ann sum %d", n, to);
}

static void decrement_after_hgetall(struct test_connection *app, int n)
{
    update_hash(app, n, 500 + n, 497 + n - n % 5);
}

static void set_flag_after_hgetall(struct test_connection *app, int n)
{
    update_hash(app, n, 0, 1);
}

static void store_measurement(struct test_connection *app, int n)
{
    update_hash(app, n, 200, 190 + (int)(hash_pair((uint64_t)n, 0) % 21));
}

static void decrement_after_hmget(struct test_connection *app, int n)
{
    builder_add_call(app, "*3\r\n$-1\r\n_\r\n$3\r\n500\r\n", "HMGET wallet:%d tier note sum", n);
    builder_add_call(app, ONE_REPLY, "HSET wallet:%d sum %d", n, 493 - n % 5);
}

static void store_coordinates(struct test_connection *app, int n)
{
    builder_add_call(app, "%2\r\n$3\r\nlat\r\n$5\r\n52.51\r\n$3\r\nage\r\n$1\r\n7\r\n",
                     "HGETALL van:%d", n);
    builder_add_call(app, ONE_REPLY, "HSET van:%d lat 52.52 stops 8", n);
}

static void increment_in_transaction(struct test_connection *app, int n)
{
    builder_add_call(app, "$2\r\n41\r\n", "GET views:%d", n);
    builder_add_call(app, OK_REPLY "+QUEUED\r\n*1\r\n" OK_REPLY, "MULTI\nSET views:%d 42\nEXEC", n);
}

static void read_outside_watching_connection(struct test_connection *app, int n)
{
    builder_add_call(app, OK_REPLY, "WATCH views:%d", n);
    builder_add_call(join_other_connection(app), "$2\r\n41\r\n", "GET views:%d", n);
    builder_add_call(app, OK_REPLY "+QUEUED\r\n*1\r\n" OK_REPLY, "MULTI\nSET views:%d 42\nEXEC", n);
}

static void pipeline_read_and_write(struct test_connection *app, int n)
{
    builder_add_call(app, "$2\r\n41\r\n" OK_REPLY, "GET level:%d\nSET level:%d 42", n, n);
}

#define FORTY_WORDS                                                                                \
    "a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,"

static void append_to_length_prefixed_list(struct test_connection *app, int n)
{
    builder_add_call(app, "$83\r\n40:" FORTY_WORDS "\r\n", "GET recent:%d", n);
    builder_add_call(app, OK_REPLY, "SET recent:%d 41:" FORTY_WORDS "u,", n);
}

static void edit_popped_job(struct test_connection *app, int n)
{
    call(app, "*2\r\n$4\r\njobs\r\n" VALUE_REPLY, "BRPOP jobs 5");
    edit_document(app, n);
}

static void increment_after_pop(struct test_connection *app, int n)
{
    call(app, VALUE_REPLY, "RPOP jobs");
    increment_in_client(app, n);
}

const struct scenario race_scenarios[RACE_SCENARIOS] = {
    {increment_in_client, 50, REQUEST_INTERVAL, "read-modify-write", "GET views:*; SET views:*",
     "INCRBY"},
    {increment_in_client, 50, 0, "read-modify-write", "GET views:*; SET views:*", "INCRBY"},
    {edit_document, 50, REQUEST_INTERVAL, "read-modify-write", "GET cart:*; SET cart:*", "script"},
    {.request = increment_under_lock, 50, REQUEST_INTERVAL},
    {.request = increment_under_lock, 50},
    {.request = increment_under_pooled_lock, 50, REQUEST_INTERVAL},
    {increment_after_pooled_lock, 50, REQUEST_INTERVAL, "read-modify-write",
     "GET views:*; SET views:*", "INCRBY"},
    {.request = increment_under_script_lock, 50, REQUEST_INTERVAL},
    {.request = compare_and_set, 50, REQUEST_INTERVAL},
    {.request = write_under_lock, 50, REQUEST_INTERVAL},
    {.request = increment_under_watch, 50},
    {decrement_hash_field, 50, REQUEST_INTERVAL, "read-modify-write",
     "HGET wallet:*; HSET wallet:*", "HINCRBYFLOAT"},
    {increment_score, 50, REQUEST_INTERVAL, "read-modify-write", "ZSCORE board; ZADD board",
     "ZINCRBY"},
    {append_in_client, 50, REQUEST_INTERVAL, "read-modify-write", "GET tags:*; SET tags:*",
     "script"},
    {repeat_middle_step, 50, REQUEST_INTERVAL, "pipeline-opportunity",
     "GET prefs:*; SCARD friends:*; INCR views", "pipeline"},
    {.request = overwrite_from_other_caller, 50, REQUEST_INTERVAL},
    {.request = write_unix_time, 50, REQUEST_INTERVAL},
    {.request = write_iso_date, 50, REQUEST_INTERVAL},
    {.request = edit_popped_job, 50, REQUEST_INTERVAL},
    {increment_after_pop, 50, REQUEST_INTERVAL, "read-modify-write", "GET views:*; SET views:*",
     "INCRBY"},
    {decrement_after_hgetall, 50, REQUEST_INTERVAL, "read-modify-write",
     "HGETALL wallet:*; HSET wallet:*", "HINCRBY"},
    {decrement_after_hmget, 50, REQUEST_INTERVAL, "read-modify-write",
     "HMGET wallet:*; HSET wallet:*", "HINCRBY"},
    {.request = store_coordinates, 50, REQUEST_INTERVAL},
    {.request = set_flag_after_hgetall, 50, REQUEST_INTERVAL},
    {.request = store_measurement, 50, REQUEST_INTERVAL},
    {increment_in_transaction, 50, REQUEST_INTERVAL, "read-modify-write",
     "GET views:*; SET views:*", "INCRBY"},
    {.request = read_outside_watching_connection, 50, REQUEST_INTERVAL},
    {.request = pipeline_read_and_write, 50, REQUEST_INTERVAL},
    {append_to_length_prefixed_list, 50, REQUEST_INTERVAL, "read-modify-write",
     "GET recent:*; SET recent:*", "script"},
};
