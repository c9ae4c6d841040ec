/* Parses a saved JSON report, with limits on its size. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* Reads from `descriptor`, which stays open. If the input does not start like JSON, succeeds with
 * NULL in `*document`. The caller releases `*document` with json_decref(). */
bool report_file_read(int descriptor, json_t **document, struct error *error);
