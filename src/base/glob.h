/* Key patterns, in which `*` matches any sequence of characters. */
#pragma once

#include "base/bytes.h"

/* `text` is an escaped key. If it is a pattern itself, returns whether `pattern` subsumes it. */
bool glob_matches(const char *pattern, struct bytes text);
