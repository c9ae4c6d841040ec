/* End-to-end tests of `export` with curl, promtool, Prometheus and systemd-analyze. */
#include <signal.h>
#include <stdlib.h>

#include "report/metrics/samples.h"
#include "support/capture_builder.h"
#include "support/json.h"
#include "support/redis.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

#define LOOP get_sample_path("loop-slow")
#define RULES get_source_path("deploy/respscope.rules.yml")
#define CURL(...) RUN("curl", "-sS", "--noproxy", "*", __VA_ARGS__)
#define START_EXPORT(...)                                                                          \
    wait_until_serving(START_RESPSCOPE("export", "--listen", "0", __VA_ARGS__))

struct exporter_process {
    struct process process;
    const char *address, *url;
};

static const char *require_curl(void)
{
    return require_program("curl");
}

static const char *require_prometheus(void)
{
    const char *missing = require_program("prometheus");
    missing = missing ? missing : require_program("promtool");
    return missing ? missing : require_curl();
}

static const char *require_live_scrapes(void)
{
    return require_curl() ? require_curl() : require_live_redis();
}

static const char *require_systemd(void)
{
    return require_program("systemd-analyze");
}

static struct exporter_process wait_until_serving(struct process process)
{
    process_wait_for_text(&process, "/metrics\n");
    const char *start = strstr(file_read(process.err_path, NULL), "http://") + strlen("http://");
    const char *address = test_printf("%.*s", (int)strcspn(start, "/"), start);
    return (struct exporter_process){process, address, test_printf("http://%s/metrics", address)};
}

static const char *scrape_metrics(const struct exporter_process *exporter)
{
    const struct process_result result = CURL("--fail", exporter->url);
    assert_status(result, 0);
    return result.out;
}

static void stop_exporter(const struct exporter_process *exporter)
{
    const struct process_result result = process_stop(&exporter->process, SIGTERM);
    assert_status(result, 0);
}

static double get_report_value(const char *capture, const char *object, const char *field)
{
    json_t *report = json_parse_output(RESPSCOPE("report", "-r", capture, "--format", "json"));
    const double value = json_number_value(json_object_get(json_object_get(report, object), field));
    ck_assert_double_gt(value, 0);
    return value;
}

TEST_IF(the_metrics_agree_with_the_report, require_curl)
{
    const char *shop = get_sample_path("shop");
    const struct exporter_process exporter = START_EXPORT("-r", shop);
    assert_contains(exporter.url, "http://127.0.0.1:");
    const char *page = scrape_metrics(&exporter);
    ck_assert_double_eq(sum_samples(page, "commands_total"),
                        get_report_value(shop, "total", "calls"));
    ck_assert_double_eq(sum_samples(page, "round_trips_total"),
                        get_report_value(shop, "total", "round_trips"));
    /* verdict.avoidable_s covers only round trips, so it excludes the savings of stalls. */
    const double stalled = sum_samples(page, "avoidable_wait_seconds_total{rule=\"stall\"");
    ck_assert_double_gt(stalled, 0);
    ck_assert_double_eq_tol(sum_samples(page, "avoidable_wait_seconds_total") - stalled,
                            get_report_value(shop, "verdict", "avoidable_s"), 1e-6);
    ck_assert_str_eq(scrape_metrics(&exporter), page);
    stop_exporter(&exporter);
}

TEST_IF(the_report_is_served_only_on_request_and_masked, require_curl)
{
    const struct exporter_process plain = START_EXPORT("-r", LOOP);
    const char *refusal = CURL("-i", test_printf("http://%s/report", plain.address)).out;
    assert_contains(refusal, " 404 ");
    stop_exporter(&plain);

    const char *config = temp_write_file("respscope.ini", "values = yes\nserve-report = yes\n");
    const struct exporter_process exporter = START_EXPORT("-r", LOOP, "--config", config);
    const char *page = CURL("-i", test_printf("http://%s/report", exporter.address)).out;
    assert_contains(page, "Content-Type: text/html");
    assert_contains(page, "round-trip-loop");
    json_t *served =
        json_parse_output(CURL(test_printf("http://%s/report.json", exporter.address)));
    json_t *masked = json_parse_output(RESPSCOPE("report", "-r", LOOP, "--format", "json"));
    ck_assert(json_equal(json_get_path(served, "findings"), json_get_path(masked, "findings")));
    stop_exporter(&exporter);
}

TEST_IF(only_get_and_head_of_metrics_are_served, require_curl)
{
    const struct exporter_process exporter = START_EXPORT("-r", LOOP);
    const char *head = CURL("-I", exporter.url).out;
    assert_contains(head, "Content-Type: text/plain; version=0.0.4");
    const char *post = CURL("-i", "-d", "x", exporter.url).out;
    assert_contains(post, " 405 ");
    const char *not_found = CURL("-i", test_printf("%s/x", exporter.url)).out;
    assert_contains(not_found, " 404 ");

    const struct process_result second =
        RESPSCOPE("export", "-r", LOOP, "--listen", exporter.address);
    assert_status(second, 2);
    assert_contains(second.err, "in use");
    stop_exporter(&exporter);
}

static const char *const bad_addresses[] = {"127.0.0.1:", "127.0.0.1:http", "65536",
                                            "::1:80",     "[::1",           "[::1]80"};

TEST_EACH(a_malformed_address_is_refused, COUNT_OF(bad_addresses))
{
    const struct process_result result =
        RESPSCOPE("export", "-r", LOOP, "--listen", bad_addresses[_i]);
    assert_status(result, 2);
    assert_contains(result.err, "expected ADDR:PORT");
}

TEST_IF(promtool_accepts_labels_from_unsafe_keys, require_prometheus)
{
    struct test_connection *app = builder_begin_capture();
    builder_add_call(app, "+PONG\r\n", "PING");
    builder_add_call(app, "-ERR unknown command\r\n", "'HUNTER\"2' x");
    for (int i = 0; i < 300; i++)
        builder_add_call(app, "$-1\r\n", "GET \"a\\\"}\\n\\\\\\xff:%d\"", i);
    for (int i = 0; i < 300; i++)
        builder_add_call(app, test_printf(":%d\r\n", i + 1), "RPUSH mail:anna v%d", i);
    const struct exporter_process exporter = START_EXPORT("-r", builder_finish_capture(app));
    const char *page = scrape_metrics(&exporter);
    stop_exporter(&exporter);
    assert_contains(page, "command=\"RPUSH\",pattern=\"mail:*\"");
    assert_contains(page, "respscope_commands_total{command=\"(other)\"} 1\n");
    assert_not_contains(page, "anna");
    assert_not_contains(page, "HUNTER");
    const struct process_result check =
        shell_run("promtool check metrics < %s", temp_write_file("m", page));
    assert_status(check, 0);
}

/* The loop of each name is a separate finding until enough names merge their patterns. */
TEST_IF(live_counters_are_monotonic_while_patterns_merge, require_live_scrapes)
{
    struct test_server server = test_server_start(NULL, NULL);
    const struct exporter_process exporter = START_EXPORT("-i", "lo", "--port", server.port_text);
    const char *page = "";
    int sent = 0;
    enum { LOOP_COUNT = 24, NAME_COUNT = 2400 }; /* more names than a prefix has key families */
    for (int name = 0; name < NAME_COUNT; name++) {
        for (int i = 0; i < (name < LOOP_COUNT ? 200 : 1); i++, sent++)
            redis_call(server.control, "GET %s",
                       test_printf("cart:%c%c%cna:%d", 'a' + name % 26, 'a' + name / 26 % 26,
                                   'a' + name / 676, name + i));
        if ((name + 1) % (name < LOOP_COUNT ? 4 : NAME_COUNT / 2))
            continue;
        const char *earlier = page;
        WAIT_UNTIL(sum_samples(page = scrape_metrics(&exporter),
                               "commands_total{command=\"GET\"") == sent);
        assert_counters_monotonic(earlier, page);
    }
    assert_contains(page, "pattern=\"cart:*:*\"");
    ck_assert_double_gt(sum_samples(page, "finding_commands_total"), 0);
    ck_assert_double_le(sum_samples(page, "finding_commands_total{rule=\"round-trip-loop"), sent);
    stop_exporter(&exporter);
    test_server_stop(&server);
}

/* Returns NULL while Prometheus is not ready. */
static json_t *run_query(const char *prometheus, const char *query)
{
    const struct process_result result = CURL("--data-urlencode", test_printf("query=%s", query),
                                              test_printf("http://%s/api/v1/query", prometheus));
    return json_loads(result.out, 0, NULL);
}

static double query_first_value(const char *prometheus, const char *query)
{
    json_t *response = run_query(prometheus, query);
    double time = 0;
    const char *text = "-1";
    json_unpack(response, "{s:{s:[{s:[Fs]}]}}", "data", "result", "value", &time, &text);
    const double value = strtod(text, NULL);
    json_decref(response);
    return value;
}

static void assert_documented_queries_run(const char *prometheus)
{
    char *queries = strstr(file_read(get_source_path("doc/prometheus.md"), NULL), "```promql\n");
    strsep(&queries, "\n");
    for (const char *query; *(query = strsep(&queries, "\n")) != '`';)
        if (*query != '#')
            WAIT_UNTIL(query_first_value(prometheus, test_printf("count(%s)", query)) > 0);
}

TEST_IF(prometheus_sums_two_exporters, require_prometheus)
{
    const char *shop = get_sample_path("shop");
    const struct exporter_process first = START_EXPORT("-r", LOOP);
    const struct exporter_process second = START_EXPORT("-r", shop);
    const char *config = temp_write_file(
        "prometheus.yml",
        test_printf("{global: {scrape_interval: 1s}, rule_files: ['%s'], scrape_configs: "
                    "[{job_name: respscope, static_configs: [{targets: ['%s', '%s']}]}]}",
                    RULES, first.address, second.address));
    const char *address = test_printf("127.0.0.1:%d", find_free_port());
    const struct process prometheus =
        START("prometheus", "--config.file", config, "--storage.tsdb.path", temp_get_path("data"),
              "--web.listen-address", address);

    WAIT_UNTIL(query_first_value(address, "count(respscope_build_info)") == 2);
    ck_assert_double_eq(query_first_value(address, "sum(respscope_commands_total)"),
                        get_report_value(LOOP, "total", "calls") +
                            get_report_value(shop, "total", "calls"));
    ck_assert_double_eq_tol(
        query_first_value(address, "sum(respscope_avoidable_wait_seconds_total{rule!='stall'})"),
        get_report_value(LOOP, "verdict", "avoidable_s") +
            get_report_value(shop, "verdict", "avoidable_s"),
        1e-6);
    assert_documented_queries_run(address);
    process_stop(&prometheus, SIGTERM);
    stop_exporter(&first);
    stop_exporter(&second);
}

TEST_IF(the_alert_rules_pass_their_unit_tests, require_prometheus)
{
    const struct process_result check = RUN("promtool", "check", "rules", RULES);
    assert_status(check, 0);
    const struct process_result test =
        RUN("promtool", "test", "rules", get_source_path("tests/report/metrics/alerts.yml"));
    assert_status(test, 0);
}

TEST_IF(the_systemd_unit_is_valid_and_sandboxed, require_systemd)
{
    const char *unit = temp_get_path("respscope-export.service");
    const struct process_result result =
        shell_run("sed \"s|^ExecStart=respscope|ExecStart=$RESPSCOPE|\" %s > %s && "
                  "systemd-analyze verify --man=no %s && "
                  "systemd-analyze security --offline=yes --threshold=25 %s",
                  get_source_path("deploy/respscope-export.service"), unit, unit, unit);
    assert_status(result, 0);
    assert_not_contains(result.err, "respscope-export.service:");
}
