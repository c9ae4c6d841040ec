#include "report/dump/filter.h"

#include "base/glob.h"
#include "model/arguments.h"
#include "privacy/privacy.h"

static bool match_any_pattern(struct dump_pattern_list patterns, const char *string)
{
    for (size_t i = 0; i < patterns.count; i++)
        if (glob_matches(patterns.items[i], bytes_from_string(string)))
            return true;
    return false;
}

/* Tries `key` both unmasked and masked, since users copy keys from code and from reports. */
static bool match_key(struct dump_pattern_list patterns, struct bytes key, struct text *scratch)
{
    for (int masked = 0; masked <= 1; masked++) {
        scratch->size = 0;
        privacy_add_key(scratch, key, !masked);
        if (match_any_pattern(patterns, text_get_string(scratch)))
            return true;
    }
    return false;
}

static bool is_finding_client(const struct finding *finding, const char *host)
{
    const struct dump_pattern_list hosts = {finding->clients, finding->client_count};
    return hosts.count == 0 || hosts.count < finding->host_count || match_any_pattern(hosts, host);
}

/* A container is listed by a short id, so a pattern may be a prefix of it, or the full id. */
static bool match_process(struct dump_pattern_list patterns, const struct process_info *process,
                          struct text *scratch)
{
    enum { MIN_ID_PREFIX = 4 };
    for (size_t i = 0; i < patterns.count; i++) {
        const size_t length = MIN(strlen(patterns.items[i]), strlen(process->container));
        if (length >= MIN_ID_PREFIX && strncmp(patterns.items[i], process->container, length) == 0)
            return true;
    }
    scratch->size = 0;
    text_add_decimal(scratch, process->pid);
    return match_any_pattern(patterns, text_get_string(scratch)) ||
           match_any_pattern(patterns, process->name);
}

bool dump_filter_match_connection(const struct dump_filter *filter,
                                  const struct connection *connection, struct text *scratch)
{
    const struct label host = format_address(&connection->client.address);
    if (filter->finding && !is_finding_client(filter->finding, host.text))
        return false;
    return filter->clients.count == 0 || match_any_pattern(filter->clients, host.text) ||
           match_any_pattern(filter->clients, format_endpoint(&connection->client).text) ||
           (connection->process.pid &&
            match_process(filter->clients, &connection->process, scratch)) ||
           (connection->name[0] &&
            match_key(filter->clients, bytes_from_string(connection->name), scratch));
}

/* `pattern` may name a subcommand as "client setname" or, as Redis does, "client|setname". */
static bool match_command_name(const char *pattern, const char *name)
{
    const size_t size = strcspn(pattern, " |");
    if (strncasecmp(pattern, name, size) != 0 || (name[size] != '\0' && name[size] != ' '))
        return false;
    return pattern[size] == '\0' ||
           (name[size] && strcasecmp(pattern + size + 1, name + size + 1) == 0);
}

static bool has_command(struct dump_pattern_list patterns, const struct command *command)
{
    for (size_t i = 0; i < patterns.count; i++)
        if (match_command_name(patterns.items[i], command->name))
            return true;
    return false;
}

static bool has_key(struct dump_pattern_list patterns, const struct exchange *exchange,
                    struct text *scratch)
{
    if (exchange->key_count <= 1)
        return exchange->key_count && match_key(patterns, exchange_get_key(exchange), scratch);
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    for (size_t i = 0; i < arguments.count; i++)
        if (arguments.roles[i] == ARGUMENT_KEY && match_key(patterns, arguments.values[i], scratch))
            return true;
    return false;
}

/* False if a more specific pattern of `snapshot` matches `key`: user:1:profile matches "user:*" but
 * belongs to "user:*:profile". A `pattern` that `snapshot` does not list stands for several. */
static bool is_key_of_pattern(const struct snapshot *snapshot, const char *pattern,
                              struct bytes key, struct text *scratch)
{
    if (!match_key((struct dump_pattern_list){&pattern, 1}, key, scratch))
        return false;
    const struct bytes shown = bytes_from_string(text_get_string(scratch));
    bool is_listed = false;
    bool has_narrower_match = false;
    for (size_t i = 0; i < snapshot->pattern_count; i++) {
        const char *other = snapshot->patterns[i].pattern;
        is_listed |= strcmp(other, pattern) == 0;
        has_narrower_match =
            has_narrower_match ||
            (glob_matches(other, shown) && glob_matches(pattern, bytes_from_string(other)) &&
             !glob_matches(other, bytes_from_string(pattern)));
    }
    return !is_listed || !has_narrower_match;
}

static bool runs_same_script(const struct exchange *a, const struct exchange *b)
{
    struct arguments a_arguments;
    struct arguments b_arguments;
    exchange_get_arguments(a, &a_arguments);
    exchange_get_arguments(b, &b_arguments);
    return a_arguments.count > 1 && b_arguments.count > 1 &&
           bytes_equal(a_arguments.values[1], b_arguments.values[1]);
}

static bool match_step(const struct snapshot *snapshot, const struct step *step,
                       const struct exchange *exchange, struct text *scratch)
{
    if (!step->command || strcmp(step->command, exchange->command->name) != 0)
        return false;
    if ((exchange->command->flags & COMMAND_RUNS_SCRIPT) && step->raw &&
        !runs_same_script(step->raw, exchange))
        return false;
    return !step->pattern ||
           (exchange->key_count &&
            is_key_of_pattern(snapshot, step->pattern, exchange_get_key(exchange), scratch));
}

static bool match_finding(const struct dump_filter *filter, const struct exchange *exchange,
                          struct text *scratch)
{
    const struct finding *finding = filter->finding;
    if (exchange->replied_at < finding->first_seen || exchange->sent_at > finding->last_seen)
        return false;
    for (size_t i = 0; i < finding->step_count; i++)
        if (match_step(filter->snapshot, &finding->steps[i], exchange, scratch))
            return true;
    return false;
}

void dump_filter_select_finding(struct dump_filter *filter, const struct snapshot *snapshot,
                                const struct finding *finding, const struct thresholds *thresholds)
{
    filter->snapshot = snapshot;
    filter->finding = finding;
    switch (finding->rule->dump_criterion) {
    case DUMP_ALL:
        break;
    case DUMP_ERRORS:
        filter->only_errors = true;
        break;
    case DUMP_ABOVE_BATCH_KEYS:
        filter->min_arguments = thresholds->batch_keys;
        break;
    case DUMP_ABOVE_PAYLOAD_SIZE:
        filter->min_size = MAX(filter->min_size, thresholds->payload_size);
        break;
    case DUMP_ABOVE_STALL_TIME:
        filter->min_latency = MAX(filter->min_latency, thresholds->stall_time);
        break;
    }
}

bool dump_filter_match_exchange(const struct dump_filter *filter, const struct exchange *exchange,
                                struct text *scratch)
{
    if (filter->min_latency && exchange_get_latency(exchange) < filter->min_latency)
        return false;
    if (MAX(exchange->request_bytes, exchange->reply_bytes) < filter->min_size)
        return false;
    if (exchange->argument_count < filter->min_arguments)
        return false;
    if (filter->only_errors && exchange->reply_errors == 0)
        return false;
    if (filter->commands.count && !has_command(filter->commands, exchange->command))
        return false;
    if (filter->keys.count && !has_key(filter->keys, exchange, scratch))
        return false;
    return !filter->finding || match_finding(filter, exchange, scratch);
}
