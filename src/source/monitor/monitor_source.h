/* --monitor: the MONITOR output of a server, or of every primary of its cluster. */
#pragma once

#include "source/source.h"

#ifdef HAVE_HIREDIS
extern const struct source_ops monitor_source_ops;
#define MONITOR_SOURCE_OPS (&monitor_source_ops)
#else
#define MONITOR_SOURCE_OPS NULL
#endif
