/* The template language in which fixes are written; doc/fixes.md describes it. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* The sections of some template files and the parameters bound so far. A context is immutable. It
 * and all that is derived from it are allocated in one arena. */
struct template_context;

/* A list value has one item per line. A NULL value leaves the parameter unbound. */
struct template_parameter {
    const char *name, *value;
};

/* `files` is a NULL-terminated array of template texts, in the order in which to search them. */
const struct template_context *template_create_context(struct arena *arena,
                                                       const char *const *files);

/* Returns `parent` with one more parameter, which shadows any earlier one of that `name`. */
const struct template_context *template_bind(const struct template_context *parent,
                                             const char *name, const char *value);
const struct template_context *template_bind_all(const struct template_context *parent,
                                                 const struct template_parameter *parameters,
                                                 size_t count);

/* Renders the first section called `name` whose conditions hold. Returns NULL if there is none, or
 * if one of its placeholders is undefined. Parameter values are copied and never expanded. */
const char *template_render(const struct template_context *context, const char *name);

struct arena *template_get_arena(const struct template_context *context);

/* Returns `list` with `item` appended; the empty list is "". An empty `item` is omitted. Returns
 * NULL if `list` or `item` is NULL, so one undefined item makes the list undefined. */
const char *template_append_item(struct arena *arena, const char *list, const char *item);

static inline const char *template_format_flag(bool value)
{
    return value ? "yes" : "no";
}
