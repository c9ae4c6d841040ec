#include "engine/batch_queue.h"

#include <pthread.h>
#include <sched.h>

#include "base/random.h"
#include "support/test.h"

enum { BATCH_COUNT = 5000 };

struct producer {
    struct batch_queue *queue;
    struct random random;
};

static void *produce_batches(void *context)
{
    struct producer *producer = context;
    const struct batch_sink sink = batch_queue_get_sink(producer->queue);
    struct batch *batch = sink.swap(sink.context, NULL);
    for (size_t index = 0; index < BATCH_COUNT; index++) {
        batch->stored_size = index;
        batch = sink.swap(sink.context, batch);
        if (random_next_below(&producer->random, 100) == 0)
            batch_queue_wake_consumer(producer->queue);
    }
    batch_queue_close(producer->queue);
    return NULL;
}

TEST_EACH(every_batch_is_delivered_once_and_in_order, 4)
{
    struct producer producer = {batch_queue_create((size_t)_i * 10), {.seed = (uint64_t)_i}};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, produce_batches, &producer), 0);
    size_t popped_count = 0;
    size_t out_of_order_count = 0;
    for (struct batch *batch = NULL; (batch = batch_queue_pop_batch(producer.queue, batch));
         popped_count++) {
        if (popped_count % 500 == 0)
            sched_yield();
        out_of_order_count += batch->stored_size != popped_count;
    }
    pthread_join(thread, NULL);
    ck_assert_uint_eq(popped_count, BATCH_COUNT);
    ck_assert_uint_eq(out_of_order_count, 0);
    batch_queue_free(producer.queue);
}

static void count_batch(void *context, struct batch *batch)
{
    size_t *count = context;
    ck_assert_uint_eq(batch->stored_size, (*count)++);
}

TEST(a_bypass_consumes_each_batch_on_the_producers_thread)
{
    struct producer producer = {batch_queue_create(0), {.seed = 1}};
    size_t consumed_count = 0;
    batch_queue_bypass(producer.queue, count_batch, &consumed_count);
    produce_batches(&producer);
    ck_assert_uint_eq(consumed_count, BATCH_COUNT);
    ck_assert_ptr_null(batch_queue_pop_batch(producer.queue, NULL));
    batch_queue_free(producer.queue);
}
