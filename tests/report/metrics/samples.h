/* Parses a page of metrics. */
#pragma once

/* Sums the samples of `page` whose line starts with "respscope_" followed by `start`. */
double sum_samples(const char *page, const char *start);

/* Asserts that every counter of `earlier` is in `later` with at least the same value. */
void assert_counters_monotonic(const char *earlier, const char *later);
