#include "base/random.h"
#include "decode/pairing/block_queue.h"
#include "support/test.h"

TEST_EACH(a_block_queue_keeps_the_order_and_addresses_of_its_entries, 3)
{
    enum { ENTRY_COUNT = 2000, MAX_ENTRY_SIZE = 3000 };
    static uint8_t *entries[ENTRY_COUNT];
    static size_t sizes[ENTRY_COUNT];
    struct random random = {.seed = (uint64_t)_i};
    struct block_queue queue = {0};
    size_t total_bytes = 0;
    for (size_t pushed_count = 0, popped_count = 0; popped_count < ENTRY_COUNT;) {
        if (pushed_count < ENTRY_COUNT && (!queue.count || random_next_below(&random, 2))) {
            const size_t size = sizes[pushed_count] =
                1 + random_next_below(&random, MAX_ENTRY_SIZE);
            const size_t reserved_size = size + random_next_below(&random, MAX_ENTRY_SIZE);
            entries[pushed_count] = block_queue_reserve_entry(&queue, reserved_size, &total_bytes);
            memset(entries[pushed_count], (uint8_t)pushed_count, size);
            block_queue_push_entry(&queue, size);
            pushed_count++;
            continue;
        }
        const uint8_t *oldest = block_queue_get_oldest(&queue);
        ck_assert_ptr_eq(oldest, entries[popped_count]);
        ck_assert_uint_eq(oldest[0], (uint8_t)popped_count);
        ck_assert_uint_eq(oldest[sizes[popped_count] - 1], (uint8_t)popped_count);
        block_queue_pop_entry(&queue, sizes[popped_count++], &total_bytes);
    }
    ck_assert_ptr_null(block_queue_get_oldest(&queue));
    block_queue_free(&queue, &total_bytes);
    ck_assert_uint_eq(total_bytes, 0);
}
