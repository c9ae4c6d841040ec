/* Redis Cluster hash slots. */
#pragma once

#include "base/bytes.h"

enum { SLOT_COUNT = 16384 };

/* Returns the text in the first {...} of `key`; empty if `key` has no hash tag. */
struct bytes slot_get_hash_tag(struct bytes key);

uint16_t slot_compute(struct bytes key);
