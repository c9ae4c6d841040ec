#include "prove/proof.h"

#include <math.h>

#include "report/text/page.h"

enum { LABEL_WIDTH = 28, TIME_WIDTH = 9, BAR_WIDTH = 14, ROUND_TRIPS_WIDTH = 8 };

/* A named server gets no projection if its RTT is within this fraction of the projected RTT. */
#define RTT_TOLERANCE 0.2

static const char *format_time(struct text_page *page, nanos time, bool extrapolated)
{
    return time == NO_TIME ? "-"
                           : arena_printf(&page->arena, "%s%s", extrapolated ? "~" : "",
                                          format_duration(time).text);
}

static const char *format_bar(struct text_page *page, nanos time, nanos longest)
{
    const double fraction = (double)time / (double)MAX(longest, 1);
    struct text bar = {0};
    text_add_char(&bar, ' ');
    layout_add_bar(&bar, MAX(layout_count_eighths(fraction, BAR_WIDTH), 1));
    return arena_move_text(&page->arena, &bar);
}

static const char *format_label(struct text_page *page, const struct measurement *measurement)
{
    static const char *const roles[] = {
        [VARIANT_OTHER] = "", [VARIANT_CAPTURED] = " (captured)", [VARIANT_ADVISED] = " (advised)"};
    return arena_printf(&page->arena, "%s%s", measurement->label, roles[measurement->role]);
}

static void add_row(struct text_page *page, const struct measurement *measurement, bool projected,
                    nanos longest)
{
    static const enum text_style styles[] = {[VARIANT_OTHER] = STYLE_FAINT,
                                             [VARIANT_CAPTURED] = STYLE_WARNING,
                                             [VARIANT_ADVISED] = STYLE_GOOD};
    const nanos time = projected ? measurement->projected : measurement->elapsed;
    const char *bar = format_bar(page, time, longest);
    page_add_spaces(page, PAGE_INDENT);
    page_add_padded(page, STYLE_PLAIN, format_label(page, measurement), LABEL_WIDTH + 1,
                    ALIGN_LEFT);
    page_add_padded(page, STYLE_PLAIN, format_time(page, time, measurement->extrapolated),
                    TIME_WIDTH - 1, ALIGN_RIGHT);
    page_add_text(page, styles[measurement->role], bar);
    if (!projected) {
        page_add_spaces(page, BAR_WIDTH + 1 - text_get_width(bar));
        page_add_padded(page, STYLE_PLAIN, format_count(measurement->round_trips).text,
                        ROUND_TRIPS_WIDTH, ALIGN_RIGHT);
        page_add_padded(page, STYLE_PLAIN,
                        format_time(page, measurement->server_cpu, measurement->extrapolated),
                        TIME_WIDTH, ALIGN_RIGHT);
        page_add_padded(page, STYLE_PLAIN, format_time(page, measurement->probe_latency, false),
                        TIME_WIDTH, ALIGN_RIGHT);
    }
    page_end_line(page);
}

static void add_rows(struct text_page *page, const struct experiment *experiment, bool projected)
{
    const struct measurement *const end = experiment->measurements + experiment->measurement_count;
    nanos longest = 0;
    for (const struct measurement *measurement = experiment->measurements; measurement < end;
         measurement++)
        if (!measurement->skipped)
            longest = MAX(longest, projected ? measurement->projected : measurement->elapsed);
    for (const struct measurement *measurement = experiment->measurements; measurement < end;
         measurement++)
        if (!measurement->skipped)
            add_row(page, measurement, projected, longest);
}

static void add_titles(struct text_page *page, const char *left, const char *const titles[4])
{
    static const size_t widths[] = {TIME_WIDTH, BAR_WIDTH + 1 + ROUND_TRIPS_WIDTH, TIME_WIDTH,
                                    TIME_WIDTH};
    page_add_spaces(page, PAGE_INDENT);
    page_add_padded(page, STYLE_STRONG, left, LABEL_WIDTH, ALIGN_LEFT);
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        page_add_padded(page, STYLE_FAINT, titles[i], widths[i], ALIGN_RIGHT);
    page_end_line(page);
}

PRINTF_LIKE(4, 5)
static void add_item(struct text_page *page, enum text_style style, const char *label,
                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    page_add_item(page, PAGE_INDENT, style, label, arena_vprintf(&page->arena, format, arguments));
    va_end(arguments);
}

static bool shows_projection(const struct proof *proof, const struct experiment *experiment)
{
    return experiment->projected_rtt != NO_TIME &&
           (proof->access == ACCESS_PRIVATE ||
            fabs((double)(proof->rtt - experiment->projected_rtt)) >
                RTT_TOLERANCE * (double)experiment->projected_rtt);
}

static const char *format_saving(struct text_page *page, nanos saving)
{
    return arena_printf(&page->arena, "%s %s", format_duration(saving < 0 ? -saving : saving).text,
                        saving < 0 ? "slower" : "saved");
}

static void add_saving(struct text_page *page, const struct experiment *experiment, bool projected)
{
    const nanos predicted = experiment->predicted_saving;
    const nanos saving = projected ? experiment->projected_saving : experiment->measured_saving;
    add_item(page, STYLE_STRONG, "measured", "%s",
             format_saving(page, experiment->measured_saving));
    if (projected)
        add_item(page, STYLE_STRONG, "projected", "%s", format_saving(page, saving));
    if (predicted > 0)
        add_item(page, STYLE_STRONG, "predicted", "%s; the %s is %s of that",
                 format_saving(page, predicted), projected ? "projection" : "measurement",
                 format_percent(MAX((double)saving / (double)predicted, 0)).text);
}

/* A fix without a predicted saving benefits the server's other clients, so their latency is shown.
 */
static void add_conclusion(struct text_page *page, const struct experiment *experiment,
                           bool projected)
{
    if (experiment->captured && experiment->predicted_saving <= 0)
        add_item(page, STYLE_STRONG, "others' worst wait", "%s as captured, %s as advised",
                 format_time(page, experiment->captured->probe_latency, false),
                 format_time(page, experiment->advised->probe_latency, false));
    if (experiment->captured)
        add_saving(page, experiment, projected);
    else if (experiment->predicted_saving > 0)
        add_item(page, STYLE_STRONG, "predicted", "%s",
                 format_saving(page, experiment->predicted_saving));
    if (experiment->best_batch_size)
        add_item(page, STYLE_STRONG, "best batch size", "%s",
                 format_count(experiment->best_batch_size).text);
}

static void add_notes(struct text_page *page, const struct experiment *experiment)
{
    bool extrapolated = false;
    for (size_t i = 0; i < experiment->measurement_count; i++) {
        const struct measurement *measurement = &experiment->measurements[i];
        extrapolated |= measurement->extrapolated && !measurement->skipped;
        if (measurement->skipped)
            add_item(page, STYLE_WARNING, "skipped", "%s: %s", format_label(page, measurement),
                     measurement->skipped);
    }
    if (extrapolated)
        add_item(page, STYLE_FAINT, "note",
                 "~ marks a run that was stopped early and extrapolated");
    for (size_t i = 0; i < experiment->note_count; i++)
        add_item(page, STYLE_FAINT, "note", "%s", experiment->notes[i]);
}

static void add_results(struct text_page *page, const struct proof *proof,
                        const struct experiment *experiment)
{
    add_titles(page, "", (const char *[]){"", "round", "server", "others'"});
    add_titles(page, experiment->workload, (const char *[]){"elapsed", "trips", "CPU", "wait"});
    add_rows(page, experiment, false);
    page_end_line(page);
    const bool projected = shows_projection(proof, experiment);
    if (projected) {
        const bool bound = experiment->finding->rtt_is_bound &&
                           experiment->projected_rtt == experiment->finding->rtt;
        add_item(page, STYLE_STRONG, NULL, "Projected to an RTT of %s%s",
                 format_duration(experiment->projected_rtt).text,
                 bound ? ", the most that the input allows" : "");
        add_rows(page, experiment, true);
        page_end_line(page);
    }
    add_conclusion(page, experiment, projected);
    add_notes(page, experiment);
}

static void add_experiment(struct text_page *page, const struct proof *proof,
                           const struct experiment *experiment)
{
    const struct finding *finding = experiment->finding;
    page_end_line(page);
    page_add_text(page, page_get_severity_style(finding->severity), finding->rule->name);
    page_add_text(page, STYLE_FAINT, arena_printf(&page->arena, "  %s", finding->id));
    page_end_line(page);
    add_item(page, STYLE_PLAIN, NULL, "%s", finding->shape);
    if (experiment->skipped)
        add_item(page, STYLE_WARNING, "skipped", "%s", experiment->skipped);
    else
        add_results(page, proof, experiment);
}

static const char *format_introduction(struct text_page *page, const struct proof *proof)
{
    const char *version = proof->version ? proof->version : "server";
    const struct label rtt = format_duration(proof->rtt);
    if (proof->experiment_count == 0)
        return "No findings, so nothing to prove.";
    if (proof->access == ACCESS_PRIVATE)
        return arena_printf(&page->arena,
                            "Measured on a private %s with synthetic data, at an RTT of %s.",
                            version, rtt.text);
    return arena_printf(&page->arena,
                        "Measured on the %s at %s, at an RTT of %s, with %s%s. Its CPU time "
                        "includes the work of its other clients.",
                        version, proof->server, rtt.text,
                        proof->prefix ? "scratch keys under " : "bounded reads only",
                        proof->prefix ? arena_printf(&page->arena, "%s*", proof->prefix) : "");
}

void proof_write_text(FILE *out, const struct proof *proof, struct report_options style)
{
    struct text_page page = {.options = style};
    page_add_wrapped(&page, 0, STYLE_PLAIN, format_introduction(&page, proof));
    for (size_t i = 0; i < proof->experiment_count; i++)
        add_experiment(&page, proof, &proof->experiments[i]);
    if (proof->untried_count) {
        page_end_line(&page);
        page_add_wrapped(&page, 0, STYLE_FAINT,
                         arena_printf(&page.arena, "%s not tried: see --all and --finding ID.",
                                      format_quantity(proof->untried_count, "more finding").text));
    }
    fwrite(page.text.data, 1, page.text.size, out);
    text_free(&page.text);
    arena_free(&page.arena);
}
