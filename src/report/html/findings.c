/* One card for each finding: evidence, fix, and a waterfall of one occurrence. */

#include "report/html/markup.h"
#include "report/summary.h"

enum { MAX_ENTRIES = 8 };

/* The durations that fill a row: for whole occurrences, and for the displayed entries. */
struct time_scales {
    nanos total, entries;
};

static size_t count_shown_entries(const struct trace *trace)
{
    return MIN(trace->entry_count, (size_t)MAX_ENTRIES);
}

static nanos get_latency(const struct trace_entry *entry)
{
    return entry->replied_at == NO_TIME ? 0 : entry->replied_at - entry->sent_at;
}

static nanos get_shown_duration(const struct trace *trace)
{
    nanos span = 0;
    for (size_t i = 0; i < count_shown_entries(trace); i++) {
        const struct trace_entry *entry = &trace->entries[i];
        span = MAX(span, entry->sent_at - trace->entries[0].sent_at + get_latency(entry));
    }
    return span;
}

/* Returns the time from the reply of entry `index` to the next round trip. In a capture at the
 * server, this includes the network time. */
static nanos get_gap_after(const struct trace *trace, size_t index)
{
    const struct trace_entry *entry = &trace->entries[index];
    if (index + 1 == trace->entry_count || !entry[1].starts_round_trip)
        return 0;
    return MAX(entry[1].sent_at - entry->sent_at - get_latency(entry), 0);
}

/* The last rectangle marks `start`, so that a bar of negligible `length` stays visible. */
static void write_bar(FILE *out, nanos start, nanos length, nanos pause, nanos scale)
{
    const double left = markup_get_percent((double)start, (double)scale);
    markup_printf(out, "<svg aria-hidden=true><rect x=%g%% width=%g%% height=100%% />", left,
                  markup_get_percent((double)length, (double)scale));
    if (pause)
        markup_printf(
            out, "<rect class=pause x=%g%% width=%g%% height=100%% />", left,
            markup_get_percent((double)MIN(length + pause, scale - start), (double)scale));
    markup_printf(out, "<rect x=%g%% width=2 height=100%% /></svg>", left);
}

static void write_total(FILE *out, const char *type, const struct trace *trace, nanos scale)
{
    markup_printf(out, "<div class='row %s'><span>As %s: <b>%s</b></span>", type, type,
                  format_quantity(trace->round_trips, "round trip").text);
    write_bar(out, 0, trace->elapsed, 0, scale);
    markup_printf(out, "<span><b>%s</b></span></div>\n", format_duration(trace->elapsed).text);
}

/* An advised trace puts the application's own work after the replies. Its row makes the rows of a
 * complete trace add up to `trace->elapsed`. */
static void write_application_time(FILE *out, const struct trace *trace, nanos scale)
{
    const nanos start = get_shown_duration(trace);
    const nanos duration = trace->elapsed - start;
    if (duration <= trace->elapsed / 100)
        return;
    markup_printf(out, "<div class=row><span class=muted>the application's own work</span>");
    write_bar(out, start, 0, duration, scale);
    markup_printf(out, "<span>%s</span></div>\n", format_duration(duration).text);
}

static void write_entries(FILE *out, const char *type, const struct trace *trace, nanos scale)
{
    if (trace->entry_count == 0)
        return;
    markup_printf(out, "<div class='trace %s'><h5>As %s</h5>\n", type, type);
    uint64_t round_trips = 0;
    for (size_t i = 0; i < count_shown_entries(trace); i++) {
        const struct trace_entry *entry = &trace->entries[i];
        const bool answered = entry->replied_at != NO_TIME;
        round_trips += entry->starts_round_trip;
        markup_printf(out, "<div class='row%s' title='%s%s%s'><code>%s</code>",
                      entry->failed ? " failed" : "", entry->request, entry->reply[0] ? " → " : "",
                      entry->reply, entry->request);
        write_bar(out, entry->sent_at - trace->entries[0].sent_at, get_latency(entry),
                  get_gap_after(trace, i), scale);
        markup_printf(out, "<span>%s</span></div>\n",
                      entry->failed ? "error"
                      : answered    ? format_duration(get_latency(entry)).text
                                    : "no reply");
    }
    if (trace->round_trips > MAX(round_trips, 1))
        markup_printf(out, "<p class=muted>and %s</p>\n",
                      format_quantity(trace->round_trips - round_trips, "more round trip").text);
    else if (trace->entry_count > MAX_ENTRIES)
        markup_printf(out, "<p class=muted>and more commands</p>\n");
    else if (strcmp(type, "advised") == 0)
        write_application_time(out, trace, scale);
    markup_printf(out, "</div>\n");
}

/* `has_assumed_rtt`: the saving of `finding` is restated for --rtt, but its traces are not. */
static void write_waterfall(FILE *out, const struct finding *finding, bool has_assumed_rtt)
{
    const struct trace *captured = &finding->captured;
    const struct trace *advised = &finding->advised;
    if (captured->entry_count == 0 || captured->entry_count + advised->entry_count < 2)
        return;
    const struct time_scales scales = {
        MAX(captured->elapsed, advised->elapsed),
        MAX(get_shown_duration(captured), get_shown_duration(advised))};
    markup_printf(out, "<div class=waterfall>\n");
    if (advised->entry_count && captured->elapsed > 0 && advised->elapsed >= 0) {
        markup_printf(out, "<h4>%s <small>the advised time is an estimate%s</small></h4>\n",
                      finding->occurrences > 1 ? "One sampled occurrence" : "The only occurrence",
                      has_assumed_rtt ? ", at the captured RTT" : "");
        write_total(out, "captured", captured, scales.total);
        write_total(out, "advised", advised, scales.total);
    }
    markup_printf(out, "<h4>Command by command");
    if (scales.entries > 0)
        markup_printf(out, " <small>the first %s</small>", format_duration(scales.entries).text);
    markup_printf(out, "</h4>\n");
    write_entries(out, "captured", captured, scales.entries);
    write_entries(out, "advised", advised, scales.entries);
    markup_printf(out, "<p class='legend captured'><span>request to reply</span>"
                       "<span class=pause>until the next round trip</span></p>\n");
    markup_printf(out, "</div>\n");
}

/* Later cards start collapsed unless they are critical. */
enum { EXPANDED_CARDS = 3 };

static void write_title(FILE *out, const struct finding *finding)
{
    markup_printf(out, "<summary><span class=pill>%s</span><h3>%s</h3>",
                  severity_get_name(finding->severity), finding->rule->name);
    if (finding->saving > 0)
        markup_printf(out, "<span class=saving>saves <b>%s</b></span>",
                      format_duration(finding->saving).text);
    markup_printf(out, "<span class=shape>");
    for (size_t i = 0; i < finding->step_count; i++)
        markup_printf(out, "<code>%s</code>", finding->steps[i].text);
    markup_printf(out, "</span></summary>\n");
}

static void write_time_breakdown(FILE *out, const struct finding *finding)
{
    const struct {
        const char *name;
        nanos time;
    } parts[] = {{"network", finding->network},
                 {"server", finding->server},
                 {"application", finding->application}};
    if (finding->elapsed <= 0 || finding->network == NO_TIME)
        return;
    markup_printf(out, "<h4>Where its %s went</h4>\n<svg class=meter aria-hidden=true>",
                  format_duration(finding->elapsed).text);
    double left = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const double width = markup_get_percent((double)parts[i].time, (double)finding->elapsed);
        markup_printf(out, "<rect class=%s x=%g%% width=%g%% height=100%% />", parts[i].name, left,
                      width);
        left += width;
    }
    markup_printf(out, "</svg>\n<p class=legend>");
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].time != NO_TIME)
            markup_printf(out, "<span class=%s>%s %s</span>", parts[i].name, parts[i].name,
                          format_duration(parts[i].time).text);
    markup_printf(out, "</p>\n");
}

static void write_evidence(FILE *out, const struct finding *finding)
{
    markup_printf(out, "<div><h4>What happened</h4>\n<ul>\n");
    for (size_t i = 0; i < finding->evidence_count; i++)
        markup_printf(out, "<li>%s</li>\n", finding->evidence[i]);
    markup_printf(out, "</ul>\n");
    write_time_breakdown(out, finding);
    markup_printf(out, "</div>\n");
}

static void write_fix(FILE *out, const struct finding *finding, struct arena *arena)
{
    const struct fix *fix = &finding->fix;
    const char *each_time = summary_format_occurrence_saving(finding, arena);
    markup_printf(out, "<div><h4>What to write instead</h4>\n<p class=fix>%s</p>\n", fix->text);
    if (each_time)
        markup_printf(out, "<p>Saves %s.</p>\n", each_time);
    if (fix->code)
        markup_printf(out, "<figure class=code><figcaption>%s</figcaption><pre>%s</pre></figure>\n",
                      fix->library ? fix->library : "", fix->code);
    if (fix->caveat)
        markup_printf(out, "<p class='note warning'><b>Caveat:</b> %s</p>\n", fix->caveat);
    markup_printf(out, "</div>\n");
}

static void write_attributes(FILE *out, const struct finding *finding, struct arena *arena)
{
    markup_printf(out, "<dl class=attributes>\n");
    for (size_t i = 0; i < finding->call_site_count; i++)
        markup_printf(out, "<dt>Call site</dt><dd><code>%s</code></dd>\n",
                      summary_format_call_site(finding, i, arena));
    if (finding->source)
        markup_printf(out, "<dt>Keys from</dt><dd><code>%s</code></dd>\n", finding->source);
    if (finding->client_count)
        markup_printf(out, "<dt>Clients</dt><dd>%s</dd>\n", summary_format_clients(finding, arena));
    if (finding->process_count)
        markup_printf(out, "<dt>Processes</dt><dd>%s</dd>\n",
                      summary_format_processes(finding, arena));
    if (finding->has_estimated_counts)
        markup_printf(out, "<dt>Counts</dt><dd>%s</dd>\n", summary_format_estimate(finding, arena));
    markup_printf(out, "<dt>Confidence</dt><dd>%s", confidence_get_name(finding->confidence));
    if (finding->confidence_reason)
        markup_printf(out, ": %s", finding->confidence_reason);
    markup_printf(out, "</dd>\n<dt>If intended</dt><dd><code>--ignore %s</code></dd>\n</dl>\n",
                  finding->id);
}

void html_write_findings(FILE *out, const struct snapshot *snapshot)
{
    if (snapshot->finding_count == 0)
        return;
    struct arena arena = {0};
    markup_printf(
        out, "<section id=findings>\n<h2>Findings <small>by what fixing them gains</small></h2>\n");
    for (size_t i = 0; i < snapshot->finding_count; i++) {
        const struct finding *finding = &snapshot->findings[i];
        const bool is_expanded = i < EXPANDED_CARDS || finding->severity == SEVERITY_CRITICAL;
        markup_printf(out, "<details id='finding-%s' class='finding card %s'%s>\n", finding->id,
                      severity_get_name(finding->severity), is_expanded ? " open" : "");
        write_title(out, finding);
        markup_printf(out, "<div class=columns>\n");
        write_evidence(out, finding);
        write_fix(out, finding, &arena);
        markup_printf(out, "</div>\n");
        write_waterfall(out, finding, snapshot->savings.assumed_rtt != NO_TIME);
        write_attributes(out, finding, &arena);
        markup_printf(out, "</details>\n");
    }
    markup_printf(out, "</section>\n");
    arena_free(&arena);
}
