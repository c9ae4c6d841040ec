#include "analyze/findings/clock_support.h"

#include <math.h>

/* Limits the error of a supported duration to a quarter. */
enum { MIN_CLOCK_STEPS = 4 };

bool clock_supports_duration(const struct snapshot *snapshot, nanos duration)
{
    const nanos resolution = snapshot->capture_status.clock_resolution;
    return resolution == 0 || duration >= MIN_CLOCK_STEPS * resolution;
}

static void filter_time(const struct snapshot *snapshot, nanos *time)
{
    if (!clock_supports_duration(snapshot, *time))
        *time = NO_TIME;
}

static void filter_traffic(const struct snapshot *snapshot, struct traffic *traffic)
{
    if (clock_supports_duration(snapshot, traffic->latency_p50))
        return;
    traffic->timed = 0;
    traffic->latency_sum = traffic->latency_p50 = traffic->latency_p99 = traffic->latency_max = 0;
    traffic->latencies = NULL;
}

static void filter_peers(const struct snapshot *snapshot, struct peer_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        filter_traffic(snapshot, &rows[i].traffic);
        filter_time(snapshot, &rows[i].rtt);
    }
}

static void filter_finding(const struct snapshot *snapshot, struct finding *finding)
{
    filter_time(snapshot, &finding->rtt);
    const struct trace *trace = &finding->captured;
    if (!clock_supports_duration(snapshot, trace->elapsed / (nanos)MAX(trace->round_trips, 1)))
        finding->captured = finding->advised = (struct trace){0};
}

void snapshot_remove_unsupported_times(struct snapshot *snapshot)
{
    if (snapshot->capture_status.clock_resolution == 0)
        return;
    filter_traffic(snapshot, &snapshot->total);
    for (size_t i = 0; i < snapshot->command_count; i++)
        filter_traffic(snapshot, &snapshot->commands[i].traffic);
    for (size_t i = 0; i < snapshot->pattern_count; i++)
        filter_traffic(snapshot, &snapshot->patterns[i].traffic);
    filter_peers(snapshot, snapshot->clients, snapshot->client_count);
    filter_peers(snapshot, snapshot->servers, snapshot->server_count);
    for (size_t i = 0; i < snapshot->finding_count; i++)
        filter_finding(snapshot, &snapshot->findings[i]);
    while (snapshot->slowest_count &&
           !clock_supports_duration(
               snapshot, exchange_get_latency(snapshot->slowest[snapshot->slowest_count - 1].raw)))
        snapshot->slowest_count--;
    for (size_t i = 0; i < snapshot->timeline.count; i++) {
        struct timeline_bucket *bucket = &snapshot->timeline.buckets[i];
        if (!clock_supports_duration(snapshot, bucket->latency_mean))
            bucket->latency_mean = 0;
        if (!clock_supports_duration(snapshot, bucket->latency_max)) {
            bucket->latency_max = 0;
            bucket->slowest = NULL;
        }
    }
    filter_time(snapshot, &snapshot->savings.rtt);
    if (!snapshot->total.timed) {
        snapshot->savings.waiting = NO_TIME;
        snapshot->savings.avoidable_share = NAN;
    }
}
