/* -r: capture files, pipes and saved MONITOR logs. Uses only POSIX. */
#pragma once

#include "source/source.h"

extern const struct source_ops file_source_ops;
