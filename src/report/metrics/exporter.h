/* Serves /metrics over HTTP on a separate thread. */
#pragma once

#include "base/error.h"
#include "model/snapshot.h"

struct exporter;

/* Binds `address`: ADDR:PORT, [ADDR]:PORT, ADDR, PORT or NULL, with the defaults 127.0.0.1 and
 * 9379. Starts no thread, so it may be called before privileges are dropped. Scrapes block until
 * exporter_start(). `serves_report` enables /report and /report.json. */
struct exporter *exporter_open(const char *address, bool serves_report, struct error *error);

/* `feed` must outlive `exporter`. */
bool exporter_start(struct exporter *exporter, struct snapshot_feed feed, struct error *error);

/* Returns "http://127.0.0.1:9379/metrics", with the assigned port if port 0 was requested. */
const char *exporter_get_url(struct exporter *exporter);

/* `exporter` may be NULL. */
void exporter_free(struct exporter *exporter);
