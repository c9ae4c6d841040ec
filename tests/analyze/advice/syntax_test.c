/* Debian packages neither the Java libraries nor go-redis 9, so run_test.c often skips them. Their
 * code is at least parsed. */
#include "analyze/advice/cases.h"
#include "support/process.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

static const char *const java_libraries[] = {"jedis", "lettuce", "spring"};

/* Returns all code of `library`, each piece in a block of its own. */
static const char *join_code_blocks(const char *library)
{
    const char *blocks = "";
    for (size_t i = 0; i < fix_case_count; i++) {
        const struct fix fix =
            example_generate_fix(example_build_finding(fix_cases[i].example), library);
        if (fix.library && strcmp(fix.library, library) == 0 &&
            !strstr(fix.code, "spring.data.redis."))
            blocks = test_printf("%s{\n%s\n}\n", blocks, fix.code);
    }
    return blocks;
}

static const char *require_java(void)
{
    return require_program("javac");
}

static const char *require_go(void)
{
    return require_program("gofmt");
}

TEST_EACH_IF(java_code_parses, COUNT_OF(java_libraries), require_java)
{
    const char *path = temp_write_file(
        "Fixes.java", test_printf("class Fixes {\n%s}\n", join_code_blocks(java_libraries[_i])));
    const struct process_result result =
        RUN("javac", "-proc:none", "-XDshould-stop.ifNoError=PARSE", "-XDshould-stop.ifError=PARSE",
            path);
    assert_status(result, 0);
}
END_TEST

TEST_IF(go_code_parses, require_go)
{
    const char *path =
        temp_write_file("fixes.go", test_printf("package fixes\nfunc all() error {\n%s}\n",
                                                join_code_blocks("go-redis")));
    const struct process_result result = RUN("gofmt", "-e", path);
    assert_status(result, 0);
}
END_TEST
