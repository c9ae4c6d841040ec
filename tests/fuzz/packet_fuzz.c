/* Link layers, tunnels and fragments. The input is a run of frames, each after three bytes: its
 * link type, its size, and how much of it the snap length cut off. */
#include <stdlib.h>

#include "base/hash.h"
#include "base/macros.h"
#include "base/memory.h"
#include "source/dissector.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { PREFIX_SIZE = 3 };

static const uint16_t links[] = {LINK_ETHERNET,   LINK_RAW,   LINK_NULL, LINK_LINUX_SLL,
                                 LINK_LINUX_SLL2, LINK_NFLOG, LINK_PKTAP};

static void check_segment(const struct segment *segment)
{
    volatile uint64_t digest = hash_bytes(segment->payload, segment->captured);
    (void)digest;
    if (segment->captured > segment->length)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dissector dissector = {0};
    for (size_t offset = 0; size - offset > PREFIX_SIZE;) {
        const uint32_t captured = (uint32_t)MIN(data[offset + 1], size - offset - PREFIX_SIZE);
        /* A separate allocation, so that ASan detects a read past the frame. */
        uint8_t *frame = memory_allocate(captured, 1);
        memcpy(frame, data + offset + PREFIX_SIZE, captured);
        const struct packet packet = {.time = (nanos)offset * MILLISECOND,
                                      .data = frame,
                                      .captured = captured,
                                      .length = captured + data[offset + 2] * data[offset + 2] * 2U,
                                      .link = links[data[offset] % COUNT_OF(links)]};
        if (dissector_parse_packet(&dissector, &packet) == CONTENT_TCP)
            check_segment(&dissector.segment);
        free(frame);
        offset += PREFIX_SIZE + captured;
    }
    dissector_free(&dissector);
    return 0;
}
