/* Requirements for TEST_IF: each returns why a test must be skipped, or NULL. */
#pragma once

/* Looks up `name` in PATH. */
const char *require_program(const char *name);

const char *require_root(void); /* includes require_live_redis() */
const char *require_capture(void);
const char *require_redis(void);
const char *require_live_redis(void); /* CAP_NET_RAW and redis-server */
const char *require_hiredis(void);    /* a build with --server, --monitor and prove; redis-server */

/* Other servers are named by the variables REDIS8_SERVER and VALKEY_SERVER. */
const char *require_redis8(void);
const char *require_valkey(void);
const char *get_redis8_program(void);
const char *get_valkey_program(void);
