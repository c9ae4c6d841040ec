/* One problem in one piece of application code. Every string is printable UTF-8, already masked. */
#pragma once

#include "model/call_site.h"
#include "model/connection.h"
#include "model/exchange.h"
#include "model/rule_info.h"

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL };
enum confidence { CONFIDENCE_LOW, CONFIDENCE_MEDIUM, CONFIDENCE_HIGH };

/* A time that does not apply or is unknown. */
#define NO_TIME INT64_C(-1)

enum { TIMELINE_MAX_BUCKETS = 256 };

/* One exchange as text: in a trace, the log or the list of slowest commands. */
struct trace_entry {
    nanos sent_at, replied_at; /* replied_at is NO_TIME without a reply */
    const char *client;        /* address and port */
    const char *request;       /* "GET user:1:profile" */
    const char *reply;         /* "string, 31 B"; "" without a reply */
    bool starts_round_trip, failed;
    /* For replay; unmasked, so it must not be printed. NULL in an advised trace. */
    const struct exchange *raw;
};

/* The first exchanges of one occurrence. `round_trips` and `elapsed` cover the whole occurrence. */
struct trace {
    const struct trace_entry *entries;
    size_t entry_count;
    uint64_t round_trips;
    nanos elapsed;
};

struct step {
    const char *text;    /* "GET user:*:profile" */
    const char *command; /* "GET" */
    const char *pattern; /* "user:*:profile"; NULL for a command without a key */
    /* A captured call that shows options, sizes and reply type; NULL if none was stored. It is
     * unmasked, so it must not be printed. */
    const struct exchange *raw;
};

struct fix {
    const char *use;     /* a command name, or "pipeline", "batch", "script", "pool" and the like */
    const char *text;    /* "one MGET for up to 1,000 keys" */
    uint32_t batch_size; /* 0 where it does not apply */
    const char *library; /* the library that `code` is written for */
    const char *code;    /* a few lines, or NULL */
    const char *caveat;  /* a common mistake in applying this fix, or NULL */
};

struct finding {
    char id[8];
    const struct rule_info *rule;
    enum severity severity;
    enum confidence confidence;
    const char *confidence_reason;
    bool has_estimated_counts;   /* occurrences, commands and round_trips are upper estimates */
    bool inferred;               /* from encrypted traffic */
    bool steps_are_alternatives; /* each iteration of the loop sends one of the steps, not all */
    bool on_cluster;             /* the keys may be in different slots */
    bool rtt_is_bound;           /* no handshake or bare ACK measured `rtt`: it is an upper bound */

    const struct step *steps;
    size_t step_count;
    const char *shape;  /* the steps' texts, joined by "; " */
    const char *source; /* the step whose reply supplied the keys, or NULL */

    /* What happened, then what it costs: sentences without a capital or a full stop. */
    const char **evidence;
    size_t evidence_count;
    const char *const *clients; /* the first few hosts */
    size_t client_count;
    size_t host_count;                    /* a lower bound on the number of hosts */
    const struct process_info *processes; /* up to 8, by descending commands; not yet escaped */
    size_t process_count;
    const char *reported_library;       /* as the finding's connections named it, or NULL */
    const char *hooked_library;         /* the library or framework that the hook saw, or NULL */
    const struct call_site *call_sites; /* most commands first */
    size_t call_site_count;

    uint64_t occurrences, commands, round_trips;
    uint64_t min_commands; /* the lower estimate, with `has_estimated_counts` */
    uint64_t largest;      /* keys, elements, commands or bytes of the worst occurrence, by rule */
    nanos first_seen, last_seen;
    bool active[TIMELINE_MAX_BUCKETS]; /* for each bucket of the snapshot's timeline */

    /* Over all occurrences, or NO_TIME. elapsed = network + server + application. */
    nanos elapsed, network, server, application;
    nanos rtt;
    nanos saving; /* for the RTT of --rtt, if that was given */

    /* What the fix saves in one occurrence. Both apply only if `round_trips_per_occurrence` is
     * above 0; `saving_per_occurrence` is NO_TIME if `saving` is. */
    double round_trips_per_occurrence;
    nanos saving_per_occurrence;

    struct fix fix;
    struct trace captured, advised; /* either may be empty */
};

const char *severity_get_name(enum severity severity);
const char *confidence_get_name(enum confidence confidence);

/* Returns whether a step of `finding` has the key pattern `pattern`. */
bool finding_has_pattern(const struct finding *finding, const char *pattern);
