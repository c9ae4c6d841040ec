#include "analyze/shop.h"

#include <inttypes.h>

#include "base/text.h"

#define AN_ORDER "*2\r\n$5\r\ntotal\r\n$5\r\n12.50\r\n"

enum { WORKER_LIMIT = 250, MOST_ORDERS = 12, SHORTEST_LOOP = 5 };

/* A command a line. The wasteful shop waits for each, and the other sends them together. */
static void send_all(const struct shop *shop, struct caller *caller, struct text *commands,
                     const char *reply)
{
    struct text replies = {0};
    for (const char *line = text_get_string(commands); *line;) {
        const size_t size = strcspn(line, "\n");
        text_add_string(&replies, reply);
        if (shop->wasteful) {
            caller_await(caller, reply, "%.*s", (int)size, line);
            caller_work(caller, shop->work);
        }
        line += size + (line[size] == '\n');
    }
    if (!shop->wasteful)
        caller_await(caller, text_get_string(&replies), "%s", text_get_string(commands));
    text_free(&replies);
    text_free(commands);
}

static void show_orders(struct shop *shop, struct caller *caller, unsigned user)
{
    const size_t count = 1 + random_next_below(&caller->simulator->random, MOST_ORDERS);
    struct text list = {0};
    struct text commands = {0};
    text_printf(&list, "*%zu\r\n", count);
    for (size_t i = 0; i < count; i++) {
        const unsigned order = simulator_draw_id(caller->simulator);
        text_printf(&list, "$6\r\n%u\r\n", order);
        text_printf(&commands, "%sHGETALL order:%u", i ? "\n" : "", order);
    }
    if (!shop->unlisted) {
        caller_await(caller, text_get_string(&list), "LRANGE user:%u:orders 0 -1", user);
        caller_work(caller, shop->work);
    }
    text_free(&list);
    send_all(shop, caller, &commands, AN_ORDER);
    shop->looped += count >= SHORTEST_LOOP ? count : 0;
}

static void show_product(struct shop *shop, struct caller *caller, unsigned user)
{
    struct text commands = {0};
    const unsigned product = simulator_draw_id(caller->simulator);
    text_printf(&commands, "SCARD fans:%u\nZADD trending 1 %u\nLPUSH viewed:%u %u", product,
                product, user, product);
    send_all(shop, caller, &commands, ONE_REPLY);
    shop->product_pages++;
}

static void serve(struct shop *shop, struct caller *caller)
{
    struct random *random = &caller->simulator->random;
    const unsigned user = simulator_draw_id(caller->simulator);
    caller_await(caller, VALUE_REPLY, "GET session:%016" PRIx64,
                 random_next_below(random, UINT64_MAX));
    caller_work(caller, shop->work);
    const uint64_t page = random_next_below(random, 4);
    if (page == 0)
        show_orders(shop, caller, user);
    else if (page == 1)
        show_product(shop, caller, user);
    else if (page == 2)
        caller_await(caller, ONE_REPLY ONE_REPLY, "INCR rate:%u\nEXPIRE rate:%u 60", user, user);
    else
        caller_await(caller, "*2\r\n" VALUE_REPLY VALUE_REPLY, "MGET price:%u price:%u",
                     simulator_draw_id(caller->simulator), simulator_draw_id(caller->simulator));
}

void shop_plan(struct shop *shop, struct simulator *simulator)
{
    const double trips = shop->wasteful ? 4.1 : 2.25;
    const double length = trips * (double)(simulator->rtt + shop->work + 70 * MICROSECOND);
    nanos free_at[WORKER_LIMIT] = {0};
    nanos arrival = 0;
    for (size_t request = 0; request < shop->requests; request++) {
        arrival += simulator_draw_gap(simulator, (nanos)(length / shop->load));
        /* Any of the first few idle workers takes it. */
        size_t worker = random_next_below(&simulator->random, 4);
        while (worker + 1 < WORKER_LIMIT && free_at[worker] > arrival)
            worker++;
        struct caller caller = {simulator, worker, arrival};
        serve(shop, &caller);
        free_at[worker] = caller.now + shop->work;
    }
}
