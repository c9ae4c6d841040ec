/* What the input contained and what could not be read. Each stage fills in its own fields. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/macros.h"

enum diagnostic_level { DIAGNOSTIC_INFO, DIAGNOSTIC_WARNING };

struct diagnostic {
    enum diagnostic_level level;
    const char *code; /* a stable identifier for scripts, such as "kernel-drops" */
    uint64_t count;
    char text[400]; /* the cause, and how to capture better */
};

enum { MAX_DIAGNOSTICS = 32 };

/* Initialize with {0}. Owns no memory, so it can be copied. */
struct capture_status {
    char source[256]; /* "eth0", "app.pcap", "12 files" */
    bool live;
    bool finished;   /* the input has ended */
    double progress; /* fraction of the input read; negative if its size is unknown */
    uint64_t packets, bytes, dropped;
    nanos first_packet, last_packet;
    nanos clock_resolution; /* maximum error of a timestamp; 0 for a precise clock */

    uint64_t redis_bytes;  /* payload of Redis connections, including missed_bytes */
    uint64_t missed_bytes; /* lost, cut by the snap length, uncaptured or unparseable */
    bool incomplete;       /* any Redis bytes were missed, however few */
    bool truncated;        /* a file was cut off or damaged, or a live source was lost */
    bool state_discarded;  /* a limit discarded state that a finding could have needed */

    bool without_replies;    /* the source is MONITOR */
    bool from_cluster;       /* MONITOR runs on a cluster */
    char other_traffic[256]; /* for input with no Redis traffic: "only HTTP on port 80" */
    struct diagnostic diagnostics[MAX_DIAGNOSTICS];
    size_t diagnostic_count;
};

/* Appends a diagnostic whose text is `format`, unless `status` has MAX_DIAGNOSTICS already.
 * `code` must be a string literal. */
void capture_status_add_diagnostic(struct capture_status *status, enum diagnostic_level level,
                                   const char *code, uint64_t count, const char *format, ...)
    PRINTF_LIKE(5, 6);

/* Returns why the absence of a finding proves nothing, such as "the input is truncated", or NULL
 * if the analysis saw enough of the input. */
const char *capture_status_get_inconclusive_reason(const struct capture_status *status);
