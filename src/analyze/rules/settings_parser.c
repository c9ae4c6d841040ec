#include "analyze/rules/settings_parser.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyze/findings/advice/advice.h"
#include "analyze/rules/rule_registry.h"
#include "base/memory.h"
#include "base/spelling.h"

enum { FINDING_ID_LENGTH = 6 };

#define SHARED(type, name, field, default_value, text)                                             \
    THRESHOLD(type, name, settings, thresholds.field, default_value, text)

static const struct setting shared_settings[] = {
    {{"rtt", "TIME", "restate savings for a network with this round-trip time", NULL, false},
     SETTING_TIME,
     offsetof(struct settings, rtt)},
    {{"library", "NAME", "write fixes for this client library", NULL, false}, SETTING_LIBRARY, 0},
    {{"ignore", "RULE[:PATTERN]|ID|PATH", "silence findings (repeatable)", NULL, false},
     SETTING_IGNORE,
     0},
    SHARED(COUNT, "loop-repeats", loop_repeats, "5", "iterations that make a loop"),
    SHARED(COUNT, "loop-batch", loop_batch, "10",
           "keys or commands per round trip that count as batched"),
    SHARED(TIME, "loop-gap", loop_gap, "100ms", "longest pause within a loop or sequence"),
    SHARED(SHARE, "loop-wait-share", loop_wait_share, "20%",
           "least share of a loop's time that is waiting"),
    SHARED(COUNT, "sequence-steps", sequence_steps, "3",
           "commands that make a pipeline opportunity"),
    SHARED(COUNT, "sequence-repeats", sequence_repeats, "5",
           "times that a sequence or a read-modify-write must recur"),
    SHARED(COUNT, "batch-keys", batch_keys, "1000",
           "keys or elements above which a batch is oversized"),
    SHARED(COUNT, "pipeline-commands", pipeline_commands, "10000",
           "commands above which a pipeline is oversized"),
    SHARED(COUNT, "pipeline-commands-info", pipeline_commands_info, "1000",
           "commands above which a pipeline gets a note"),
    SHARED(SIZE, "payload-size", payload_size, "1MiB",
           "bytes above which a request or reply is big"),
    SHARED(COUNT, "collection-elements", collection_elements, "5000",
           "elements above which a collection that is read whole is big"),
    SHARED(TIME, "stall-time", stall_time, "10ms", "server time that makes a stall"),
    SHARED(TIME, "unread-time", unread_time, "200ms",
           "time with a zero window that makes a slow reader"),
    SHARED(COUNT, "poll-calls", poll_calls, "20", "calls with no new result that make polling"),
    SHARED(COUNT, "habit-repeats", habit_repeats, "10",
           "times that a probe, repeated read, split object or redirect must recur"),
    SHARED(TIME, "warning-saving", warning_saving, "100ms", "saving that makes a warning"),
    SHARED(COUNT, "warning-round-trips", warning_round_trips, "25",
           "avoidable round trips that make a warning"),
    {.offset = 0},
};

/* Returns the setting at `index` among all settings, or NULL past the last one. Sets `*table_index`
 * to 0 for a shared setting, and otherwise to its rule's index plus 1. */
static const struct setting *get_setting(size_t index, size_t *table_index)
{
    for (*table_index = 0; *table_index <= RULE_COUNT; ++*table_index) {
        const struct setting *setting =
            *table_index ? rule_registry_get_rule(*table_index - 1)->settings : shared_settings;
        for (; setting && setting->help.name; setting++)
            if (index-- == 0)
                return setting;
    }
    return NULL;
}

const struct setting_help *settings_get_help(size_t index)
{
    size_t table_index = 0;
    const struct setting *setting = get_setting(index, &table_index);
    return setting ? &setting->help : NULL;
}

/* parse_duration() reads a bare number as seconds, which is seldom meant here. */
static bool set_time(nanos *time, const char *value, struct error *error)
{
    const bool has_unit = value[strspn(value, "0123456789.")] != '\0';
    return (parse_duration(value, time) && (has_unit || *time == 0) && *time <= 3600 * SECOND) ||
           error_set(error, "'%s' is not a time with a unit, such as 500us or 2ms, of up to 1h",
                     value);
}

static bool set_library(struct settings *settings, const char *value, struct error *error)
{
    struct text names = {0};
    settings->library = NULL;
    for (size_t i = 0; advice_get_library_name(i); i++) {
        text_printf(&names, "%s%s", i ? ", " : "", advice_get_library_name(i));
        if (strcasecmp(value, advice_get_library_name(i)) == 0)
            settings->library = advice_get_library_name(i);
    }
    if (!settings->library)
        error_set(error, "'%s' is not one of %s", value, text_get_string(&names));
    text_free(&names);
    return settings->library;
}

static bool add_ignored(struct settings *settings, const char *value, struct error *error)
{
    bool is_known = strlen(value) == FINDING_ID_LENGTH &&
                    strspn(value, "0123456789abcdefABCDEF") == FINDING_ID_LENGTH;
    struct label rule_name;
    snprintf(rule_name.text, sizeof rule_name.text, "%.*s", (int)strcspn(value, ":"), value);
    struct spelling spelling = {.input = rule_name.text};
    for (size_t i = 0; i < RULE_COUNT; i++) {
        is_known |= strcasecmp(rule_name.text, rule_registry_get_rule(i)->info.name) == 0;
        spelling_add_candidate(&spelling, rule_registry_get_rule(i)->info.name);
    }
    if (!is_known && !strpbrk(rule_name.text, "/."))
        return error_set(error, "'%s' is neither a rule nor a finding's id%s", rule_name.text,
                         spelling_format_hint(&spelling, "").text);
    settings->ignored =
        memory_resize((void *)settings->ignored, settings->ignored_count + 1, sizeof(char *));
    settings->ignored[settings->ignored_count++] = memory_copy_string(value);
    return true;
}

static bool set_value(struct settings *settings, enum setting_type type, void *field,
                      const char *value, struct error *error)
{
    const uint64_t *count = field;
    switch (type) {
    case SETTING_COUNT:
        return (parse_count(value, field) && *count > 0 && *count <= UINT32_MAX) ||
               error_set(error, "'%s' is not a whole number from 1 to 4294967295", value);
    case SETTING_SIZE:
        return parse_size(value, field) ||
               error_set(error, "'%s' is not a size such as 512KiB or 2MiB", value);
    case SETTING_TIME:
        return set_time(field, value, error);
    case SETTING_SHARE:
        return parse_ratio(value, field) ||
               error_set(error, "'%s' is not a share such as 25%% or 0.25", value);
    case SETTING_LIBRARY:
        return set_library(settings, value, error);
    case SETTING_IGNORE:
        break;
    }
    return add_ignored(settings, value, error);
}

bool settings_set(struct settings *settings, const char *name, const char *value,
                  struct error *error)
{
    size_t table_index = 0;
    const struct setting *setting = NULL;
    for (size_t i = 0; (setting = get_setting(i, &table_index)); i++)
        if (strcmp(name, setting->help.name) == 0) {
            char *owner = table_index ? settings->rule_settings[table_index - 1] : settings;
            return set_value(settings, setting->type, owner + setting->offset, value, error);
        }
    return error_set(error, "there is no setting '%s'", name);
}

void settings_init(struct settings *settings)
{
    *settings = (struct settings){.rtt = NO_TIME,
                                  .rule_settings = memory_allocate(RULE_COUNT, sizeof(void *))};
    for (size_t i = 0; i < RULE_COUNT; i++)
        settings->rule_settings[i] = memory_allocate(1, rule_registry_get_rule(i)->settings_size);
    struct error error;
    const struct setting_help *help = NULL;
    for (size_t i = 0; (help = settings_get_help(i)); i++)
        if (help->default_value)
            settings_set(settings, help->name, help->default_value, &error);
}

void settings_free(struct settings *settings)
{
    for (size_t i = 0; settings->rule_settings && i < RULE_COUNT; i++)
        free(settings->rule_settings[i]);
    free((void *)settings->rule_settings);
    for (size_t i = 0; i < settings->ignored_count; i++)
        free(settings->ignored[i]);
    free((void *)settings->ignored);
}
