/* The interface between a producer of ordered bytes, such as TCP reassembly, and the decoder.
 *
 * A stream has sides 0 and 1. An offset counts the bytes that one side has sent, from an arbitrary
 * origin, and never wraps. */
#pragma once

#include "base/bytes.h"
#include "model/connection.h"
#include "model/segment.h"

enum chunk_flag {
    CHUNK_ENDS_WRITE = 1 << 0,   /* a write call probably ends with the chunk */
    CHUNK_TRUNCATED = 1 << 1,    /* a gap left by a size limit, so `time` is exact */
    CHUNK_UNSEEN = 1 << 2,       /* a gap from a side that has not been visible yet */
    CHUNK_REJECTED = 1 << 3,     /* the peer had closed the stream and never read the chunk */
    CHUNK_UNKNOWN_SIZE = 1 << 4, /* a gap whose `size` is not the number of missing bytes */
    CHUNK_OVERSIZED = 1 << 5,    /* with CHUNK_TRUNCATED: the limit was the highest possible */
};

/* The next bytes from one side, or a gap in their place. */
struct chunk {
    const uint8_t *data; /* NULL for a gap; valid only during the call */
    uint64_t size;
    uint64_t end_offset; /* after the last byte */
    /* How much of the peer's data the sender had received; 0 if unknown. All of that data has been
     * delivered before this chunk, as bytes or as gaps. */
    uint64_t peer_offset;
    nanos time;
    unsigned flags;     /* enum chunk_flag */
    uint32_t thread_id; /* of the sender; 0 if unknown */
};

enum stream_event_type {
    STREAM_RTT_CHANGED, /* see byte_stream.partial_rtts */
    STREAM_ZERO_WINDOW, /* `side` accepted no data for `duration`, until `time` */
    STREAM_DELAYED_ACK, /* the next chunk of `side` waited for an ACK delayed by `duration` */
    STREAM_CLOSED,      /* the last call for every stream, even for one that is still open */
};

enum stream_close_type { STREAM_STILL_OPEN, STREAM_SHUTDOWN, STREAM_RESET };

struct stream_event {
    enum stream_event_type type;
    unsigned side;
    nanos time, duration;
    /* For STREAM_CLOSED: how `side` closed the stream at `time`, and how much of each side's data
     * had reached its peer. */
    enum stream_close_type close_type;
    uint64_t received_offsets[2];
};

/* How many bytes of a stream's `state` and `buffer` a producer prefetches. */
enum { STREAM_HOT_STATE_SIZE = 640, STREAM_HOT_BUFFER_SIZE = 192 };

/* The producer owns it, and keeps it at one address from open_stream() to STREAM_CLOSED. */
struct byte_stream {
    /* Set by the consumer, in open_stream() or in any later call for this stream. */
    const struct stream_handler *handler; /* NULL if no more calls are needed */
    void *state;
    const void *buffer; /* optional: other memory that the next chunk is likely to touch */
    enum flow_protocol protocol;
    bool is_retryable; /* FLOW_OTHER is tentative: see retry_stream() */

    /* Set by the producer. */
    bool is_seen_from_start; /* then side 0 is the one that connected */
    bool starts_idle;        /* joined later, but with no reply outstanding */
    bool is_visible[2];      /* the producer has seen that side send anything */
    bool is_decrypted;       /* the chunks are the plaintext of a TLS connection */
    struct endpoint endpoints[2];
    nanos last_activity_at;
    nanos zero_window_since[2]; /* 0 while that side accepts data */
    nanos partial_rtts[2];      /* from the capture point to that side and back; -1 if unknown */
    nanos opened_at;
    nanos handshake_duration;           /* 0 if unknown */
    const struct process_info *process; /* of the client; NULL if unknown */
};

struct stream_handler {
    void (*consume_chunk)(struct byte_stream *stream, unsigned side, const struct chunk *chunk);
    void (*handle_event)(struct byte_stream *stream, const struct stream_event *event);
    size_t prefetch_size; /* how many bytes of `stream->state` a chunk is likely to touch */
};

struct stream_consumer {
    void *context;
    /* Called before each unit of input, so that timeouts run on the input's clock. */
    void (*set_time)(void *context, nanos now);
    /* Sets `stream->handler` and `stream->state`. */
    void (*open_stream)(void *context, struct byte_stream *stream);
    /* Called with the `data` of a retryable stream, of which `skipped_bytes` were ignored. If it
     * returns true, the producer opens a new stream that starts with `data`. */
    bool (*retry_stream)(void *context, struct bytes data, uint64_t skipped_bytes);
};

static inline void byte_stream_deliver_event(struct byte_stream *stream,
                                             const struct stream_event *event)
{
    if (stream->handler)
        stream->handler->handle_event(stream, event);
}

/* Marks `stream` as not Redis. Its handler is not called again. */
static inline void byte_stream_ignore(struct byte_stream *stream, bool is_retryable)
{
    stream->protocol = FLOW_OTHER;
    stream->is_retryable = is_retryable;
    stream->handler = NULL;
}
