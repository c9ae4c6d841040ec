#include "cli/config_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ini.h>

#include "base/spelling.h"
#include "io/input.h"

enum { MAX_FILE_SIZE = 1 << 20 };

struct config_loader {
    const struct option_table *table;
    struct cli_options *options;
    struct error error; /* of the first invalid entry */
    bool failed;
};

/* Only Debian's build of inih can be configured at run time. With the defaults of other builds, a
 * line must be unindented and shorter than 200 bytes, and only ; starts an inline comment. */
static void configure_inih(void)
{
#ifdef HAVE_INIH_OPTIONS
    static char comment_prefixes[] = "#;";
    ini_inline_comment_prefixes = comment_prefixes;
    ini_allow_multiline = false;
    ini_stop_on_first_error = true;
    ini_use_stack = false;
    ini_max_line = ini_initial_alloc = MAX_FILE_SIZE + 3; /* with CR, LF and NUL */
#endif
}

/* "--Batch_Keys" becomes "batch-keys". */
static const char *normalize_name(const char *name, struct arena *arena)
{
    char *result = arena_copy_string(arena, name + strspn(name, "-"));
    for (char *character = result; *character; character++)
        *character = (char)(*character == '_' ? '-' : tolower((uint8_t)*character));
    return result;
}

static const char *copy_unquoted(const char *value, struct arena *arena)
{
    const size_t length = strlen(value);
    const bool quoted = length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0];
    return quoted ? arena_printf(arena, "%.*s", (int)length - 2, value + 1)
                  : arena_copy_string(arena, value);
}

static bool apply_entry(struct config_loader *loader, const char *name, const char *value)
{
    struct error *error = &loader->error;
    struct spelling spelling = {.input = name};
    for (size_t i = 0; i < loader->table->count; i++) {
        const struct option_spec *spec = &loader->table->specs[i];
        if (strcmp(spec->name, name) == 0 && !spec->allowed_in_config)
            return error_set(error, "--%s belongs on the command line", name);
        if (strcmp(spec->name, name) == 0)
            return option_apply(spec, value, loader->options, error) ||
                   error_set(error, "%s: %s", name, error->message);
        if (spec->allowed_in_config)
            spelling_add_candidate(&spelling, spec->name);
    }
    return error_set(error, "unknown setting '%s'%s", name,
                     spelling_format_hint(&spelling, "").text);
}

static int handle_entry(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    struct config_loader *loader = context;
    struct arena *arena = &loader->options->arena;
    loader->failed = loader->failed ||
                     !apply_entry(loader, normalize_name(name, arena), copy_unquoted(value, arena));
    return !loader->failed;
}

/* Returns the text of the file at `path`, or NULL with the cause in `error`. */
static char *read_text(const char *path, struct arena *arena, struct error *error)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        error_set(error, "%s", strerror(errno));
        return NULL;
    }
    struct input input;
    input_open(&input, descriptor);
    const struct bytes content = input_fill_to(&input, MAX_FILE_SIZE + 1);
    const char *cause = *input.error.message                       ? input.error.message
                        : memchr(content.data, '\0', content.size) ? "it is not text"
                        : content.size > MAX_FILE_SIZE             ? "it is larger than 1 MiB"
                                                                   : NULL;
    char *text = cause ? NULL : arena_copy_string(arena, (const char *)content.data);
    if (cause)
        error_set(error, "%s", cause);
    input_close(&input);
    return text;
}

bool config_file_load(const char *path, const struct option_table *table,
                      struct cli_options *options, struct error *error)
{
    char *text = read_text(path, &options->arena, error);
    if (!text)
        return error_set(error, "cannot read the config file %s: %s", path, error->message);
    /* inih does not end a line at a lone CR. */
    for (char *end = text; (end = strchr(end, '\r')); end++)
        if (end[1] != '\n')
            *end = '\n';
    configure_inih();
    struct config_loader loader = {.table = table, .options = options};
    const int line_number = ini_parse_string(text, handle_entry, &loader);
    return line_number == 0 ||
           error_set(error, "%s:%d: %s", path, line_number,
                     loader.failed ? loader.error.message : "expected NAME = VALUE");
}
