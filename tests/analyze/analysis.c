#include "analyze/analysis.h"

#include <math.h>
#include <stdlib.h>

#include "analyze/rules/settings_parser.h"
#include "base/memory.h"
#include "support/temp_directory.h"
#include "support/test.h"

struct analyzer_sink {
    struct analyzer *analyzer;
    const struct analysis *analysis;
    struct batch batch;
};

static struct batch *consume_batch(void *context, struct batch *filled)
{
    struct analyzer_sink *analyzer_sink = context;
    for (size_t i = 0; filled && analyzer_sink->analysis->get_process && i < filled->event_count;
         i++) {
        struct connection *connection = &filled->events[i].connection;
        connection->process = analyzer_sink->analysis->get_process(&connection->client);
    }
    if (filled)
        analyzer_consume_batch(analyzer_sink->analyzer, filled);
    return &analyzer_sink->batch;
}

void analysis_run(struct analysis *analysis, struct capture_builder *builder)
{
    enum { SEGMENTS_PER_SNAPSHOT = 37 };
    struct settings settings;
    struct error error;
    settings_init(&settings);
    settings.interactive = analysis->interactive;
    settings.from_run = analysis->from_run;
    for (const char *const *option = analysis->options; option && *option; option += 2)
        ck_assert_msg(settings_set(&settings, option[0], option[1], &error), "%s", error.message);
    struct analyzer_sink *analyzer_sink = NEW(struct analyzer_sink);
    analyzer_sink->analysis = analysis;
    analyzer_sink->analyzer = analyzer_create(&settings);
    analyzer_set_server_features(analyzer_sink->analyzer, analysis->features);
    struct decoder *decoder = decoder_create(
        &(struct decoder_options){0}, (struct batch_sink){analyzer_sink, consume_batch}, &error);
    struct flow_table *flows = flow_table_create(decoder_get_stream_consumer(decoder));
    struct capture_status capture_status = {0};
    for (size_t i = 0; i < builder->count; i++) {
        flow_table_add_segment(flows, &builder->segments[i]);
        if (analysis->snapshots_throughout && i % SEGMENTS_PER_SNAPSHOT == 0) {
            decoder_flush(decoder);
            snapshot_free(
                analyzer_create_snapshot(analyzer_sink->analyzer, &capture_status, SCOPE_TOTAL));
        }
    }
    if (analysis->monitor_log.size)
        decoder_add_monitor_text(decoder,
                                 bytes_from_string(text_get_string(&analysis->monitor_log)));
    text_free(&analysis->monitor_log);
    flow_table_finish(flows);
    decoder_finish(decoder);
    decoder_get_status(decoder, &capture_status);
    capture_status.clock_resolution = analysis->clock_resolution;
    analysis->snapshot =
        analyzer_create_snapshot(analyzer_sink->analyzer, &capture_status, SCOPE_TOTAL);
    if (analysis->interactive)
        analysis->recent =
            analyzer_create_snapshot(analyzer_sink->analyzer, &capture_status, SCOPE_RECENT);
    analyzer_free(analyzer_sink->analyzer);
    flow_table_destroy(flows);
    decoder_destroy(decoder);
    free(analyzer_sink);
    settings_free(&settings);
    builder_free(builder);
}

struct analysis analyze_capture(struct capture_builder *builder)
{
    struct analysis analysis = {0};
    analysis_run(&analysis, builder);
    return analysis;
}

struct analysis analyze_simulation(struct simulator *simulator)
{
    struct analysis analysis = {0};
    struct capture_builder builder = {0};
    if (simulator->monitored)
        simulator_write_monitor_log(simulator, &analysis.monitor_log);
    else
        simulator_write_capture(simulator, &builder);
    analysis_run(&analysis, &builder);
    return analysis;
}

void analysis_free(struct analysis *analysis)
{
    snapshot_free(analysis->snapshot);
    snapshot_free(analysis->recent);
}

static const char *format_findings(struct snapshot *snapshot)
{
    struct text text = {0};
    for (size_t i = 0; i < MIN(snapshot->finding_count, 6); i++) {
        const struct finding *finding = &snapshot->findings[i];
        text_printf(&text, "\n  %s %s [%s] %s in %s", severity_get_name(finding->severity),
                    finding->rule->name, finding->shape, format_count(finding->commands).text,
                    format_count(finding->occurrences).text);
    }
    return arena_move_text(&snapshot->arena, &text);
}

const struct finding *expect_finding(const struct analysis *analysis, const char *rule,
                                     const char *shape)
{
    const struct finding *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < analysis->snapshot->finding_count; i++)
        if (strcmp(analysis->snapshot->findings[i].rule->name, rule) == 0) {
            found = &analysis->snapshot->findings[i];
            count++;
        }
    if (count != 1 || strcmp(found->shape, shape) != 0) {
        ck_abort_msg("expected one %s [%s], got:%s", rule, shape,
                     format_findings(analysis->snapshot));
        abort();
    }
    return found;
}

static void expect_warnings(const struct analysis *analysis, size_t count)
{
    const size_t *counts = analysis->snapshot->savings.by_severity;
    ck_assert_msg(counts[SEVERITY_WARNING] + counts[SEVERITY_CRITICAL] == count,
                  "expected %zu warnings, got:%s", count, format_findings(analysis->snapshot));
}

const struct finding *expect_only_finding(const struct analysis *analysis, const char *rule,
                                          const char *shape)
{
    const struct finding *finding = expect_finding(analysis, rule, shape);
    expect_warnings(analysis, finding->severity != SEVERITY_INFO);
    return finding;
}

void expect_no_warning(const struct analysis *analysis)
{
    ck_assert(analysis->snapshot->saw_redis);
    expect_warnings(analysis, 0);
}

void expect_no_finding(const struct analysis *analysis, const char *rule)
{
    ck_assert(analysis->snapshot->saw_redis);
    for (size_t i = 0; i < analysis->snapshot->finding_count; i++)
        ck_assert_msg(strcmp(analysis->snapshot->findings[i].rule->name, rule) != 0,
                      "expected no %s, got:%s", rule, format_findings(analysis->snapshot));
}

void expect_evidence(const struct finding *finding, const char *text)
{
    const char *evidence = "";
    for (size_t i = 0; i < finding->evidence_count; i++)
        evidence = test_printf("%s%s\n", evidence, finding->evidence[i]);
    assert_contains(evidence, text);
}

void expect_near(double value, double expected, double tolerance)
{
    ck_assert_msg(fabs(value - expected) <= tolerance * expected, "%g is not near %g", value,
                  expected);
}
