/* Each incident rule on its problem and on a healthy counterpart, among other traffic, with every
 * kind of connection pool. */
#include "analyze/analysis.h"
#include "support/temp_directory.h"
#include "support/test.h"

#define NOSCRIPT_REPLY "-NOSCRIPT No matching script\r\n"
#define TRAFFIC_DURATION (3 * SECOND)

enum { BACKGROUND_CALLERS = 8, FIRST_CALLER = BACKGROUND_CALLERS };

static struct caller create_caller(struct simulator *simulator, size_t index, nanos start)
{
    return (struct caller){simulator, FIRST_CALLER + index, start};
}

static void add_background_traffic(struct simulator *simulator)
{
    for (size_t i = 0; i < BACKGROUND_CALLERS; i++)
        for (struct caller caller = {simulator, i, 0}; caller.now < TRAFFIC_DURATION;) {
            caller.now += simulator_draw_gap(simulator, 30 * MILLISECOND);
            caller_await(&caller, i % 2 ? VALUE_REPLY : NULL_REPLY, "GET session:%u",
                         simulator_draw_id(simulator));
        }
}

static void miss_and_refill(struct simulator *simulator, size_t miss_count, size_t write_count)
{
    for (size_t i = 0; i < miss_count; i++) {
        struct caller caller = create_caller(simulator, i, SECOND + (nanos)i * 15 * MILLISECOND);
        caller_await(&caller, NULL_REPLY, "GET ranking");
        caller_work(&caller, SECOND);
        if (i < write_count)
            caller_await(&caller, OK_REPLY, "SET ranking value EX 60");
    }
}

static void refill_from_five_callers(struct simulator *simulator)
{
    miss_and_refill(simulator, 5, 5);
}

static void refill_from_four_callers(struct simulator *simulator)
{
    miss_and_refill(simulator, 4, 4);
}

static void refill_from_one_caller(struct simulator *simulator)
{
    miss_and_refill(simulator, 20, 1);
}

/* Each of six callers sends `read`, which misses, and after `delay` sends `write`. */
static void miss_and_store(struct simulator *simulator, const char *read, const char *write,
                           bool has_own_field, nanos delay)
{
    for (size_t i = 0; i < 6; i++) {
        struct caller caller = create_caller(simulator, i, SECOND + (nanos)i * 100 * MICROSECOND);
        const char *field = has_own_field ? test_printf("%zu", i) : "";
        caller_await(&caller, NULL_REPLY, "%s%s", read, field);
        caller_work(&caller, delay);
        const bool is_refused = i > 0 && strstr(write, " NX");
        caller_await(&caller, is_refused ? NULL_REPLY : OK_REPLY, "%s%s 60", write, field);
    }
}

static void refill_one_field(struct simulator *simulator)
{
    miss_and_store(simulator, "HGET pages home", "HSET pages home", false, SECOND);
}

static void refill_separate_fields(struct simulator *simulator)
{
    miss_and_store(simulator, "HGET pages home", "HSET pages home", true, SECOND);
}

static void refill_with_set_nx(struct simulator *simulator)
{
    miss_and_store(simulator, "GET ranking", "SET ranking value NX EX", false, SECOND);
}

static void check_lock_before_taking_it(struct simulator *simulator)
{
    miss_and_store(simulator, "GET mutex", "SET mutex value NX EX", false, MILLISECOND);
}

static void start_periodic_writer(struct simulator *simulator)
{
    miss_and_refill(simulator, 6, 0);
    for (struct caller writer = create_caller(simulator, 9, 2 * SECOND); writer.now < 4 * SECOND;) {
        caller_await(&writer, OK_REPLY, "SET ranking value");
        caller_work(&writer, 100 * MILLISECOND);
    }
}

/* Callers try to take a lock that is held for 2 s, after fixed or independent delays. */
static void contend_for_lock(struct simulator *simulator, bool retries)
{
    const nanos release_time = 2 * SECOND;
    const nanos delay = 20 * MILLISECOND;
    struct caller holder = create_caller(simulator, 0, 0);
    caller_await(&holder, OK_REPLY, "SET mutex token NX PX 5000");
    for (size_t i = 1; i <= 3; i++) {
        struct caller caller = create_caller(simulator, i, (nanos)i * 7 * MILLISECOND);
        while (caller.now < release_time) {
            caller_await(&caller, NULL_REPLY, "SET mutex token NX PX 5000");
            if (!retries)
                caller_await(&caller, VALUE_REPLY, "GET stale:%u", simulator_draw_id(simulator));
            caller.now += retries ? delay : simulator_draw_gap(simulator, delay);
        }
        if (i == 1) {
            caller.now = MAX(caller.now, release_time + 11 * MILLISECOND);
            caller_await(&caller, OK_REPLY, "SET mutex token NX PX 5000");
        }
    }
    holder.now = release_time;
    caller_await(&holder, ONE_REPLY, "DEL mutex");
}

static void spin_on_lock(struct simulator *simulator)
{
    contend_for_lock(simulator, true);
}

static void try_lock_once(struct simulator *simulator)
{
    contend_for_lock(simulator, false);
}

#define LOCK_TOKEN "7c40655b7fa84551bb525abf7e29%04zx"

/* `caller_count` callers retry after random delays until `end`, each with a value of its own.
 * The first one then acquires the lock if `acquires`. */
static void retry_with_values(struct simulator *simulator, size_t caller_count, nanos mean_delay,
                              nanos end, bool is_token, bool acquires)
{
    for (size_t i = 1; i <= caller_count; i++) {
        const char *value = is_token ? test_printf(LOCK_TOKEN, i) : test_printf("worker-%zu", i);
        struct caller caller = create_caller(simulator, i, 20 * MILLISECOND);
        while (caller.now < end) {
            caller_await(&caller, NULL_REPLY, "SET mutex %s NX PX 2000", value);
            caller.now += (nanos)random_next_below(&simulator->random, 2 * (uint64_t)mean_delay);
        }
        if (acquires && i == 1)
            caller_await(&caller, OK_REPLY, "SET mutex %s NX PX 2000", value);
    }
}

static void take_lock(struct simulator *simulator, nanos time, const char *value)
{
    struct caller holder = create_caller(simulator, 0, time);
    caller_await(&holder, OK_REPLY, "SET mutex %s NX PX 2000", value);
}

static void retry_with_token_and_give_up(struct simulator *simulator)
{
    retry_with_values(simulator, 3, 40 * MILLISECOND, 2 * SECOND, true, false);
}

static void retry_with_name_until_expiry(struct simulator *simulator)
{
    take_lock(simulator, 0, "worker-0");
    retry_with_values(simulator, 3, 40 * MILLISECOND, 2 * SECOND, false, true);
}

static void retry_briefly_from_many_callers(struct simulator *simulator)
{
    take_lock(simulator, 0, "worker-0");
    retry_with_values(simulator, 30, 100 * MILLISECOND, SECOND, true, true);
}

static void stand_by_for_leadership(struct simulator *simulator)
{
    take_lock(simulator, 0, "worker-0");
    retry_with_values(simulator, 5, 450 * MILLISECOND, 20 * SECOND, true, true);
}

/* Each request tries once with the id of its process, and one of those processes has the lock. */
static void try_once_with_process_id(struct simulator *simulator)
{
    take_lock(simulator, 0, test_printf(LOCK_TOKEN, (size_t)2));
    retry_with_values(simulator, 2, 40 * MILLISECOND, 2 * SECOND, true, true);
}

static void retry_with_constant(struct simulator *simulator)
{
    struct caller holder = create_caller(simulator, 0, 0);
    caller_await(&holder, OK_REPLY, "SET mutex 1 NX");
    holder.now = SECOND;
    caller_await(&holder, ONE_REPLY, "DEL mutex");
    for (size_t i = 1; i <= 10; i++) {
        struct caller caller = create_caller(simulator, i, 20 * MILLISECOND);
        for (; caller.now < SECOND; caller.now += simulator_draw_gap(simulator, 5 * MILLISECOND))
            caller_await(&caller, NULL_REPLY, "SET mutex 1 NX");
        caller.now += (nanos)i * 20 * MILLISECOND;
        caller_await(&caller, OK_REPLY, "SET mutex 1 NX");
        caller_await(&caller, ONE_REPLY, "DEL mutex");
    }
}

static void retry_with_script(struct simulator *simulator, const char *key)
{
    struct caller caller = create_caller(simulator, 0, 0);
    for (int i = 0; i < 40; i++) {
        caller_await(&caller, ":0\r\n", "EVALSHA " SCRIPT_HASH " 1 %s " LOCK_TOKEN " 5000", key,
                     (size_t)1);
        caller.now += simulator_draw_gap(simulator, 40 * MILLISECOND);
    }
}

static void retry_lock_script(struct simulator *simulator)
{
    retry_with_script(simulator, "locks:export");
}

static void call_other_script_with_token(struct simulator *simulator)
{
    retry_with_script(simulator, "quota:export");
}

static void deduplicate_with_set_nx(struct simulator *simulator)
{
    struct caller caller = create_caller(simulator, 0, 0);
    for (int i = 0; i < 200; i++) {
        caller_await(&caller, i % 50 ? NULL_REPLY : OK_REPLY, "SET notified 1 NX EX 1");
        caller.now += simulator_draw_gap(simulator, 20 * MILLISECOND);
    }
}

static void send_script_bodies(struct simulator *simulator, int count, int size)
{
    struct caller caller = create_caller(simulator, 0, 0);
    for (int i = 0; i < count; i++) {
        caller_await(&caller, ONE_REPLY, "EVAL %0*d 1 quota:%u", size, 0,
                     simulator_draw_id(simulator));
        caller.now += simulator_draw_gap(simulator, 50 * MILLISECOND);
    }
}

static void resend_long_script(struct simulator *simulator)
{
    send_script_bodies(simulator, 20, 256);
}

static void resend_long_script_rarely(struct simulator *simulator)
{
    send_script_bodies(simulator, 19, 256);
}

static void resend_short_script(struct simulator *simulator)
{
    send_script_bodies(simulator, 50, 255);
}

static void ignore_noscript(struct simulator *simulator)
{
    struct caller caller = create_caller(simulator, 0, 0);
    for (int i = 0; i < 5; i++) {
        caller_await(&caller, NOSCRIPT_REPLY, "EVALSHA " SCRIPT_HASH " 1 quota:%d", i);
        caller_work(&caller, 50 * MILLISECOND);
    }
}

static void reload_after_noscript(struct simulator *simulator)
{
    for (size_t i = 0; i < 30; i++) {
        struct caller caller = create_caller(simulator, i, SECOND + (nanos)i * MICROSECOND);
        caller_await(&caller, NOSCRIPT_REPLY, "EVALSHA " SCRIPT_HASH " 1 quota:%zu", i);
        caller_await(&caller, "$40\r\n" SCRIPT_HASH "\r\n", "SCRIPT LOAD body");
        caller_await(&caller, ONE_REPLY, "EVALSHA " SCRIPT_HASH " 1 quota:%zu", i);
    }
}

/* The client sends all calls before it reads a reply, but near the server they seem to wait. */
static void fall_back_to_eval_after_burst(struct simulator *simulator)
{
    struct caller caller = create_caller(simulator, 0, SECOND);
    for (int i = 0; i < 24; i++, caller.now += 2 * MILLISECOND)
        caller_send(&caller, NOSCRIPT_REPLY, "EVALSHA " LONG_SCRIPT_HASH " 1 quota:%d", i);
    caller.now += 20 * MILLISECOND;
    for (int i = 0; i < 24; i++)
        caller_await(&caller, ONE_REPLY, "EVAL %0256d 1 quota:%d", 0, i);
}

static void reload_long_after_noscript(struct simulator *simulator)
{
    ignore_noscript(simulator);
    struct caller caller = create_caller(simulator, 0, 2 * SECOND);
    caller_await(&caller, ONE_REPLY, "EVALSHA " SCRIPT_HASH " 1 quota:1");
}

static void increment_counters(struct simulator *simulator, bool is_atomic)
{
    struct caller caller = create_caller(simulator, 0, 0);
    for (int i = 0; i < 20; i++) {
        if (is_atomic) {
            caller_await(&caller, OK_REPLY "+QUEUED\r\n+QUEUED\r\n*2\r\n" ONE_REPLY ONE_REPLY,
                         "MULTI\nINCR rate:%d\nEXPIRE rate:%d 60\nEXEC", i, i);
        } else {
            caller_await(&caller, ONE_REPLY, "INCR rate:%d", i);
            caller_await(&caller, ONE_REPLY, "EXPIRE rate:%d 60", i);
        }
        caller.now += simulator_draw_gap(simulator, 100 * MILLISECOND);
    }
}

static void expire_separately(struct simulator *simulator)
{
    increment_counters(simulator, false);
}

static void expire_in_transaction(struct simulator *simulator)
{
    increment_counters(simulator, true);
}

static void read_collection(struct simulator *simulator, const char *command, int element_count)
{
    struct text reply = {0};
    text_printf(&reply, "*%d\r\n", element_count);
    for (int i = 0; i < element_count; i++)
        text_add_string(&reply, VALUE_REPLY);
    struct caller caller = create_caller(simulator, 0, SECOND);
    caller_await(&caller, text_get_string(&reply), "%s", command);
    text_free(&reply);
}

static void read_large_set(struct simulator *simulator)
{
    read_collection(simulator, "SMEMBERS online", 5001);
}

static void read_large_range(struct simulator *simulator)
{
    read_collection(simulator, "ZRANGE board 0 -1 WITHSCORES", 10002);
}

static void read_moderate_set(struct simulator *simulator)
{
    read_collection(simulator, "SMEMBERS online", 5000);
}

static void read_moderate_hash(struct simulator *simulator)
{
    read_collection(simulator, "HGETALL online", 10000);
}

static const struct {
    void (*plan_traffic)(struct simulator *simulator);
    const char *rule;
    const char *shape, *use; /* NULL if the rule must not report */
} incidents[] = {
    {refill_from_five_callers, "cache-stampede", "GET ranking; SET ranking", "lock"},
    {refill_from_four_callers, "cache-stampede", NULL, NULL},
    {refill_from_one_caller, "cache-stampede", NULL, NULL},
    {refill_one_field, "cache-stampede", "HGET pages; HSET pages", "lock"},
    {refill_separate_fields, "cache-stampede", NULL, NULL},
    {refill_with_set_nx, "cache-stampede", "GET ranking; SET ranking", "lock"},
    {check_lock_before_taking_it, "cache-stampede", NULL, NULL},
    {start_periodic_writer, "cache-stampede", NULL, NULL},
    {spin_on_lock, "lock-contention", "SET mutex", "backoff"},
    {retry_with_token_and_give_up, "lock-contention", "SET mutex", "backoff"},
    {retry_with_name_until_expiry, "lock-contention", "SET mutex", "backoff"},
    {retry_with_constant, "lock-contention", "SET mutex", "backoff"},
    {retry_lock_script, "lock-contention", "EVALSHA 01234567 locks:export", "backoff"},
    {call_other_script_with_token, "lock-contention", NULL, NULL},
    {retry_briefly_from_many_callers, "lock-contention", NULL, NULL},
    {stand_by_for_leadership, "lock-contention", NULL, NULL},
    {try_once_with_process_id, "lock-contention", NULL, NULL},
    {try_lock_once, "lock-contention", NULL, NULL},
    {deduplicate_with_set_nx, "lock-contention", NULL, NULL},
    {resend_long_script, "script-not-cached", "EVAL 80a963e5 quota:*", "EVALSHA"},
    {resend_long_script_rarely, "script-not-cached", NULL, NULL},
    {resend_short_script, "script-not-cached", NULL, NULL},
    {ignore_noscript, "script-not-cached", "EVALSHA 01234567 quota:*", "EVALSHA"},
    {reload_long_after_noscript, "script-not-cached", "EVALSHA 01234567 quota:*", "EVALSHA"},
    {fall_back_to_eval_after_burst, "script-not-cached", NULL, NULL},
    {reload_after_noscript, "script-not-cached", NULL, NULL},
    {expire_separately, "non-atomic-expire", "INCR rate:*; EXPIRE rate:*", "script"},
    {expire_in_transaction, "non-atomic-expire", NULL, NULL},
    {read_large_set, "big-collection", "SMEMBERS online", "SSCAN"},
    {read_large_range, "big-collection", "ZRANGE board", "page"},
    {read_moderate_set, "big-collection", NULL, NULL},
    {read_moderate_hash, "big-collection", NULL, NULL},
};

TEST_EACH(incident_is_found_and_its_counterpart_is_not,
          COUNT_OF(incidents) * SIMULATOR_CONFIGURATION_COUNT)
{
    const size_t index = (size_t)_i / SIMULATOR_CONFIGURATION_COUNT;
    struct simulator simulator = simulator_create(_i % SIMULATOR_CONFIGURATION_COUNT);
    add_background_traffic(&simulator);
    incidents[index].plan_traffic(&simulator);
    struct analysis analysis = analyze_simulation(&simulator);
    if (incidents[index].shape)
        ck_assert_str_eq(
            expect_finding(&analysis, incidents[index].rule, incidents[index].shape)->fix.use,
            incidents[index].use);
    else
        expect_no_finding(&analysis, incidents[index].rule);
    analysis_free(&analysis);
}
