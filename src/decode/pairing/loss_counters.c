#include "decode/pairing/loss_counters.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

/* One unseen gap may be a packet lost early on; several mean that the direction is missing. */
enum { MIN_GAPS_FOR_ONE_WAY = 3, MAX_LISTED_PROTOCOLS = 3 };

static void count_one_way(struct loss_counters *losses, struct unseen_gaps *unseen, bool is_client,
                          bool is_one_way)
{
    uint64_t *connection_count = is_client ? &losses->replies_only : &losses->requests_only;
    *connection_count = *connection_count + is_one_way - unseen->is_counted_one_way;
    unseen->is_counted_one_way = is_one_way;
    losses->one_way_bytes -= unseen->one_way_bytes;
    unseen->one_way_bytes = is_one_way ? unseen->bytes : 0;
    losses->one_way_bytes += unseen->one_way_bytes;
}

void loss_counters_add_gap(struct loss_counters *losses, struct unseen_gaps *unseen,
                           const struct byte_stream *stream, unsigned side, bool is_client,
                           const struct chunk *gap)
{
    if (gap->flags & CHUNK_UNSEEN) {
        unseen->bytes += gap->size;
        if (unseen->count < MIN_GAPS_FOR_ONE_WAY)
            unseen->count++;
        if (unseen->count == MIN_GAPS_FOR_ONE_WAY && !stream->is_visible[side])
            count_one_way(losses, unseen, is_client, true);
    } else if (gap->flags & CHUNK_TRUNCATED) {
        losses->truncated_packets++;
        losses->oversized_packets += !!(gap->flags & CHUNK_OVERSIZED);
        losses->truncated_bytes += gap->size;
    } else {
        losses->lost_gaps++;
        losses->lost_bytes += gap->size;
    }
}

void loss_counters_resolve_unseen_gaps(struct loss_counters *losses, struct unseen_gaps *unseen,
                                       const struct byte_stream *stream, unsigned side,
                                       bool is_client)
{
    const bool is_visible = stream->is_visible[side];
    /* Without a handshake, the first gap is data that was in flight when the capture began. */
    const bool was_lost = stream->is_seen_from_start || unseen->is_counted_one_way;
    count_one_way(losses, unseen, is_client, !is_visible);
    if (is_visible && was_lost) {
        losses->lost_gaps++;
        losses->lost_bytes += unseen->bytes;
    }
    *unseen = (struct unseen_gaps){0};
}

void loss_counters_add_other_traffic(struct loss_counters *losses, const char *protocol,
                                     uint16_t port)
{
    struct other_traffic *rarest = losses->other_traffic;
    for (size_t i = 0; i < COUNT_OF(losses->other_traffic); i++) {
        struct other_traffic *other = &losses->other_traffic[i];
        if (other->port == port && (!protocol || !other->protocol || other->protocol == protocol)) {
            other->protocol = protocol ? protocol : other->protocol;
            other->connection_count++;
            return;
        }
        if (other->connection_count < rarest->connection_count)
            rarest = other;
    }
    *rarest = (struct other_traffic){protocol, port, 1};
}

static int compare_connection_counts(const void *first, const void *second)
{
    const struct other_traffic *a = first;
    const struct other_traffic *b = second;
    if (a->connection_count != b->connection_count)
        return a->connection_count < b->connection_count ? 1 : -1;
    return a->port - b->port;
}

static void format_other_traffic(const struct loss_counters *losses, struct capture_status *status)
{
    struct other_traffic other_traffic[COUNT_OF(losses->other_traffic)];
    memcpy(other_traffic, losses->other_traffic, sizeof other_traffic);
    qsort(other_traffic, COUNT_OF(other_traffic), sizeof *other_traffic, compare_connection_counts);
    struct text text = {0};
    for (size_t i = 0; i < MAX_LISTED_PROTOCOLS && other_traffic[i].connection_count; i++)
        text_printf(&text, "%s%s on port %u", i ? ", " : "only ",
                    other_traffic[i].protocol ? other_traffic[i].protocol : "other TCP traffic",
                    other_traffic[i].port);
    if (other_traffic[MAX_LISTED_PROTOCOLS].connection_count)
        text_add_string(&text, " and more");
    if (!text.size)
        text_add_string(&text, "only TCP packets without Redis commands or replies");
    snprintf(status->other_traffic, sizeof status->other_traffic, "%s", text_get_string(&text));
    text_free(&text);
}

static void add_missing_data_diagnostics(const struct loss_counters *losses,
                                         struct capture_status *status)
{
    if (losses->lost_gaps)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "lost-packets", losses->lost_gaps,
            "The capture missed %s of Redis traffic in %s, so counts are low. Capture "
            "on the client or server itself, with a port filter and a larger buffer "
            "(tcpdump -B 65536).",
            format_size(losses->lost_bytes).text, format_quantity(losses->lost_gaps, "place").text);
    if (losses->truncated_packets)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "snap-length", losses->truncated_packets,
            "The snap length cut %s off %s, which hides commands and replies in pipelines. %s",
            format_size(losses->truncated_bytes).text,
            format_quantity(losses->truncated_packets, "Redis packet").text,
            losses->oversized_packets ? "These are BIG TCP packets, above libpcap's maximum of 256 "
                                        "KiB: lower the interface's gso_max_size and gro_max_size "
                                        "(and their ipv4 forms) to 65536 with ip link set."
                                      : "Capture whole packets (tcpdump -s 0).");
    if (losses->requests_only)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "requests-only", losses->requests_only,
            "Only the requests of %s were captured, so there are counts and batch sizes "
            "but no replies or round trips. Filter on 'port N', not 'dst port N', and "
            "mirror both directions.",
            format_quantity(losses->requests_only, "connection").text);
    if (losses->replies_only)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "replies-only", losses->replies_only,
            "Only the replies of %s were captured, so the commands are unknown. Filter "
            "on 'port N', not 'src port N', and mirror both directions.",
            format_quantity(losses->replies_only, "connection").text);
    if (losses->skipped_bytes)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_INFO, "skipped-bytes", losses->skipped_bytes,
            "Skipped %s to find the start of a command or reply: the capture began or "
            "resumed within one, or the bytes were not RESP.",
            format_size(losses->skipped_bytes).text);
    status->incomplete |= losses->lost_gaps || losses->truncated_packets || losses->requests_only ||
                          losses->replies_only || losses->skipped_bytes;
}

static void add_limit_diagnostics(const struct loss_counters *losses, struct capture_status *status)
{
    if (losses->unpaired_commands)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_INFO, "unpaired", losses->unpaired_commands,
            "Counted %s without a reply, since missing data left in doubt which reply "
            "belongs to which.",
            format_quantity(losses->unpaired_commands, "command").text);
    if (losses->evicted_commands)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "too-many-unanswered", losses->evicted_commands,
            "Counted %s without a reply, since more were waiting for theirs than fit in "
            "memory.",
            format_quantity(losses->evicted_commands, "command").text);

    if (losses->unlisted_commands)
        capture_status_add_diagnostic(status, DIAGNOSTIC_INFO, "too-many-names",
                                      losses->unlisted_commands,
                                      "Servers accepted too many different unknown commands to "
                                      "list, so %s count as (unknown) or (unlisted).",
                                      format_quantity(losses->unlisted_commands, "call").text);
}

void loss_counters_get_status(const struct loss_counters *losses, struct capture_status *status)
{
    add_missing_data_diagnostics(losses, status);
    add_limit_diagnostics(losses, status);
    const uint64_t uncaptured_bytes =
        losses->lost_bytes + losses->truncated_bytes + losses->one_way_bytes;
    status->redis_bytes += losses->captured_bytes + uncaptured_bytes;
    status->missed_bytes += MIN(losses->unparsed_bytes, losses->captured_bytes) + uncaptured_bytes;
    status->state_discarded |= losses->evicted_commands > 0;
    if (!losses->connection_count && losses->stream_count && !status->other_traffic[0])
        format_other_traffic(losses, status);
}
