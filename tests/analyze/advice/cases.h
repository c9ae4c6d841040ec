/* What the code for each kind of finding must do, in any library. */
#pragma once

#include "analyze/advice/example.h"

enum fix_case_flag {
    CASE_MULTI_SLOT = 1 << 0,   /* no rule gives this fix on a cluster */
    CASE_CLUSTER_ONLY = 1 << 1, /* the code connects to a cluster */
    CASE_OPTIONAL = 1 << 2,     /* a library may have no code of its own for it */
    CASE_NEEDS_REDIS8 = 1 << 3,
    CASE_SUBSCRIBES = 1 << 4, /* the code never returns, so this case is the last */
};

/* The harnesses give the code ITEM_COUNT items: item n has the id n, the value "vn", the field
 * "fn", the member "mn", and the score, increment, longitude and latitude n. Variables outside an
 * item are those of item 7. After the code they print "strlen:" and the length of the value of k7,
 * which they read with the client that the code created, if it created one. */
struct fix_case {
    struct example example;
    const char *setup;  /* a command to send first, once for each n in place of "#" */
    const char *output; /* a part of the replies, which are printed with spaces between them */
    const char *query, *answer; /* a command to send afterwards, and its expected reply */
    const char *calls;          /* a part of INFO commandstats, such as "mget:calls=3" */
    const char *key;            /* a key that must exist afterwards */
    unsigned flags;
};

enum { ITEM_COUNT = 25 };

extern const struct fix_case fix_cases[];
extern const size_t fix_case_count;
