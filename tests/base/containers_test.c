#include "base/histogram.h"
#include "base/map.h"
#include "base/random.h"
#include "support/test.h"

TEST_EACH(a_map_agrees_with_an_array, 5)
{
    enum { KEYS = 300 };
    static int present[KEYS];
    struct random random = {.seed = (uint64_t)_i};
    struct map map = {0};
    for (int round = 0; round < 5000; round++) {
        const uint64_t key = random_next_below(&random, KEYS);
        ck_assert_ptr_eq(map_get(&map, hash_pair(key, 0)), present[key] ? &present[key] : NULL);
        present[key] = (int)random_next_below(&random, 2);
        if (present[key])
            map_put(&map, hash_pair(key, 0), &present[key]);
        else
            map_remove(&map, hash_pair(key, 0));
    }
    map_free(&map, NULL);
}

TEST(a_quantile_is_within_a_sixteenth_of_the_value)
{
    for (uint64_t value = 0; value < 100000000; value += value / 7 + 1) {
        struct histogram histogram = {0};
        histogram_add(&histogram, value);
        const uint64_t median = histogram_get_quantile(&histogram, 0.5);
        ck_assert_uint_le(MAX(median, value) - MIN(median, value), value / 16);
    }
}
