/* Check tests that register themselves. Each file is a test case: CK_RUN_CASE=text_test.c. */
#pragma once

#include <check.h>

/* Returns why a test cannot run on this machine, or NULL if it can. */
typedef const char *(*test_requirement)(void);

void test_register(const TTest *test, int iterations, test_requirement requirement);

/* Runs `iterations` times with Check's _i from 0, as a table index or a seed. */
#define TEST_EACH_IF(name, iterations, requirement)                                                \
    static const TTest *name;                                                                      \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        test_register(name, (int)(iterations), requirement);                                       \
    }                                                                                              \
    START_TEST(name)

#define TEST_EACH(name, iterations) TEST_EACH_IF(name, iterations, NULL)
#define TEST_IF(name, requirement) TEST_EACH_IF(name, 1, requirement)
#define TEST(name) TEST_EACH_IF(name, 1, NULL)

#define assert_contains(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "no \"%s\" in:\n%.3000s", part, text)
#define assert_not_contains(text, part)                                                            \
    ck_assert_msg(!strstr(text, part), "\"%s\" in:\n%.3000s", part, text)
