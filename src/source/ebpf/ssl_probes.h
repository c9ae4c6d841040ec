/* Uprobes on the OpenSSL functions of the traced processes.
 *
 * libbpf's uprobes apply either to one process, which misses the first commands of each new worker,
 * or to every process that maps the library. A probe that is defined in tracefs can instead be
 * opened for one thread as an inherited perf event, which fork() copies to the child. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"
#include "platform/procfs.h"

struct ssl_probes;

/* `object` is the loaded tracer.bpf.o. */
struct ssl_probes *ssl_probes_create(struct bpf_object *object);

/* Defines probes for the executable and each libssl of `pid`, if they contain OpenSSL and are not
 * known yet. Returns true if it defined any; those then need ssl_probes_attach_all(). */
bool ssl_probes_add_libraries(struct ssl_probes *probes, uint32_t pid);

/* Defines probes for the executable `name` in PATH, if it exists and contains OpenSSL. */
void ssl_probes_add_program(struct ssl_probes *probes, const char *name);

/* Applies all probes to `pid` and its future children. Returns false, and does nothing, if so many
 * processes were attached one by one that ssl_probes_attach_all() is due. */
bool ssl_probes_attach_process(struct ssl_probes *probes, uint32_t pid);

/* Returns true if this kernel can take inherited probes away, so that each forked process needs
 * ssl_probes_attach_process() too. */
bool ssl_probes_needs_forks(const struct ssl_probes *probes);

/* Applies all probes to `pids` and their future children, and to no other process. */
void ssl_probes_attach_all(struct ssl_probes *probes, const struct id_list *pids);

/* Returns why some OpenSSL library or process has no probes, or an empty string. */
const char *ssl_probes_get_error(const struct ssl_probes *probes);

/* The probes end when the last process with a copy of `probes` calls this, or exits. Accepts NULL.
 */
void ssl_probes_free(struct ssl_probes *probes);
