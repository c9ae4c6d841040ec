/* Child processes of a test. Check kills those that remain when the test ends. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/macros.h"

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RUN(...) process_run(ARGV(__VA_ARGS__))
#define START(...) process_start(ARGV(__VA_ARGS__))
#define RESPSCOPE(...) RUN(get_respscope_path(), __VA_ARGS__)
#define START_RESPSCOPE(...) START(get_respscope_path(), __VA_ARGS__)

struct process_result {
    int status; /* 128 + the signal number, if killed */
    const char *out, *err;
    size_t out_size;
};

struct process {
    pid_t pid;
    const char *name;
    const char *out_path, *err_path;
};

const char *get_respscope_path(void);

/* Looks up `argv[0]` in PATH, and starts it with /dev/null as standard input. */
struct process process_start(const char *const *argv);
/* Waits for `text` on standard output or standard error; fails if `process` exits first. */
void process_wait_for_text(const struct process *process, const char *text);
struct process_result process_wait(const struct process *process);
struct process_result process_stop(const struct process *process, int signal_number);
struct process_result process_run(const char *const *argv);

/* Runs `format` with sh -c. $RESPSCOPE is the path of the program. */
struct process_result shell_run(const char *format, ...) PRINTF_LIKE(1, 2);

#define assert_status(result, expected)                                                            \
    ck_assert_msg((result).status == (expected), "status %d, not %d:\n%.2000s\n%.1000s",           \
                  (result).status, expected, (result).err, (result).out)

/* Sleeps 10 ms. Returns false if `started`, on CLOCK_MONOTONIC, is over a minute ago. */
bool sleep_before_retry(nanos started);

#define WAIT_UNTIL(condition)                                                                      \
    for (const nanos wait_started = clock_read(CLOCK_MONOTONIC); !(condition);)                    \
    ck_assert_msg(sleep_before_retry(wait_started), "timed out waiting for: %s", #condition)
