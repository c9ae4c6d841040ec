/* Decides the type of each change from the counts in both reports. */
#pragma once

#include "model/diff.h"

/* Sets `type` and `reason` of `count` `changes`, whose `before` and `after` are already matched. */
void diff_classify_changes(struct diff *diff, struct finding_change *changes, size_t count);
