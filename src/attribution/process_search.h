/* Searches /proc for the owners of TCP sockets, in every network namespace. */
#pragma once

#include <stddef.h>

#include "model/connection.h"

/* Sets `process` in each query that has none and whose client's socket is open on this host, and
 * leaves the others unchanged. */
void process_search_answer_queries(struct connection_owner *queries, size_t count);
