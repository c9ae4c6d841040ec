/* Errors, scan_small_pages, polling and the layout of keys. */
#include "analyze/scenarios.h"
#include "base/hash.h"

static void await_each_queued(struct test_connection *app, int n)
{
    call(app, OK_REPLY, "MULTI");
    builder_add_call(app, "+QUEUED\r\n", "INCR account:%d", n);
    call(app, "*1\r\n" ONE_REPLY, "EXEC");
}

static void fail_in_transaction(struct test_connection *app, int n)
{
    builder_add_call(app, OK_REPLY "+QUEUED\r\n*1\r\n-WRONGTYPE no\r\n",
                     "MULTI\nINCR account:%d\nEXEC", n);
}

static void fail_in_pipeline(struct test_connection *app, int n)
{
    builder_add_call(app, "-WRONGTYPE no\r\n" ONE_REPLY, "SADD tags:%d a\nINCR total", n);
}

static void fail_single_command(struct test_connection *app, int n)
{
    builder_add_call(app, "-WRONGTYPE no\r\n", "SADD tags:%d a", n);
}

static void send_unsupported_setup(struct test_connection *app, int n)
{
    builder_add_call(app, "-ERR unknown subcommand\r\n-NOAUTH required\r\n",
                     "CLIENT SETINFO LIB-VER %d\nHELLO 3", n);
}

static void get_oom_error(struct test_connection *app, int n)
{
    builder_add_call(app, "-OOM command not allowed\r\n",
                     n % 3 ? "SET item:%d x" : "LPUSH log:%d x", n);
}

static void get_crossslot_error(struct test_connection *app, int n)
{
    builder_add_call(app, "-CROSSSLOT Keys don't hash to the same slot\r\n", "MGET a:%d b:%d", n,
                     n);
}

static void get_frequent_redirect(struct test_connection *app, int n)
{
    builder_add_call(app, n % 2 ? "-MOVED 1 192.0.2.2:6379\r\n" : VALUE_REPLY, "GET item:%d", n);
}

static void get_one_redirect(struct test_connection *app, int n)
{
    get_frequent_redirect(app, n == 5 ? 1 : n * 2);
}

static void send_keys(struct test_connection *app, int n)
{
    builder_add_call(app, "*0\r\n", "KEYS user:%d*", n);
}

static void scan_small_pages(struct test_connection *app, int n)
{
    builder_add_call(app, "*2\r\n$1\r\n9\r\n*0\r\n", "SCAN %d MATCH item:*", n);
}

static void scan_large_pages(struct test_connection *app, int n)
{
    builder_add_call(app, "*2\r\n$1\r\n9\r\n*0\r\n", "SCAN %d COUNT 500", n);
}

static void poll_queue(struct test_connection *app, int n)
{
    call(app, n % 40 == 39 ? VALUE_REPLY : NULL_REPLY, "RPOP jobs");
}

static void poll_two_queues(struct test_connection *app, int n)
{
    call(app, NULL_REPLY, n % 2 ? "LPOP low" : "LPOP high");
}

static void poll_due_jobs(struct test_connection *app, int n)
{
    builder_add_call(app, "*0\r\n", "ZRANGEBYSCORE delayed 0 %d", 1000 + n);
    builder_advance_time(app->builder, 20 * MILLISECOND);
}

static void poll_set(struct test_connection *app, int n)
{
    (void)n;
    call(app, NULL_REPLY, "SPOP jobs");
}

static void read_flag_irregularly(struct test_connection *app, int n)
{
    call(app, VALUE_REPLY, "GET ready");
    builder_advance_time(app->builder, (nanos)(hash_pair((uint64_t)n, 0) % 40) * MILLISECOND);
}

static void poll_flag(struct test_connection *app, int n)
{
    (void)n;
    call(app, VALUE_REPLY, "GET ready");
    builder_advance_time(app->builder, 20 * MILLISECOND);
}

static void poll_two_flags(struct test_connection *app, int n)
{
    call(app, NULL_REPLY, "GET failed");
    poll_flag(app, n);
}

static void read_flags_per_request(struct test_connection *app, int n)
{
    builder_add_call(app, VALUE_REPLY, "GET session:%d", n * 7919 % 1000);
    builder_advance_time(app->builder, 20 * MILLISECOND);
    call(app, NULL_REPLY, "GET paused");
    poll_flag(app, n);
}

static void retry_lock(struct test_connection *app, int n)
{
    builder_add_call(app, NULL_REPLY, "SET lock:report %d NX PX 500", n);
}

static void ping_before_read(struct test_connection *app, int n)
{
    call(app, "+PONG\r\n", "PING");
    reads_fields(app, n);
}

static void ping_occasionally(struct test_connection *app, int n)
{
    (n % 20 ? reads_fields : ping_before_read)(app, n);
}

static void read_key_twice(struct test_connection *app, int n)
{
    builder_add_call(app, VALUE_REPLY, "GET user:%d", n);
    builder_add_call(app, VALUE_REPLY, "GET user:%d", n);
}

static void read_key_six_times(struct test_connection *app, int n)
{
    (void)n;
    for (int i = 0; i < 6; i++)
        call(app, VALUE_REPLY, "GET settings");
}

static void read_fields_as_keys(struct test_connection *app, int n)
{
    builder_add_call(app, VALUE_REPLY VALUE_REPLY VALUE_REPLY,
                     "GET user:%d:name\nGET user:%d:age\nGET user:%d:city", n, n, n);
}

static void read_hot_key(struct test_connection *app, int n)
{
    builder_add_call(app, VALUE_REPLY, "GET product:%d", n % 3 ? n : 7);
}

static void write_one_hash_tag(struct test_connection *app, int n)
{
    if (n == 0)
        call(app, "*0\r\n", "CLUSTER SLOTS");
    builder_add_call(app, OK_REPLY, "SET {shop}:sku:%d 1", n);
}

const struct scenario habit_scenarios[HABIT_SCENARIOS] = {
    {await_each_queued, 50, 0, "chatty-transaction", "MULTI; INCR account:*; EXEC", "transaction"},
    {fail_in_transaction, 3, REQUEST_INTERVAL, "hidden-error", "MULTI; INCR account:*; EXEC",
     "check"},
    {fail_in_pipeline, 3, REQUEST_INTERVAL, "hidden-error", "SADD tags:*", "check"},
    {.request = fail_single_command, 20, REQUEST_INTERVAL},
    {.request = send_unsupported_setup, 3, REQUEST_INTERVAL},
    {get_oom_error, 30, 0, "server-error", "SET item:*", "server"},
    {get_crossslot_error, 3, REQUEST_INTERVAL, "cross-slot", "MGET a:*", "pipeline"},
    {get_frequent_redirect, 60, REQUEST_INTERVAL, "cluster-redirect", "GET item:*", "cluster"},
    {.request = get_one_redirect, 60, REQUEST_INTERVAL},
    {send_keys, 1, 0, "full-scan", "KEYS", "SCAN"},
    {scan_small_pages, 100, 0, "small-scan", "SCAN", "COUNT"},
    {.request = scan_large_pages, 100},
    {poll_queue, 200, MILLISECOND, "busy-polling", "RPOP jobs", "BRPOP"},
    {poll_flag, 100, MILLISECOND, "busy-polling", "GET ready", "SUBSCRIBE"},
    {poll_two_flags, 100, MILLISECOND, "busy-polling", "GET ready; GET failed", "SUBSCRIBE"},
    {.request = read_flags_per_request, 100, MILLISECOND},
    {poll_two_queues, 200, MILLISECOND, "busy-polling", "LPOP high; LPOP low", "BLPOP"},
    {poll_due_jobs, 100, MILLISECOND, "busy-polling", "ZRANGEBYSCORE delayed", "SUBSCRIBE"},
    {poll_set, 100, MILLISECOND, "busy-polling", "SPOP jobs", "list"},
    {.request = read_flag_irregularly, 2000, MILLISECOND},
    {.request = poll_queue, 100, SECOND},
    {retry_lock, 100, MILLISECOND / 4, "lock-contention", "SET lock:report", "backoff"},
    {ping_before_read, 50, REQUEST_INTERVAL, "redundant-command", "PING", "pool"},
    {.request = ping_occasionally, 400, REQUEST_INTERVAL},
    {read_key_twice, 50, REQUEST_INTERVAL, "redundant-command", "GET user:*", "reuse"},
    {read_key_six_times, 50, REQUEST_INTERVAL, "redundant-command", "GET settings", "reuse"},
    {read_fields_as_keys, 50, REQUEST_INTERVAL, "split-object",
     "GET user:*:name; GET user:*:age; GET user:*:city", "HMGET"},
    {read_hot_key, 900, REQUEST_INTERVAL, "hot-key", "GET product:7", "cache"},
    {write_one_hash_tag, 300, REQUEST_INTERVAL, "slot-skew", "SET {shop}:sku:*", "tag"},
};
