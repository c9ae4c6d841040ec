/* The processes of recent outgoing connections, as the kernel recorded them in connect(). Unlike
 * /proc, it also knows connections that have closed. */
#pragma once

#include "model/connection.h"

struct connect_log;

#ifdef HAVE_LIBBPF

/* Returns NULL without the privileges or the kernel support for BPF tracing. */
struct connect_log *connect_log_open(void);

/* Sets `owner->process` if `log`, which may be NULL, has the connection. */
void connect_log_find_process(struct connect_log *log, struct connection_owner *owner);

/* Recording ends when the last process with a copy of `log` calls this, or exits. Accepts NULL. */
void connect_log_close(struct connect_log *log);

#else

#define connect_log_open() NULL
#define connect_log_find_process(log, owner) ((void)0)
#define connect_log_close(log) ((void)0)

#endif
