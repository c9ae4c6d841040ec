/* The JSON report, as doc/report.schema.json describes it. */
#pragma once

#include "model/snapshot.h"
#include "report/json_values.h"

/* The caller releases the result with json_decref(). */
json_t *report_build_json(const struct snapshot *snapshot);
