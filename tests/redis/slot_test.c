#include "redis/slot.h"
#include "support/test.h"

TEST(slots_are_those_of_the_cluster_specification)
{
    ck_assert_uint_eq(slot_compute(bytes_from_string("123456789")), 0x31c3);
    ck_assert_uint_eq(slot_compute(bytes_from_string("a{123456789}b{c}")), 0x31c3);
    ck_assert_uint_ne(slot_compute(bytes_from_string("{}123456789")), 0x31c3);
}
