#include "support/process.h"

#include <check.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "support/temp_directory.h"

const char *get_respscope_path(void)
{
    return getenv("RESPSCOPE");
}

bool sleep_before_retry(nanos started)
{
    nanosleep(&(struct timespec){.tv_nsec = 10 * MILLISECOND}, NULL);
    return clock_read(CLOCK_MONOTONIC) - started < 60 * SECOND;
}

/* A test program may have been started with signals ignored, as in a background job. */
static void restore_signals(posix_spawnattr_t *attributes)
{
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(attributes);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGDEF);
}

struct process process_start(const char *const *argv)
{
    static unsigned started;
    started++;
    struct process process = {
        .name = argv[0],
        .out_path = temp_write_file(test_printf(".out-%u", started), ""),
        .err_path = temp_write_file(test_printf(".err-%u", started), ""),
    };
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, process.out_path, O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, process.err_path, O_WRONLY, 0);
    posix_spawnattr_t attributes;
    restore_signals(&attributes);
    const int failure =
        posix_spawnp(&process.pid, argv[0], &files, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    ck_assert_msg(!failure, "cannot run %s: %s", argv[0], strerror(failure));
    return process;
}

static bool has_ended(const struct process *process)
{
    siginfo_t info = {0};
    waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT);
    return info.si_pid != 0;
}

void process_wait_for_text(const struct process *process, const char *text)
{
    for (const nanos started = clock_read(CLOCK_MONOTONIC);;) {
        const bool ended = has_ended(process);
        const char *out = file_read(process->out_path, NULL);
        const char *err = file_read(process->err_path, NULL);
        if (strstr(out, text) || strstr(err, text))
            return;
        ck_assert_msg(!ended && sleep_before_retry(started),
                      "%s did not print \"%s\":\n%.1500s\n%.1500s", process->name, text, err, out);
    }
}

struct process_result process_wait(const struct process *process)
{
    int status = 0;
    ck_assert_int_eq(waitpid(process->pid, &status, 0), process->pid);
    struct process_result result = {0};
    result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    result.out = file_read(process->out_path, &result.out_size);
    result.err = file_read(process->err_path, NULL);
    return result;
}

struct process_result process_stop(const struct process *process, int signal_number)
{
    ck_assert_int_eq(kill(process->pid, signal_number), 0);
    return process_wait(process);
}

struct process_result process_run(const char *const *argv)
{
    const struct process process = process_start(argv);
    return process_wait(&process);
}

struct process_result shell_run(const char *format, ...)
{
    struct text script = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&script, format, arguments);
    va_end(arguments);
    const struct process_result result = RUN("sh", "-c", text_get_string(&script));
    text_free(&script);
    return result;
}
