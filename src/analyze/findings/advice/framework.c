#include "analyze/findings/advice/framework.h"

#include "base/ascii.h"
#include "model/arguments.h"

/* `literal` is a string literal, which may contain NUL. */
#define HAS_SIGNATURE(value, literal)                                                              \
    ((value).size >= sizeof(literal) - 1 && memcmp((value).data, literal, sizeof(literal) - 1) == 0)

/* Returns the stored start of the string that `step` wrote or read; empty if there is none. */
static struct bytes get_value(const struct step *step)
{
    if (!step->raw)
        return (struct bytes){0};
    struct arguments arguments;
    exchange_get_arguments(step->raw, &arguments);
    size_t index = 0;
    switch (step->raw->command->id) {
    case COMMAND_GET:
        return exchange_get_reply(step->raw);
    case COMMAND_SET:
    case COMMAND_MSET:
        index = 2;
        break;
    case COMMAND_SETEX:
    case COMMAND_PSETEX:
        index = 3;
        break;
    default:
        break;
    }
    return index && index < arguments.count ? arguments.values[index] : (struct bytes){0};
}

/* Protocols 2 to 5 start with the PROTO opcode and the protocol number. */
static bool is_pickle(struct bytes value)
{
    return value.size > 2 && value.data[0] == 0x80 && value.data[1] >= 2 && value.data[1] <= 5;
}

/* The entry formats of Rails 7.1, 7.0 and 6.1. The last two are Marshal 4.8 dumps. */
static bool is_rails_entry(struct bytes value)
{
    return HAS_SIGNATURE(value, "\x00\x11") || HAS_SIGNATURE(value, "\x00\x04\x08[") ||
           HAS_SIGNATURE(value, "\x04\x08o: ActiveSupport::Cache::Entry");
}

/* serialize() of an array, object or string: a type letter, a colon and a count. */
static bool is_php_serialized(struct bytes value)
{
    return value.size > 2 && value.data[0] && strchr("aOs", value.data[0]) &&
           value.data[1] == ':' && is_digit(value.data[2]);
}

/* Returns the end of the first `marker` in `text`, or NULL. */
static const char *find_marker_end(const char *text, const char *marker)
{
    const char *start = strstr(text, marker);
    return start ? start + strlen(marker) : NULL;
}

/* Keys are KEY_PREFIX:VERSION:key, and KEY_PREFIX is empty by default. With a prefix they look like
 * any "tenant:1:user:7", so they also need a pickled value and a constant version. */
bool framework_match_django_key(const struct step *step, bool is_selected, size_t *prefix_size)
{
    const bool allows_prefix = is_selected || is_pickle(get_value(step));
    for (const char *colon = step->pattern; (colon = strchr(colon, ':')); colon++) {
        const bool has_prefix = colon > step->pattern;
        const size_t version_size = strspn(colon + 1, has_prefix ? "0123456789" : "0123456789*");
        if (has_prefix &&
            (!allows_prefix || memchr(step->pattern, '*', (size_t)(colon - step->pattern))))
            return false;
        if (version_size && colon[1 + version_size] == ':') {
            *prefix_size = (size_t)(colon - step->pattern) + version_size + strlen("::");
            return true;
        }
    }
    return false;
}

/* Keys have no prefix but an optional "namespace:". That is known only before "views/", which
 * starts the keys of fragment caching. */
bool framework_match_rails_key(const struct step *step, bool is_selected, size_t *prefix_size)
{
    const char *views = strstr(step->pattern, "views/");
    const bool is_fragment = views && (views == step->pattern || views[-1] == ':') &&
                             strchr(views + strlen("views/"), '/');
    *prefix_size = is_fragment ? (size_t)(views - step->pattern) : 0;
    return is_selected || is_fragment || is_rails_entry(get_value(step));
}

/* The default prefix is APP_database_APP_cache and then ":" (Laravel 8), "_:" (10) or "_" (11), or
 * APP-database-APP-cache- (later in 12). The connection's part, up to "database", is often unset.
 */
bool framework_match_laravel_key(const struct step *step, bool is_selected, size_t *prefix_size)
{
    static const char *const markers[] = {"_cache:", "_cache_:", "_cache_", "-cache-"};
    const char *pattern = step->pattern;
    const char *end = NULL;
    for (size_t i = 0; i < COUNT_OF(markers); i++) {
        const char *marker_end = find_marker_end(pattern, markers[i]);
        /* Selects the first marker in the key, and of two at one offset the longer. */
        if (marker_end && (!end || marker_end + 1 < end))
            end = marker_end;
    }
    const char *prefix_end = end ? end : pattern;
    const size_t size = (size_t)(prefix_end - pattern);
    *prefix_size = memchr(pattern, '*', size) ? 0 : size;
    if (*prefix_size == 0)
        return is_selected;
    const char *database = strstr(pattern, "database");
    return is_selected || (database && database > pattern && database < end) ||
           bytes_has_prefix(bytes_from_string(pattern), "laravel") ||
           is_php_serialized(get_value(step));
}
