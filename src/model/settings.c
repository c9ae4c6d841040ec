#include "model/settings.h"

#include "base/glob.h"

static bool entry_matches(const char *entry, const struct finding *finding)
{
    const struct bytes rule_name = {(const uint8_t *)entry, strcspn(entry, ":")};
    if (!bytes_equal_ignore_case(rule_name, finding->rule->name))
        return strcasecmp(entry, finding->id) == 0;
    if (entry[rule_name.size] == '\0')
        return true;
    const char *pattern = entry + rule_name.size + 1;
    for (size_t i = 0; i < finding->step_count; i++) {
        const struct step *step = &finding->steps[i];
        if (glob_matches(pattern, bytes_from_string(step->text)) ||
            (step->pattern && glob_matches(pattern, bytes_from_string(step->pattern))))
            return true;
    }
    return false;
}

bool settings_is_ignored(const struct settings *settings, const struct finding *finding)
{
    for (size_t i = 0; i < settings->ignored_count; i++)
        if (entry_matches(settings->ignored[i], finding))
            return true;
    return false;
}

/* The slash or dot keeps a rule's name, an id or a key pattern such as "*" from being a path. */
static bool path_matches(const char *pattern, const char *file)
{
    if (!strpbrk(pattern, "/."))
        return false;
    pattern += strncmp(pattern, "./", 2) == 0 ? 2 : 0;
    const size_t length = strlen(pattern);
    return length && pattern[length - 1] == '/' ? strncmp(pattern, file, length) == 0
                                                : glob_matches(pattern, bytes_from_string(file));
}

bool settings_ignores_file(const struct settings *settings, const struct rule_info *rule,
                           const char *file)
{
    const size_t name_length = strlen(rule->name);
    for (size_t i = 0; i < settings->ignored_count; i++) {
        const char *entry = settings->ignored[i];
        const bool names_rule =
            strncasecmp(entry, rule->name, name_length) == 0 && entry[name_length] == ':';
        if (path_matches(entry + (names_rule ? name_length + 1 : 0), file))
            return true;
    }
    return false;
}
