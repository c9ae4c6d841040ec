#include "analyze/rules/rule_list.h"
#include "model/arguments.h"

enum { DEFAULT_PAGE_SIZE = 10, ADVISED_PAGE_SIZE = 1000, MIN_PAGES_PER_SCAN = 5 };

struct small_scan_settings {
    uint64_t min_further_pages, min_page_size;
};

static const struct setting settings[] = {
    THRESHOLD(COUNT, "scan-calls", small_scan_settings, min_further_pages, "20",
              "further pages that make a small scan"),
    THRESHOLD(COUNT, "scan-page", small_scan_settings, min_page_size, "100",
              "COUNT below which a page is small"),
    {.offset = 0},
};

struct small_scan_totals {
    uint64_t page_size_sum;
};

static uint64_t get_page_size(const struct exchange *exchange, const struct arguments *arguments)
{
    const size_t index =
        command_find_option(exchange->command, arguments->values, arguments->count, "COUNT");
    if (index == 0 || index + 1 >= arguments->count)
        return DEFAULT_PAGE_SIZE;
    int64_t size = 0;
    return bytes_parse_integer(arguments->values[index + 1], &size) ? (uint64_t)size : UINT64_MAX;
}

static void handle_call(const struct rule_context *context, const struct call *call)
{
    const struct small_scan_settings *own = context->settings;
    struct arguments arguments;
    exchange_get_arguments(call->exchange, &arguments);
    const size_t cursor_index = call_has_command(call, COMMAND_SCAN) ? 1 : 2;
    if (arguments.count <= cursor_index || !call_is_fully_stored(call))
        return;
    struct small_scan_totals totals = {get_page_size(call->exchange, &arguments)};
    if (totals.page_size_sum >= own->min_page_size)
        return;
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.occurrences = bytes_equal_ignore_case(arguments.values[cursor_index], "0");
    occurrence.totals = &totals;
    rule_add_sampled_occurrence(context, &occurrence, call);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct small_scan_settings *own = context->settings;
    const struct small_scan_totals *totals = aggregate->totals;
    aggregate->occurrences = MAX(aggregate->occurrences, 1);
    if (aggregate->commands - aggregate->occurrences < own->min_further_pages ||
        aggregate->commands < aggregate->occurrences * MIN_PAGES_PER_SCAN)
        return;
    aggregate->largest = aggregate->commands / aggregate->occurrences;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    finding_add_evidence(
        builder, "%s with pages of about %s, in %s",
        format_quantity(aggregate->commands, "call").text,
        format_count(compute_mean(totals->page_size_sum, aggregate->commands)).text,
        format_quantity(aggregate->occurrences, "scan").text);
    finding_compute_saving(
        builder,
        MAX(aggregate->occurrences, divide_rounding_up(totals->page_size_sum, ADVISED_PAGE_SIZE)));
    builder->finding.fix.batch_size = ADVISED_PAGE_SIZE;
    finding_set_fix(builder, "COUNT",
                    "pass COUNT %d; each call needs the last cursor, so a pipeline cannot help",
                    ADVISED_PAGE_SIZE);
}

const struct rule small_scan_rule = {
    .info = {.name = "small-scan",
             .summary = "A scan takes many round trips because its pages are small.",
             .proof_kind = PROOF_SMALL_SCAN},
    .settings = settings,
    .settings_size = sizeof(struct small_scan_settings),
    .totals_size = sizeof(struct small_scan_totals),
    .call_flags = CALL_CURSOR,
    .handle_call = handle_call,
    .build_finding = build_finding,
};
