/* -i: packets from a network interface, through libpcap. Linux only. */
#pragma once

#include "source/source.h"

#ifdef HAVE_LIBCAP_NG
extern const struct source_ops live_source_ops;
#define LIVE_SOURCE_OPS (&live_source_ops)
#else
#define LIVE_SOURCE_OPS NULL
#endif
