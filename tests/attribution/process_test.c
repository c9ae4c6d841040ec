#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "attribution/connect_log.h"
#include "attribution/process_search.h"
#include "attribution/saved_owners.h"
#include "platform/procfs.h"
#include "source/file/pcapng.h"
#include "support/redis.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

#define CONTAINER_ID "3f9a1c07be52d4e6a8b0c2d4e6f8091a2b3c4d5e6f708192a3b4c5d6e7f80912"

TEST_EACH(a_container_id_is_found_in_the_cgroup_path, 4)
{
    static const char *const cases[][2] = {
        {"0::/system.slice/docker-" CONTAINER_ID ".scope\n", "3f9a1c07be52"},
        {"4:memory:/kubepods/pod1f0e2d3c-aaaa-bbbb/" CONTAINER_ID "\n0::/\n", "3f9a1c07be52"},
        {"0::/system.slice/shop.service\n", ""},
        {"0::/" CONTAINER_ID "0\n", ""},
    };
    char container[16];
    procfs_parse_container(cases[_i][0], container);
    ck_assert_str_eq(container, cases[_i][1]);
}

TEST_IF(an_open_socket_has_an_owner_and_a_closed_one_has_none, require_redis)
{
    struct test_server server = test_server_start(NULL, NULL);
    redisContext *connection = test_server_connect(&server);
    struct sockaddr_in local = {0};
    getsockname(connection->fd, (struct sockaddr *)&local, &(socklen_t){sizeof local});
    const struct address loopback = address_from_ipv4((const uint8_t[]){127, 0, 0, 1});
    struct connection_owner query = {.client = {loopback, ntohs(local.sin_port)},
                                     .server = {loopback, server.port}};
    process_search_answer_queries(&query, 1);
    ck_assert_int_eq(query.process.pid, getpid());
    ck_assert_str_eq(query.process.name, "process_tests");

    redisFree(connection);
    query.process.pid = 0;
    process_search_answer_queries(&query, 1);
    ck_assert_uint_eq(query.process.pid, 0);
    test_server_stop(&server);
}

static struct process start_dump(const struct test_server *server, const char *prefix)
{
    const struct process dump =
        START("sh", "-c",
              test_printf("exec %s $RESPSCOPE dump -i lo --port %u --format jsonl", prefix,
                          server->port));
    process_wait_for_text(&dump, "listening on ");
    return dump;
}

/* Returns whether `dump` attributes the commands of a new client, which pauses `interval` after
 * each. */
static bool is_client_attributed(const struct process *dump, const struct test_server *server,
                                 const char *interval)
{
    static unsigned client_count;
    const char *key = test_printf("client:%u", ++client_count);
    const struct process client =
        START("redis-cli", "-p", server->port_text, "-r", "2", "-i", interval, "GET", key);
    process_wait(&client);
    process_wait_for_text(dump, key);
    return strstr(file_read(dump->out_path, NULL), test_printf("\"pid\":%d,", client.pid));
}

/* On a busy machine a lookup can time out, so these tests repeat it. */
TEST_IF(without_bpf_an_open_connection_has_its_process, require_root)
{
    struct test_server server = test_server_start(NULL, NULL);
    const struct process dump =
        start_dump(&server, "setpriv --bounding-set=-bpf,-perfmon,-sys_admin");
    WAIT_UNTIL(is_client_attributed(&dump, &server, "0.2"));
    const struct process_result result = process_stop(&dump, SIGINT);
    assert_status(result, 0);
    test_server_stop(&server);
}

static bool is_saved_client_attributed(const struct test_server *server)
{
    const char *saved = temp_get_path("saved.pcapng");
    const struct process capture = START_RESPSCOPE("dump", "-i", "lo", "--port", server->port_text,
                                                   "--format", "jsonl", "-w", saved);
    process_wait_for_text(&capture, "listening on ");
    const bool is_attributed = is_client_attributed(&capture, server, "0.2");
    const struct process_result live = process_stop(&capture, SIGINT);
    if (!is_attributed)
        return false;
    const char *copy = temp_get_path("copy.pcapng");
    ck_assert_str_eq(RESPSCOPE("dump", "--format", "jsonl", "-r", saved, "-w", copy).out, live.out);
    ck_assert_str_eq(RESPSCOPE("dump", "--format", "jsonl", "-r", copy).out, live.out);
    assert_contains(RESPSCOPE("report", "--format", "json", "-r", copy).out, "redis-cli");
    if (!require_program("tcpdump"))
        assert_contains(shell_run("tcpdump -Anr - <%s", saved).out, "client:");
    return true;
}

TEST_IF(a_saved_pcapng_restores_the_process, require_live_redis)
{
    struct test_server server = test_server_start(NULL, NULL);
    WAIT_UNTIL(is_saved_client_attributed(&server));
    test_server_stop(&server);
}

TEST(the_latest_saved_owner_applies_and_the_oldest_is_evicted)
{
    struct saved_owners owners = {0};
    for (uint32_t port = 1; port <= MAX_SAVED_OWNERS + 1; port++)
        saved_owners_add_owner(&owners, &(struct connection_owner){.client.port = (uint16_t)port,
                                                                   .process.pid = port});
    saved_owners_add_owner(&owners, &(struct connection_owner){.client.port = 4, .process.pid = 9});
    static const uint16_t ports_and_pids[][2] = {{2, 0}, {3, 3}, {3, 3}, {4, 9}};
    for (size_t i = 0; i < COUNT_OF(ports_and_pids); i++) {
        struct connection connection = {.client.port = ports_and_pids[i][0]};
        saved_owners_set_process(&owners, &connection);
        ck_assert_uint_eq(connection.process.pid, ports_and_pids[i][1]);
    }
    saved_owners_free(&owners);
}

TEST(an_owner_block_yields_terminated_text_and_a_hexadecimal_container)
{
    uint8_t body[OWNER_BODY_SIZE];
    memset(body, '<', sizeof body);
    body[OWNER_BODY_SIZE - 16] = 'a';
    const struct connection_owner owner = pcapng_parse_owner((struct bytes){body, sizeof body});
    ck_assert_uint_eq(strlen(owner.process.name), 15);
    ck_assert_str_eq(owner.process.container, "a");
}

static const char *require_connect_log(void)
{
    struct connect_log *log = connect_log_open();
    const char *reason = log ? require_live_redis() : "needs BPF tracing";
    connect_log_close(log);
    return reason;
}

TEST_IF(a_closed_connection_has_its_process, require_connect_log)
{
    struct test_server server = test_server_start(NULL, NULL);
    const struct process dump = start_dump(&server, "");
    WAIT_UNTIL(is_client_attributed(&dump, &server, "0"));
    process_stop(&dump, SIGINT);
    test_server_stop(&server);
}
