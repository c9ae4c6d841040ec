/* The client libraries and framework caches that fixes are written for, and their templates. */
#pragma once

#include "analyze/findings/advice/framework.h"
#include "analyze/findings/advice/template.h"

enum { LIBRARY_MAX_MARKERS = 3, LIBRARY_MAX_FILES = 3 };

struct library {
    const char *name;
    /* Substrings of the names that it and its forks report in CLIENT SETINFO. */
    const char *markers[LIBRARY_MAX_MARKERS];
    /* Its template files in search order. Those that all libraries share are searched last. */
    const unsigned char *files[LIBRARY_MAX_FILES];
    /* Set for a framework cache only. */
    framework_key_matcher match_key;
    const char *client_name; /* the library for the application's other commands */
};

/* Bare Redis commands, for any library. */
extern const struct library plain_library;

/* Returns NULL for an `index` past the last library. */
const struct library *library_get_by_index(size_t index);

/* `name` is a library's own name, one from CLIENT SETINFO, or NULL. Returns &plain_library if no
 * library matches. */
const struct library *library_find(const char *name);

/* Binds `library` and `reported`, the list of the libraries that `reported_name` mentions.
 * `reported_name` may be NULL. */
const struct template_context *library_create_context(const struct library *library,
                                                      const char *reported_name,
                                                      struct arena *arena);
