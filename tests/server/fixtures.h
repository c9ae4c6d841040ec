/* Servers and assertions that the tests of this directory share. */
#pragma once

#include "support/json.h"
#include "support/monitor_log.h"
#include "support/redis.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

enum { NODE_COUNT = 2 };

/* Starts a cluster of primaries. `arguments[i]` are further options for node i, or NULL. */
void start_cluster(struct test_server nodes[NODE_COUNT],
                   const char *const *const arguments[NODE_COUNT]);
void stop_cluster(struct test_server nodes[NODE_COUNT]);

/* Asserts that `result` does not contain "s3cret", which every test password does. */
void assert_no_password(struct process_result result);
/* Asserts that prove and --monitor fail on `url` with `message`, and that --server reports it as
 * a diagnostic with `code`. */
void assert_server_error(const char *url, const char *code, const char *message);
void assert_unreachable(const char *url, const char *message);
/* Asserts that prove measures a loop on `url`. */
void assert_reachable(const char *url);
