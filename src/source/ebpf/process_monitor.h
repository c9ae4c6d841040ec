/* The helper process that adds probes when a traced process loads another OpenSSL, and detects the
 * exit of the last one. It alone keeps the capabilities for that; it never reads traffic. */
#pragma once

#include <bpf/libbpf.h>

#include "platform/helper_process.h"
#include "source/ebpf/events.h"

/* Attaches the OpenSSL probes to the processes in the set of `object`, then starts `helper`, which
 * reports through `counters`. */
bool process_monitor_start(struct helper_process *helper, struct bpf_object *object,
                           struct ebpf_counters *counters, struct error *error);
