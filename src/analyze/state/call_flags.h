/* Properties of a call. A rule subscribes to the flags that it needs, so most calls reach none. */
#pragma once

#include "analyze/keys/shapes.h"

typedef uint64_t call_flags;

#define CALL_FLAG(bit) (UINT64_C(1) << (bit))

/* From the call's shape. */
#define CALL_SETUP CALL_FLAG(0)         /* a library's handshake or housekeeping */
#define CALL_PROBE CALL_FLAG(1)         /* PING, SELECT or ECHO */
#define CALL_CURSOR CALL_FLAG(2)        /* the SCAN family */
#define CALL_RANGE CALL_FLAG(3)         /* reads one page of a collection */
#define CALL_POP CALL_FLAG(4)           /* takes work from a queue */
#define CALL_TRANSACTION CALL_FLAG(5)   /* MULTI, EXEC, DISCARD, WATCH or UNWATCH */
#define CALL_LOOKUP CALL_FLAG(6)        /* counts as a hit or a miss */
#define CALL_FULL_SCAN CALL_FLAG(7)     /* KEYS */
#define CALL_HASH_TAG CALL_FLAG(8)      /* the key has a hash tag */
#define CALL_FIELD_KEY CALL_FLAG(9)     /* reads a string whose key has a literal after an id */
#define CALL_OVERFLOW CALL_FLAG(10)     /* the shape stands for all that found no room */
#define CALL_BARRIER CALL_FLAG(11)      /* no batch can span it */
#define CALL_SERVER_QUERY CALL_FLAG(12) /* asks for the server's state or topology: INFO */
#define CALL_SCRIPT CALL_FLAG(13)       /* EVAL, EVALSHA or their read-only forms */
#define CALL_FLUSH CALL_FLAG(14)        /* FLUSHDB or FLUSHALL */
#define CALL_STORE CALL_FLAG(15)        /* writes a whole value, as a cache fill does */
#define CALL_DELETE CALL_FLAG(16)
#define CALL_INCREMENT CALL_FLAG(17)
#define CALL_EXPIRE CALL_FLAG(18)

/* From the exchange. */
#define CALL_ERROR CALL_FLAG(24)
#define CALL_EMPTY CALL_FLAG(25)       /* the reply is null, an empty aggregate, or SETNX's 0 */
#define CALL_OVERSIZED CALL_FLAG(26)   /* above thresholds.batch_keys */
#define CALL_LARGE CALL_FLAG(27)       /* above thresholds.payload_size */
#define CALL_SLOW CALL_FLAG(28)        /* above thresholds.stall_time / STALL_TO_SLOW_RATIO */
#define CALL_ABANDONED CALL_FLAG(29)   /* the connection closed before the reply */
#define CALL_LOCK CALL_FLAG(30)        /* sets a key only if it is absent */
#define CALL_MISS CALL_FLAG(31)        /* CALL_LOOKUP and CALL_EMPTY */
#define CALL_LONG_REPLY CALL_FLAG(32)  /* above thresholds.collection_elements */
#define CALL_ACK_DELAYED CALL_FLAG(33) /* see exchange.ack_delay_ms */

/* From the earlier calls on the connection. */
#define CALL_AWAITED CALL_FLAG(40) /* starts a round trip, and its reply was captured */
#define CALL_SHALLOW CALL_FLAG(41) /* has a reply, and is not deep in a pipeline */
#define CALL_BULK CALL_FLAG(42)    /* has thresholds.loop_batch keys, or items for one key */
#define CALL_UNLOCK CALL_FLAG(43)  /* releases the lock that the connection holds */
#define CALL_WATCHED CALL_FLAG(44) /* sent under WATCH */

/* Set in sequence/. */
#define CALL_REWRITE CALL_FLAG(46) /* writes back a changed value that its caller just read */

/* A wait above this fraction of thresholds.stall_time may have been caused by a stall. */
enum { STALL_TO_SLOW_RATIO = 4 };

/* Returns the flags that all calls of `shape` have. Too slow to run for each call. */
call_flags shape_compute_flags(const struct shape *shape);
