/* Parses the shared settings, and those that each rule declares. */
#pragma once

#include "model/settings.h"

/* Gives every setting its default value. */
void settings_init(struct settings *settings);
/* Parses `value` for the setting `name`. Returns false and sets `error` if either is invalid. */
bool settings_set(struct settings *settings, const char *name, const char *value,
                  struct error *error);
/* Returns the setting at `index`, or NULL past the last one. */
const struct setting_help *settings_get_help(size_t index);
void settings_free(struct settings *settings);
