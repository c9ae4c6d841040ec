#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/temp_directory.h"
#include "support/test.h"

enum { MAX_TESTS = 1024, TIMEOUT_SECONDS = 120 };

static struct registration {
    const TTest *test;
    int iterations; /* 0 if the test is skipped or not selected */
    test_requirement requirement;
} registrations[MAX_TESTS];
static size_t registration_count;

struct test_counts {
    int passed, failed, skipped;
};

void test_register(const TTest *test, int iterations, test_requirement requirement)
{
    if (registration_count == MAX_TESTS || iterations < 1)
        abort();
    registrations[registration_count++] = (struct registration){test, iterations, requirement};
}

static Suite *create_suite(const char *name, struct test_counts *counts)
{
    const char *selected_case = getenv("CK_RUN_CASE");
    Suite *suite = suite_create(name);
    TCase *test_case = NULL;
    for (size_t i = 0; i < registration_count; i++) {
        struct registration *entry = &registrations[i];
        const char *case_name = basename(entry->test->file);
        if (i == 0 || strcmp(entry->test->file, registrations[i - 1].test->file) != 0) {
            test_case = tcase_create(case_name);
            tcase_set_timeout(test_case, TIMEOUT_SECONDS);
            suite_add_tcase(suite, test_case);
        }
        const bool is_selected = !selected_case || strcmp(selected_case, case_name) == 0;
        const char *skip_reason = is_selected && entry->requirement ? entry->requirement() : NULL;
        if (skip_reason) {
            printf("skipped %s: %s\n", entry->test->name, skip_reason);
            counts->skipped++;
        }
        if (is_selected && !skip_reason)
            tcase_add_loop_test(test_case, entry->test, 0, entry->iterations);
        else
            entry->iterations = 0;
    }
    return suite;
}

/* Check has one result per iteration, in registration order. A test passes if all of its do. */
static void count_tests(SRunner *runner, struct test_counts *counts)
{
    TestResult **results = srunner_results(runner);
    const int result_count = srunner_ntests_run(runner);
    int next = 0;
    for (size_t i = 0; i < registration_count; i++) {
        bool passed = true;
        for (int j = 0; j < registrations[i].iterations; j++, next++)
            passed = passed && next < result_count && tr_rtype(results[next]) == CK_PASS;
        counts->passed += passed && registrations[i].iterations > 0;
        counts->failed += !passed;
    }
    free((void *)results);
}

int main(int argc, char **argv)
{
    (void)argc;
    setenv("RESPSCOPE", BUILD_DIR "/src/respscope", 0);
    temp_create_directory();
    struct test_counts counts = {0};
    SRunner *runner = srunner_create(create_suite(basename(argv[0]), &counts));
    fflush(stdout);
    srunner_run_all(runner, CK_ENV);
    count_tests(runner, &counts);
    printf("%d iterations\n%d passed, %d failed, %d skipped\n", srunner_ntests_run(runner),
           counts.passed, counts.failed, counts.skipped);
    srunner_free(runner);
    temp_remove_directory();
    return counts.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
