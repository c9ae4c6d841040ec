/* --pid and --cgroup: reads the Redis bytes of selected processes from their system calls and
 * OpenSSL calls. */
#pragma once

#include "source/source.h"

#ifdef HAVE_LIBBPF
extern const struct source_ops ebpf_source_ops;
#define EBPF_SOURCE_OPS (&ebpf_source_ops)
#else
#define EBPF_SOURCE_OPS NULL
#endif
