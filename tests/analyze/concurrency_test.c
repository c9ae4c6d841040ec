/* A service whose callers take requests of several kinds, in every client model. */
#include <inttypes.h>

#include "analyze/loops.h"
#include "support/test.h"

static const size_t caller_counts[] = {1, 4, 16, 64};

enum { SERVICE_COUNT = SIMULATOR_CONFIGURATION_COUNT * COUNT_OF(caller_counts) };
enum { REQUEST_COUNT = 1200 };

struct service {
    struct simulator simulator;
    bool is_batched; /* the loop is an MGET, and the sequence a pipeline */
    uint64_t loop_commands, sequence_count;
};

/* A request spends most of its time on these. */
static void run_query(struct caller *caller)
{
    caller->now +=
        2 * MILLISECOND + caller->simulator->rtt +
        simulator_draw_gap(caller->simulator, 3 * MILLISECOND + 4 * caller->simulator->rtt);
}

static void read_prices(struct service *service, struct caller *caller)
{
    const size_t count = 10 + random_next_below(&service->simulator.random, 15);
    struct text keys = {0};
    for (size_t i = 0; i < count; i++) {
        const unsigned id = simulator_draw_id(caller->simulator);
        text_printf(&keys, " price:%u", id);
        if (!service->is_batched)
            caller_await(caller, VALUE_REPLY, "GET price:%u", id);
    }
    if (service->is_batched)
        caller_await(caller, "*0\r\n", "MGET%s", text_get_string(&keys));
    text_free(&keys);
    service->loop_commands += count;
}

static void read_profile(struct service *service, struct caller *caller)
{
    const unsigned id = simulator_draw_id(caller->simulator);
    if (service->is_batched) {
        caller_await(caller, VALUE_REPLY ONE_REPLY ONE_REPLY,
                     "GET prefs:%u\nSCARD fans:%u\nLLEN inbox:%u", id, id, id);
    } else {
        caller_await(caller, VALUE_REPLY, "GET prefs:%u", id);
        caller_await(caller, ONE_REPLY, "SCARD fans:%u", id);
        caller_await(caller, ONE_REPLY, "LLEN inbox:%u", id);
    }
    service->sequence_count++;
}

static void handle_request(struct service *service, struct caller *caller)
{
    struct random *random = &service->simulator.random;
    caller_await(caller, VALUE_REPLY, "GET session:%016" PRIx64,
                 random_next_below(random, UINT64_MAX));
    run_query(caller);
    const uint64_t kind = random_next_below(random, 5);
    if (kind == 0)
        read_prices(service, caller);
    else if (kind == 1)
        read_profile(service, caller);
    else
        caller_await(caller, kind == 2 ? OK_REPLY : VALUE_REPLY,
                     kind == 2 ? "SET cart:%u x" : "GET page:%u",
                     simulator_draw_id(caller->simulator));
    run_query(caller);
}

static struct analysis analyze_service(struct service *service, int index)
{
    const size_t caller_count = caller_counts[index / SIMULATOR_CONFIGURATION_COUNT];
    service->simulator = simulator_create(index);
    for (size_t number = 0; number < caller_count; number++) {
        struct caller caller = {&service->simulator, number, 0};
        run_query(&caller);
        for (size_t i = 0; i < REQUEST_COUNT / caller_count; i++)
            handle_request(service, &caller);
    }
    return analyze_simulation(&service->simulator);
}

TEST_EACH(a_loop_and_a_sequence_are_found_at_any_concurrency, SERVICE_COUNT)
{
    struct service service = {0};
    struct analysis analysis = analyze_service(&service, _i);
    const struct finding *loop = expect_finding(&analysis, LOOP, "GET price:*");
    ck_assert_int_ge(loop->severity, SEVERITY_WARNING);
    expect_near((double)loop->commands, (double)service.loop_commands, 0.1);
    const struct finding *sequence = expect_finding(&analysis, "pipeline-opportunity",
                                                    "GET prefs:*; SCARD fans:*; LLEN inbox:*");
    expect_near((double)sequence->occurrences, (double)service.sequence_count, 0.02);
    ck_assert_uint_eq(analysis.snapshot->savings.by_severity[SEVERITY_WARNING], 2);
    analysis_free(&analysis);
}

TEST_EACH(the_batched_service_has_no_warning_at_any_concurrency, SERVICE_COUNT)
{
    struct service service = {.is_batched = true};
    struct analysis analysis = analyze_service(&service, _i);
    expect_no_warning(&analysis);
    analysis_free(&analysis);
}
