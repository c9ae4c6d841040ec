/* Traces real clients of a real server. Only processes that the tests start are traced. */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/procfs.h"
#include "support/json.h"
#include "support/redis.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

#define PYTHON "/usr/bin/python3"

enum transport { TRANSPORT_TCP, TRANSPORT_UNIX, TRANSPORT_TLS, TRANSPORT_COUNT };
/* Each transport, attached before and after the client connects. */
enum { CASE_COUNT = 2 * TRANSPORT_COUNT };

/* An open connection is paired from its first command if it was idle for 200 ms. */
enum { MIN_IDLE_US = 300000 };

struct traced_server {
    struct test_server base;
    const char *urls[TRANSPORT_COUNT];
    const char *tls_port;
};

static const char *require_tracing(void)
{
    const int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, 4, 4, 1, NULL);
    if (map >= 0)
        close(map);
    if (map < 0 || geteuid() != 0)
        return "needs root, with permission to use BPF";
    if (access("/sys/kernel/btf/vmlinux", F_OK) != 0)
        return "the kernel has no BTF";
    return require_redis() ? require_redis() : require_program("openssl");
}

static const char *require_client(const char *check_command, const char *reason)
{
    if (require_tracing())
        return require_tracing();
    /* NOLINTNEXTLINE(cert-env33-c): shell_run() works only within a test */
    return system(test_printf("%s >/dev/null 2>&1", check_command)) == 0 ? NULL : reason;
}

static const char *require_redis_py(void)
{
    return require_client(PYTHON " -c 'import redis.asyncio'", "redis-py is not installed");
}

static const char *require_ioredis(void)
{
    return require_client("node -e 'require(\"ioredis\")'", "ioredis is not in NODE_PATH");
}

static const char *require_redis_rb(void)
{
    return require_client("ruby -rredis -e ''", "redis-rb is not installed");
}

static const char *require_phpredis(void)
{
    return require_client("php --ri redis", "phpredis is not installed");
}

static const char *find_cgroup_root(void)
{
    if (access("/sys/fs/cgroup/cgroup.controllers", F_OK) == 0)
        return "/sys/fs/cgroup";
    return "/sys/fs/cgroup/unified";
}

static const char *require_cgroup(void)
{
    return access(test_printf("%s/cgroup.procs", find_cgroup_root()), W_OK) == 0
               ? require_redis_py()
               : "no writable cgroup v2 hierarchy";
}

static struct traced_server start_server(void)
{
    const char *key = temp_get_path("server.key");
    const char *certificate = temp_get_path("server.crt");
    const struct process_result result =
        RUN("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-keyout", key, "-out", certificate, "-subj", "/CN=localhost");
    assert_status(result, 0);
    struct traced_server server = {.tls_port = test_printf("%u", find_free_port())};
    server.base = test_server_start(
        NULL, ARGV("--tls-port", server.tls_port, "--tls-cert-file", certificate, "--tls-key-file",
                   key, "--tls-auth-clients", "no", "--unixsocket", temp_get_path("redis.sock")));
    server.urls[TRANSPORT_TCP] = server.base.url;
    server.urls[TRANSPORT_UNIX] = test_printf("unix://%s", temp_get_path("redis.sock"));
    server.urls[TRANSPORT_TLS] =
        test_printf("rediss://127.0.0.1:%s?ssl_cert_reqs=none", server.tls_port);
    return server;
}

static const char *get_client_path(const char *extension)
{
    return get_source_path(test_printf("tests/source/ebpf/client.%s", extension));
}

static struct process start_tracer(const char *option, const char *value)
{
    const struct process tracer = START_RESPSCOPE("report", "--format", "json", option, value);
    process_wait_for_text(&tracer, "listening on ");
    return tracer;
}

static json_int_t get_call_count(json_t *report, const char *command)
{
    return INTEGER_AT(json_find_item(json_get_path(report, "commands"), "name", command), "calls");
}

static void assert_counts_match(json_t *report, const struct traced_server *server)
{
    static const char *const names[][2] = {
        {"GET", "get"}, {"INCRBY", "incrby"}, {"SET", "set"}, {"GETRANGE", "getrange"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ck_assert_int_gt(get_call_count(report, names[i][0]), 0);
        ck_assert_int_eq(get_call_count(report, names[i][0]),
                         (json_int_t)test_server_count_calls(&server->base, names[i][1]));
    }
    ck_assert(json_is_true(json_get_path(report, "capture/complete")));
}

static void check_client(const char *program, const char *extension, const char *mode, int index)
{
    struct traced_server server = start_server();
    const char *url = server.urls[index % TRANSPORT_COUNT];
    struct process_result result;
    if (index < TRANSPORT_COUNT) {
        result = RESPSCOPE("run", "--trace", "--format", "json", "-o", temp_get_path("report.json"),
                           "--", program, get_client_path(extension), mode, url);
        result.out = file_read(temp_get_path("report.json"), &result.out_size);
    } else {
        const struct process client =
            START(program, get_client_path(extension), mode, url, temp_get_path("start"));
        process_wait_for_text(&client, "ready");
        const struct process tracer = start_tracer("--pid", test_printf("%d", client.pid));
        ck_assert_str_eq(
            shell_run("redis-cli --tls --insecure -p %s ECHO untraced", server.tls_port).out,
            "untraced\n");
        redis_call(server.base.control, "ECHO untraced");
        usleep(MIN_IDLE_US);
        temp_write_file("start", "");
        result = process_wait(&tracer);
    }
    json_t *report = json_parse_output(result);
    assert_counts_match(report, &server);
    /* A Unix socket does not show that it was idle, so a multiplexed one may begin unpaired. */
    const bool is_pairing_certain =
        index != TRANSPORT_COUNT + TRANSPORT_UNIX || strcmp(mode, "multiplexed") != 0;
    ck_assert_int_ge(INTEGER_AT(report, "clients/0/misses"), is_pairing_certain ? 800 : 1);
    ck_assert_int_eq(get_call_count(report, "ECHO"), 0);
    ck_assert_str_eq(STRING_AT(report, "clients/0/address"),
                     index % TRANSPORT_COUNT == TRANSPORT_UNIX ? "local" : "127.0.0.1");
    test_server_stop(&server.base);
}

TEST_EACH_IF(redis_py_counts_equal_the_commandstats, 3 * CASE_COUNT, require_redis_py)
{
    static const char *const modes[] = {"threads", "prefork", "asyncio"};
    check_client(PYTHON, "py", modes[_i / CASE_COUNT], _i % CASE_COUNT);
}

TEST_EACH_IF(ioredis_counts_equal_the_commandstats, CASE_COUNT, require_ioredis)
{
    check_client("node", "cjs", "multiplexed", _i);
}

TEST_EACH_IF(redis_rb_counts_equal_the_commandstats, CASE_COUNT, require_redis_rb)
{
    check_client("ruby", "rb", "threads", _i);
}

TEST_EACH_IF(phpredis_counts_equal_the_commandstats, CASE_COUNT, require_phpredis)
{
    check_client("php", "php", "serial", _i);
}

static const char *get_monitor_pid(const struct process *tracer)
{
    return shell_run("pgrep -P %d | tr -d '\\n'", tracer->pid).out;
}

static size_t count_descriptors(const char *pid)
{
    const struct id_list descriptors = procfs_list_ids(test_printf("/proc/%s/fd", pid));
    free(descriptors.ids);
    return descriptors.count;
}

TEST_IF(a_process_that_enters_a_container_is_traced_with_its_id, require_cgroup)
{
    enum { MIN_PROBE_COUNT = 4 };
    struct traced_server server = start_server();
    const char *container = test_printf("%012x", getpid());
    const char *cgroup = test_printf("%s/docker-%s%052d.scope", find_cgroup_root(), container, 0);
    ck_assert_int_eq(mkdir(cgroup, 0755), 0);
    const struct process tracer = start_tracer("--cgroup", cgroup);
    const char *monitor = get_monitor_pid(&tracer);
    WAIT_UNTIL(strstr(shell_run("cat /proc/%s/status", monitor).out, "NoNewPrivs:\t1"));
    const size_t initial_count = count_descriptors(monitor);
    const struct process client =
        START("sh", "-c",
              test_printf("echo $$ >%s/cgroup.procs; until test -e %s; do sleep 0.01; done; "
                          "exec " PYTHON " %s prefork '%s'",
                          cgroup, temp_get_path("start"), get_client_path("py"),
                          server.urls[TRANSPORT_TLS]));
    WAIT_UNTIL(count_descriptors(monitor) >= initial_count + MIN_PROBE_COUNT);
    temp_write_file("start", "");
    process_wait(&client);
    const struct process_result result = process_wait(&tracer);
    rmdir(cgroup);
    json_t *report = json_parse_output(result);
    assert_counts_match(report, &server);
    ck_assert_str_eq(STRING_AT(report, "findings/0/processes/0/container"), container);
    test_server_stop(&server.base);
}

static const char *require_pid_namespace(void)
{
    return require_client("unshare --pid --fork --mount-proc true",
                          "cannot create a pid namespace");
}

/* The client is in a nested namespace, or respscope is in one with it. */
TEST_EACH_IF(pids_are_those_of_the_namespace_of_respscope, 2, require_pid_namespace)
{
    const char *unshare = "unshare --pid --fork --mount-proc";
    struct traced_server server = start_server();
    /* Without a new /proc, the first field of stat is the pid in the outer namespace. */
    const char *script = temp_write_file(
        "script", test_printf("read -r pid rest </proc/self/stat; echo $pid >%s\n"
                              "exec redis-benchmark --tls --insecure -p %s -c 1 -t get -n 600 "
                              "-r 100000 >/dev/null\n",
                              temp_get_path("pid"), server.tls_port));
    json_t *report =
        json_parse_output(shell_run("%s $RESPSCOPE run --trace --all --format json -- %s sh %s",
                                    _i ? unshare : "", _i ? "" : "unshare --pid --fork", script));
    ck_assert_int_eq(get_call_count(report, "GET"), 600);
    ck_assert_int_eq(INTEGER_AT(report, "findings/0/processes/0/pid"),
                     strtol(file_read(temp_get_path("pid"), NULL), NULL, 10));
    test_server_stop(&server.base);
}

static void check_unsupported_tls(const char *command)
{
    struct traced_server server = start_server();
    const struct process_result unnamed =
        shell_run("$RESPSCOPE run --trace --format json -- %s %s", command, server.tls_port);
    assert_contains(
        unnamed.out,
        test_printf("the last to port %s. If that is Redis, name it with --port", server.tls_port));
    const struct process_result named =
        shell_run("$RESPSCOPE run --trace --format json --port %s -- %s %s", server.tls_port,
                  command, server.tls_port);
    assert_contains(named.err, "only OpenSSL can be traced, not the TLS of Go, Java or rustls");
    /* The first two records may be the end of the handshake. */
    ck_assert_int_ge(INTEGER_AT(json_parse_output(named), "capture/inferred_calls"), 97);
    ck_assert_int_le(INTEGER_AT(json_parse_output(named), "capture/inferred_calls"), 100);
    test_server_stop(&server.base);
}

static const char *require_go(void)
{
    return require_client("go version", "Go is not installed");
}

TEST_IF(tls_of_go_is_named_and_inferred, require_go)
{
    const struct process_result build =
        RUN("go", "build", "-o", temp_get_path("client"), get_client_path("go"));
    assert_status(build, 0);
    check_unsupported_tls(temp_get_path("client"));
}

static const char *require_java(void)
{
    return require_client("javac -version", "no JDK is installed");
}

TEST_IF(tls_of_java_is_named_and_inferred, require_java)
{
    const struct process_result build =
        RUN("javac", "-d", temp_get_path(""), get_client_path("java"));
    assert_status(build, 0);
    check_unsupported_tls(test_printf("java -cp %s Client", temp_get_path("")));
}

static bool is_echo_dumped(int commands, const struct process *dump)
{
    dprintf(commands, "ECHO resumed\n");
    return strstr(file_read(dump->out_path, NULL), "ECHO");
}

/* The replies overflow the ring buffer while respscope is stopped. */
TEST_IF(lost_events_are_reported_and_pairing_resumes, require_tracing)
{
    enum { LARGE_REPLY_COUNT = 50, LATER_COMMAND_COUNT = 100 };
    struct test_server server = test_server_start(NULL, NULL);
    redis_call(server.control, "SETRANGE large 1000000 x");
    const char *fifo = temp_get_path("commands");
    ck_assert_int_eq(mkfifo(fifo, 0600), 0);
    const int commands = open(fifo, O_RDWR | O_CLOEXEC);
    const struct process client =
        START("sh", "-c", test_printf("exec redis-cli -p %u <%s >/dev/null", server.port, fifo));
    const struct process dump =
        START_RESPSCOPE("dump", "--format", "jsonl", "--pid", test_printf("%d", client.pid));
    process_wait_for_text(&dump, "listening on ");
    kill(dump.pid, SIGSTOP);
    for (int i = 0; i < LARGE_REPLY_COUNT; i++)
        dprintf(commands, "GET large\n");
    WAIT_UNTIL(test_server_count_calls(&server, "get") == LARGE_REPLY_COUNT);
    kill(dump.pid, SIGCONT);
    WAIT_UNTIL(is_echo_dumped(commands, &dump));
    for (int i = 0; i < LATER_COMMAND_COUNT; i++)
        dprintf(commands, "INCR counter\n");
    close(commands);
    const struct process_result result = process_wait(&dump);
    assert_contains(result.err, "The kernel dropped");
    ck_assert_str_eq(
        shell_run("grep -c '\"command\":\"INCR\".*\"reply_type\":\"integer\"' %s", dump.out_path)
            .out,
        test_printf("%d\n", LATER_COMMAND_COUNT));
    assert_not_contains(shell_run("grep '\"command\":\"GET\"' %s", dump.out_path).out, "integer");
    test_server_stop(&server);
}

/* The reply to LRANGE looks like a command, and the server is a traced child here. */
TEST_IF(only_the_redis_bytes_of_clients_leave_the_kernel, require_tracing)
{
    const char *script = temp_write_file(
        "script", test_printf("cd %s; redis-server --port 0 --unixsocket s --save '' >log &\n"
                              "until test -S s; do sleep 0.05; done\n"
                              "printf '*1\\r\\n$4\\r\\nPING\\r\\n' | cat >file\n"
                              "redis-cli -s s RPUSH list PING; redis-cli -s s LRANGE list 0 0\n"
                              "kill $!; wait\n",
                              temp_get_path("")));
    json_t *report = json_parse_output(
        shell_run("$RESPSCOPE run --trace --format json -- sh -c 'sh %s >&2'", script));
    ck_assert_int_eq(get_call_count(report, "LRANGE"), 1);
    ck_assert_int_eq(INTEGER_AT(report, "capture/packets"), 4);
}

TEST_IF(a_decrypted_password_is_never_shown, require_tracing)
{
    struct traced_server server = start_server();
    const struct process_result result =
        shell_run("$RESPSCOPE run --trace --values --all --format json -- sh -c "
                  "'redis-cli --tls --insecure -p %s AUTH default hunter2 >&2'",
                  server.tls_port);
    ck_assert_int_eq(get_call_count(json_parse_output(result), "AUTH"), 1);
    assert_not_contains(result.out, "hunter2");
    test_server_stop(&server.base);
}

static bool has_probes(const struct process *process)
{
    return strstr(shell_run("cat /proc/%d/maps", process->pid).out, "[uprobes]");
}

TEST_IF(privileges_are_dropped_and_sigkill_removes_the_probes, require_tracing)
{
    struct traced_server server = start_server();
    const struct process client = START("redis-cli", "--tls", "--insecure", "-p", server.tls_port,
                                        "-r", "-1", "-i", "0.01", "PING");
    const struct process tracer = start_tracer("--pid", test_printf("%d", client.pid));
    WAIT_UNTIL(has_probes(&client));
    ck_assert(!has_probes(&server.base.process)); /* which calls the same libssl */
    assert_contains(shell_run("cat /proc/%d/status", tracer.pid).out, "CapPrm:\t0000000000000000");
    const char *monitor = get_monitor_pid(&tracer);
    ck_assert_str_ne(monitor, "");
    process_stop(&tracer, SIGKILL);
    WAIT_UNTIL(access(test_printf("/proc/%s/exe", monitor), F_OK) != 0);
    process_stop(&client, SIGTERM);
    test_server_stop(&server.base);
}

TEST_EACH_IF(a_failure_names_its_cause, 4, require_tracing)
{
    static const char *const cases[][2] = {
        {"$RESPSCOPE report --pid 2147483647", "no process with pid 2147483647"},
        {"$RESPSCOPE report --cgroup /respscope-test-missing", "is not a cgroup v2 directory"},
        {"$RESPSCOPE report --pid $$ -f tcp", "are for packets"},
        {"setpriv --bounding-set=-all $RESPSCOPE run --trace -- true", "no permission to trace"},
    };
    const struct process_result result = shell_run("%s", cases[_i][0]);
    assert_status(result, 2);
    assert_contains(result.err, cases[_i][1]);
}
