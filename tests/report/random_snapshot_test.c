/* Properties that hold for snapshots with arbitrary strings and numbers. */
#include <stdlib.h>

#include "base/memory.h"
#include "report/json.h"
#include "report/reporter.h"
#include "report/table.h"
#include "support/test.h"
#include "support/unsafe_input.h"

struct generator {
    struct random random;
    struct arena *arena;
};

#define ALLOCATE_RANDOM_COUNT(generator, array, count, limit)                                      \
    ((count) = random_next_below(&(generator)->random, (limit) + 1),                               \
     (array) = arena_allocate((generator)->arena, count, sizeof *(array)))

static const char *generate_string(struct generator *generator)
{
    struct text wire = {0};
    struct text shown = {0};
    add_unsafe_bytes(&wire, &generator->random, random_next_below(&generator->random, 3) ? 4 : 60);
    text_add_escaped(&shown, (struct bytes){(const uint8_t *)wire.data, wire.size});
    text_free(&wire);
    return arena_move_text(generator->arena, &shown);
}

static const char *generate_optional_string(struct generator *generator)
{
    return random_next_below(&generator->random, 3) ? generate_string(generator) : NULL;
}

/* The magnitude is uniformly distributed. */
static uint64_t generate_number(struct generator *generator)
{
    const uint64_t bits = random_next(&generator->random) >> 8;
    return bits >> random_next_below(&generator->random, 60);
}

static nanos generate_optional_time(struct generator *generator)
{
    return random_next_below(&generator->random, 4) ? (nanos)generate_number(generator) : NO_TIME;
}

static struct traffic generate_traffic(struct generator *generator)
{
    return (struct traffic){.calls = generate_number(generator),
                            .errors = generate_number(generator),
                            .round_trips = generate_number(generator),
                            .reply_bytes = generate_number(generator),
                            .latency_p99 = generate_optional_time(generator),
                            .hit_rate = 0.5,
                            .calls_per_round_trip = (double)generate_number(generator),
                            .batch_p50 = generate_number(generator)};
}

static struct trace generate_trace(struct generator *generator)
{
    struct trace trace = {.round_trips = generate_number(generator),
                          .elapsed = generate_optional_time(generator)};
    struct trace_entry *entries = NULL;
    trace.entries = ALLOCATE_RANDOM_COUNT(generator, entries, trace.entry_count, 40);
    for (size_t i = 0; i < trace.entry_count; i++)
        entries[i] = (struct trace_entry){.sent_at = (nanos)generate_number(generator),
                                          .replied_at = generate_optional_time(generator),
                                          .client = generate_string(generator),
                                          .request = generate_string(generator),
                                          .reply = generate_string(generator),
                                          .starts_round_trip =
                                              random_next_below(&generator->random, 4) == 0};
    return trace;
}

static struct process_info generate_process(struct generator *generator)
{
    struct process_info process = {.pid = (uint32_t)generate_number(generator),
                                   .container = "3f2a9c1b7d10"};
    for (size_t i = 0; i + 1 < sizeof process.name; i++)
        process.name[i] = (char)random_next(&generator->random);
    return process;
}

static struct finding generate_finding(struct generator *generator)
{
    static const struct rule_info rules[] = {{.name = "stall"}, {.name = "needless-transaction"}};
    struct finding finding = {.id = "9f3c21",
                              .rule = &rules[random_next_below(&generator->random, 2)],
                              .severity = (enum severity)random_next_below(&generator->random, 3),
                              .confidence_reason = generate_string(generator),
                              .shape = generate_string(generator),
                              .source = generate_optional_string(generator),
                              .reported_library = generate_optional_string(generator),
                              .elapsed = generate_optional_time(generator),
                              .saving = generate_optional_time(generator),
                              .fix = {"pipeline", generate_string(generator), 0, "redis-py",
                                      generate_optional_string(generator),
                                      generate_optional_string(generator)},
                              .occurrences = generate_number(generator),
                              .round_trips_per_occurrence = (double)generate_number(generator),
                              .saving_per_occurrence = generate_optional_time(generator),
                              .captured = generate_trace(generator),
                              .advised = generate_trace(generator)};
    struct step *steps = NULL;
    finding.steps = ALLOCATE_RANDOM_COUNT(generator, steps, finding.step_count, 8);
    for (size_t i = 0; i < finding.step_count; i++)
        steps[i] = (struct step){generate_string(generator), "GET",
                                 generate_optional_string(generator), NULL};
    ALLOCATE_RANDOM_COUNT(generator, finding.evidence, finding.evidence_count, 3);
    for (size_t i = 0; i < finding.evidence_count; i++)
        finding.evidence[i] = generate_string(generator);
    struct process_info *processes = NULL;
    finding.processes = ALLOCATE_RANDOM_COUNT(generator, processes, finding.process_count, 3);
    for (size_t i = 0; i < finding.process_count; i++) {
        processes[i] = generate_process(generator);
        processes[i].pid |= 1;
    }
    struct call_site *sites = NULL;
    finding.call_sites = ALLOCATE_RANDOM_COUNT(generator, sites, finding.call_site_count, 8);
    for (size_t i = 0; i < finding.call_site_count; i++)
        sites[i] = (struct call_site){.location = {.file = generate_string(generator),
                                                   .function = generate_string(generator)},
                                      .commands = generate_number(generator),
                                      .tests = finding.evidence,
                                      .test_count = finding.evidence_count};
    finding.clients = finding.evidence;
    finding.client_count = finding.evidence_count;
    return finding;
}

static void add_rows(struct generator *generator, struct snapshot *snapshot)
{
    ALLOCATE_RANDOM_COUNT(generator, snapshot->patterns, snapshot->pattern_count, 9);
    for (size_t i = 0; i < snapshot->pattern_count; i++)
        snapshot->patterns[i] = (struct pattern_row){
            generate_string(generator), generate_string(generator), generate_traffic(generator)};
    ALLOCATE_RANDOM_COUNT(generator, snapshot->clients, snapshot->client_count, 9);
    for (size_t i = 0; i < snapshot->client_count; i++)
        snapshot->clients[i] = (struct peer_row){.address = generate_string(generator),
                                                 .process = generate_process(generator),
                                                 .name = generate_string(generator),
                                                 .library = generate_string(generator),
                                                 .connections = generate_number(generator),
                                                 .rtt = generate_optional_time(generator),
                                                 .traffic = generate_traffic(generator)};
    ALLOCATE_RANDOM_COUNT(generator, snapshot->big_keys, snapshot->big_key_count, 9);
    for (size_t i = 0; i < snapshot->big_key_count; i++)
        snapshot->big_keys[i] = (struct key_row){
            generate_string(generator), generate_string(generator), generate_number(generator),
            generate_number(generator), generate_number(generator)};
    ALLOCATE_RANDOM_COUNT(generator, snapshot->server_properties, snapshot->server_property_count,
                          3);
    for (size_t i = 0; i < snapshot->server_property_count; i++)
        snapshot->server_properties[i] =
            (struct server_property){generate_string(generator), generate_string(generator)};
    ALLOCATE_RANDOM_COUNT(generator, snapshot->inconclusive, snapshot->inconclusive_count, 5);
    for (size_t i = 0; i < snapshot->inconclusive_count; i++)
        snapshot->inconclusive[i] =
            (struct inconclusive_shape){.shape = generate_string(generator),
                                        .calls = generate_number(generator),
                                        .reason = generate_string(generator)};
    const struct trace slowest = generate_trace(generator);
    snapshot->slowest = (struct trace_entry *)slowest.entries;
    snapshot->slowest_count = slowest.entry_count;
}

static struct snapshot *generate_snapshot(int seed)
{
    struct snapshot *snapshot = NEW(struct snapshot);
    struct generator generator = {{.seed = (uint64_t)seed}, &snapshot->arena};
    snapshot->saw_redis = true;
    snapshot->total = generate_traffic(&generator);
    snapshot->savings =
        (struct savings_summary){.avoidable = (nanos)generate_number(&generator),
                                 .rtt = generate_optional_time(&generator),
                                 .avoidable_round_trips = generate_number(&generator),
                                 .assumed_rtt = generate_optional_time(&generator)};
    capture_status_add_diagnostic(&snapshot->capture_status, DIAGNOSTIC_WARNING, "test", 1, "%.40s",
                                  "some packets were lost");
    ALLOCATE_RANDOM_COUNT(&generator, snapshot->findings, snapshot->finding_count, 15);
    for (size_t i = 0; i < snapshot->finding_count; i++) {
        snapshot->findings[i] = generate_finding(&generator);
        snapshot->savings.by_severity[snapshot->findings[i].severity]++;
    }
    add_rows(&generator, snapshot);
    return snapshot;
}

/* The caller frees the result. */
static char *write_text(const struct snapshot *snapshot, struct report_options options)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    text_write_report(stream, snapshot, &options);
    fclose(stream);
    return text;
}

TEST_EACH(the_text_fits_80_columns, 60)
{
    struct snapshot *snapshot = generate_snapshot(_i);
    char *text = write_text(snapshot, (struct report_options){.show_all = _i % 2});
    assert_printable(text, 80);
    assert_not_contains(text, " \n");
    assert_not_contains(text, "(null)");
    assert_contains(text, "some packets were lost");
    free(text);
    snapshot_free(snapshot);
}

/* Also removes trailing spaces that preceded an escape sequence. */
static void strip_colors(char *text)
{
    char *out = text;
    for (const char *at = text; *at; at++) {
        while (*at == '\n' && out > text && out[-1] == ' ')
            out--;
        if (*at == '\033')
            at = strchr(at, 'm');
        else
            *out++ = *at;
    }
    *out = '\0';
}

TEST_EACH(color_adds_only_escape_sequences, 10)
{
    struct snapshot *snapshot = generate_snapshot(_i);
    char *plain = write_text(snapshot, (struct report_options){0});
    char *colored = write_text(snapshot, (struct report_options){.use_color = true});
    assert_contains(colored, "\033[");
    strip_colors(colored);
    ck_assert(strcmp(colored, plain) == 0);
    free(plain);
    free(colored);
    snapshot_free(snapshot);
}

TEST_EACH(a_table_fits_any_width, 10)
{
    struct snapshot *snapshot = generate_snapshot(_i);
    struct text line = {0};
    for (enum table_type type = 0; type < TABLE_TYPE_COUNT; type++)
        for (size_t columns = 0; columns < 200; columns += 7) {
            const struct table table = table_from_snapshot(snapshot, type, SIZE_MAX);
            size_t widths[TABLE_MAX_COLUMNS];
            table_fit_widths(&table, columns, widths);
            for (size_t row = 0; row < table.row_count; row++) {
                line.size = 0;
                table_add_row(&line, &table, row, widths);
                assert_printable(text_get_string(&line), columns);
            }
        }
    text_free(&line);
    snapshot_free(snapshot);
}

TEST(an_invalid_utf8_file_name_is_escaped_in_json)
{
    struct snapshot *snapshot = generate_snapshot(1);
    snprintf(snapshot->capture_status.source, sizeof snapshot->capture_status.source,
             "caf\xe9.pcap");
    json_t *report = report_build_json(snapshot);
    const char *source = NULL;
    ck_assert_int_eq(json_unpack(report, "{s{ss}}", "capture", "source", &source), 0);
    ck_assert_str_eq(source, "caf\\xe9.pcap");
    json_decref(report);
    snapshot_free(snapshot);
}
