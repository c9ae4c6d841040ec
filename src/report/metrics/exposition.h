/* The Prometheus text format, version 0.0.4. Names get the prefix respscope_. */
#pragma once

#include "base/text.h"

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Declares a counter if `name` ends in _total, else a gauge. */
void exposition_declare_metric(struct text *page, const char *name, const char *help);
void exposition_declare_histogram(struct text *page, const char *name, const char *help);

/* `labels` is "" or made by exposition_add_label(). */
void exposition_add_sample(struct text *page, const char *name, const char *labels, double value);

/* Appends name="value" to `labels`. `value` must be printable UTF-8. */
void exposition_add_label(struct text *labels, const char *name, const char *value);
