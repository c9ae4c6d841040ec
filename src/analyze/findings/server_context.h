/* Adds what --server reported to a snapshot. */
#pragma once

#include "model/server_info.h"
#include "model/snapshot.h"

/* Fills snapshot->server_properties, and adds evidence to the findings. `before` was read when the
 * snapshot's traffic began, or is NULL. */
void server_context_annotate_snapshot(struct snapshot *snapshot,
                                      const struct server_info *server_info,
                                      const struct server_info *before);
