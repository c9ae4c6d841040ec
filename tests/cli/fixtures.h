#pragma once

#include <string.h>

#include "support/json.h"
#include "support/redis.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

/* Simulates sudo with nobody:nogroup as the invoker. */
#define UNDER_SUDO "env SUDO_UID=65534 SUDO_GID=65534"
enum { NOBODY = 65534 };

/* Changes to the temporary directory, with "slow.pcap" (500 GETs in a loop), "fixed.pcap" (one
 * MGET) and "empty.pcap" (no packets) in it. The directory has mode 0777. */
void enter_capture_directory(void);

/* `report` is the text of a JSON report. */
json_int_t count_calls(const char *report, const char *command);
size_t count_findings(const char *report, const char *rule);
bool is_capture_complete(const char *report);

/* Runs the shell `command` on a pseudoterminal. Its output is in `out` and, while it runs, in the
 * temporary file "screen". */
struct process_result run_on_terminal(const char *command);
const char *require_terminal(void);
