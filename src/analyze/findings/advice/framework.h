/* Recognizes the keys of framework caches, which add a prefix to keys and serialize values. */
#pragma once

#include "model/finding.h"

/* Returns whether the key of `step` belongs to the cache, and if so sets `*prefix_size` to the
 * number of leading bytes of step->pattern that the framework adds. `is_selected` says that the
 * user named the framework, so that a key needs no evidence from its value. */
typedef bool (*framework_key_matcher)(const struct step *step, bool is_selected,
                                      size_t *prefix_size);

bool framework_match_django_key(const struct step *step, bool is_selected, size_t *prefix_size);
bool framework_match_rails_key(const struct step *step, bool is_selected, size_t *prefix_size);
bool framework_match_laravel_key(const struct step *step, bool is_selected, size_t *prefix_size);
