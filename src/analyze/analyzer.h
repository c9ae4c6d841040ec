/* The interface of src/analyze: exchanges in, snapshots out. An analyzer is not thread-safe. */
#pragma once

#include "model/batch.h"
#include "model/settings.h"
#include "model/snapshot.h"

/* Returns the rule at `index`, or NULL past the last one. */
const struct rule_info *rule_registry_get_info(size_t index);
/* Returns the rule called `name`, or NULL if this version has none. */
const struct rule_info *rule_registry_find_info(const char *name);

struct analyzer;

/* `settings` must outlive the analyzer. */
struct analyzer *analyzer_create(const struct settings *settings);

void analyzer_set_server_features(struct analyzer *analyzer, struct server_features features);
/* Ignores the connection from `client`, which is respscope's own. */
void analyzer_exclude_client(struct analyzer *analyzer, const struct endpoint *client);
/* Names the connection from `client`, which opened before the capture. `name` and `library` may be
 * NULL. */
void analyzer_set_client_metadata(struct analyzer *analyzer, const struct endpoint *client,
                                  const char *name, const char *library);

void analyzer_consume_batch(struct analyzer *analyzer, const struct batch *batch);

/* Returns a snapshot for snapshot_free(), and changes no later result. `capture_status` comes from
 * the earlier stages and is copied. */
struct snapshot *analyzer_create_snapshot(struct analyzer *analyzer,
                                          const struct capture_status *capture_status,
                                          enum snapshot_scope scope);

/* `analyzer` may be NULL. */
void analyzer_free(struct analyzer *analyzer);
