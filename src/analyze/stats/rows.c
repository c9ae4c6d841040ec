#include "analyze/stats/rows.h"

#include <stdlib.h>

#include "base/memory.h"
#include "privacy/privacy.h"

enum { MAX_PATTERN_ROWS = 1000, MAX_KEY_ROWS = 200, MAX_LISTED_COMMANDS = 3 };

static const char other_name[] = "(other)";

/* One contribution to the row called `name`. */
struct row_part {
    const char *name;
    const struct counters *counters;
    const struct command *command;   /* for commands and patterns */
    const struct network_path *path; /* for peers; NULL in the part for all other paths */
    uint64_t client_serial;          /* separates the clients of one host */
};

/* The parts that have one name, ordered by calls, and their sum. */
struct row_group {
    const struct row_part *parts;
    size_t part_count;
    uint64_t calls;
    struct traffic traffic;
};

const char *format_client(const struct client *client, struct arena *arena)
{
    return arena_copy_string(arena, format_address(&client->address).text);
}

const char *format_masked_key(struct bytes key, bool show_values, struct arena *arena)
{
    struct text text = {0};
    privacy_add_key(&text, key, show_values);
    return arena_move_text(arena, &text);
}

const char *format_library(const char *library, const char *version, struct arena *arena)
{
    struct text text = {0};
    text_add_escaped(&text, bytes_from_string(library));
    if (library[0] && version[0]) {
        text_add_char(&text, ' ');
        text_add_escaped(&text, bytes_from_string(version));
    }
    return arena_move_text(arena, &text);
}

/* `shape` is NULL if it was evicted. */
static const char *format_pattern(struct shape *shape, bool show_values, struct arena *arena)
{
    if (!shape)
        return other_name;
    struct text text = {0};
    shape_add_pattern(&text, shape_resolve(shape), show_values);
    return arena_move_text(arena, &text);
}

static int compare_rows_of_parts(const struct row_part *first, const struct row_part *second)
{
    const int order = strcmp(first->name, second->name);
    return order ? order : COMPARE(first->client_serial, second->client_serial);
}

static int compare_parts(const void *a, const void *b)
{
    const struct row_part *first = a;
    const struct row_part *second = b;
    const int order = compare_rows_of_parts(first, second);
    return order ? order : COMPARE(second->counters->total.calls, first->counters->total.calls);
}

static int compare_groups(const void *a, const void *b)
{
    const struct row_group *first = a;
    const struct row_group *second = b;
    const int order = COMPARE(second->calls, first->calls);
    return order ? order : compare_rows_of_parts(first->parts, second->parts);
}

/* Returns the `max_groups` groups with the most calls, in order. `*count` is the number of `parts`
 * on entry and the number of groups on return. */
static struct row_group *group_parts(struct row_part *parts, size_t *count, size_t max_groups,
                                     int64_t first_epoch, struct arena *arena)
{
    qsort(parts, *count, sizeof *parts, compare_parts);
    struct row_group *groups = arena_allocate(arena, *count, sizeof *groups);
    size_t group_count = 0;
    for (size_t start = 0, end = 0; start < *count; start = end) {
        uint64_t calls = 0;
        for (; end < *count && compare_rows_of_parts(&parts[end], &parts[start]) == 0; end++)
            calls += counters_get_call_count(parts[end].counters, first_epoch);
        if (calls)
            groups[group_count++] = (struct row_group){
                .parts = parts + start, .part_count = end - start, .calls = calls};
    }
    qsort(groups, group_count, sizeof *groups, compare_groups);
    *count = MIN(group_count, max_groups);
    for (struct row_group *group = groups; group < groups + *count; group++) {
        struct counter_sum sum = {0};
        for (size_t i = 0; i < group->part_count; i++)
            counter_sum_add(&sum, group->parts[i].counters, first_epoch);
        group->traffic = counter_sum_get_traffic(&sum, arena);
    }
    return groups;
}

static const char *format_commands(const struct row_group *group, struct arena *arena)
{
    struct text text = {0};
    const struct command *listed[MAX_LISTED_COMMANDS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < group->part_count && count < MAX_LISTED_COMMANDS; i++) {
        const struct command *command = group->parts[i].command;
        if (command == listed[0] || command == listed[1])
            continue;
        text_printf(&text, "%s%s", count ? ", " : "", command->name);
        listed[count++] = command;
    }
    return arena_move_text(arena, &text);
}

/* Returns one part for each resolved shape and for the evicted shapes of each command. Its name is
 * the pattern, or NULL for a shape without a key. */
static struct row_part *collect_shape_parts(const struct row_source *source, size_t *count,
                                            struct arena *arena)
{
    const struct resolved_stats *resolved = source->resolved_stats;
    const struct shape_stats_table *table = &source->stats->shapes;
    const size_t evicted_count = table->evicted_shape_count ? COUNT_OF(table->evicted) : 0;
    struct row_part *parts = arena_allocate(arena, resolved->count + evicted_count, sizeof *parts);
    for (size_t i = 0; i < resolved->count; i++) {
        const struct shape_stats *stats = resolved->by_index[i].stats;
        if (!stats || !counters_get_call_count(&stats->counters, source->first_epoch))
            continue;
        struct shape *shape = shape_table_get_shape_at(source->shapes, i);
        const bool has_key = shape->pattern || shape->overflow;
        parts[(*count)++] =
            (struct row_part){has_key ? format_pattern(shape, source->show_values, arena) : NULL,
                              &stats->counters, shape->command, NULL, 0};
    }
    for (size_t i = 0; i < evicted_count; i++)
        if (table->evicted[i])
            parts[(*count)++] = (struct row_part){other_name, table->evicted[i],
                                                  table->evicted_commands[i], NULL, 0};
    return parts;
}

static void export_shape_rows(const struct row_source *source, struct snapshot *snapshot)
{
    struct arena *arena = &snapshot->arena;
    size_t part_count = 0;
    struct row_part *patterns = collect_shape_parts(source, &part_count, arena);
    struct row_part *commands = arena_allocate(arena, part_count, sizeof *commands);
    struct counter_sum total = {0};
    for (size_t i = 0; i < part_count; i++) {
        const struct row_part part = patterns[i];
        const uint64_t calls = counter_sum_add(&total, part.counters, source->first_epoch);
        if (part.command->id == COMMAND_ENCRYPTED)
            snapshot->inferred_calls += calls;
        else
            commands[snapshot->command_count++] =
                (struct row_part){part.command->name, part.counters, part.command, NULL, 0};
        if (part.name)
            patterns[snapshot->pattern_count++] = part;
    }
    snapshot->total = counter_sum_get_traffic(&total, arena);

    const struct row_group *groups =
        group_parts(commands, &snapshot->command_count, SIZE_MAX, source->first_epoch, arena);
    snapshot->commands = arena_allocate(arena, snapshot->command_count, sizeof *snapshot->commands);
    for (size_t i = 0; i < snapshot->command_count; i++)
        snapshot->commands[i] = (struct command_row){
            arena_copy_string(arena, groups[i].parts->name), groups[i].traffic};

    groups = group_parts(patterns, &snapshot->pattern_count, MAX_PATTERN_ROWS, source->first_epoch,
                         arena);
    if (snapshot->pattern_count == MAX_PATTERN_ROWS)
        capture_status_add_diagnostic(
            &snapshot->capture_status, DIAGNOSTIC_INFO, "pattern-rows", MAX_PATTERN_ROWS,
            "only the %s most used key patterns are listed", format_count(MAX_PATTERN_ROWS).text);
    snapshot->patterns = arena_allocate(arena, snapshot->pattern_count, sizeof *snapshot->patterns);
    for (size_t i = 0; i < snapshot->pattern_count; i++)
        snapshot->patterns[i] = (struct pattern_row){
            groups[i].parts->name, format_commands(&groups[i], arena), groups[i].traffic};
}

/* Returns the path with `index` if it has counters of its own, and otherwise NULL. */
static const struct network_path *get_counted_path(const struct row_source *source, size_t index)
{
    const bool is_counted = index < MIN(source->peers->path_index_count, MAX_PATHS) &&
                            source->stats->path_counters[index];
    return is_counted ? source->peers->paths[index] : NULL;
}

static const char *format_client_libraries(const struct client *client, struct arena *arena)
{
    struct text text = {0};
    for (size_t i = 0; i < MAX_CLIENT_LIBRARIES && client->libraries[i].name[0]; i++)
        text_printf(&text, "%s%s", i ? ", " : "",
                    format_library(client->libraries[i].name, client->libraries[i].version, arena));
    return arena_move_text(arena, &text);
}

static struct peer_row create_peer_row(const struct row_source *source,
                                       const struct row_group *group, bool is_client,
                                       struct arena *arena)
{
    const struct network_path *busiest = group->parts->path;
    struct peer_row row = {.address = group->parts->name,
                           .name = "",
                           .library = "",
                           .rtt =
                               busiest && path_get_rtt(busiest) ? path_get_rtt(busiest) : NO_TIME,
                           .traffic = group->traffic};
    for (size_t i = 0; i < group->part_count; i++)
        row.connections +=
            busiest ? group->parts[i].path->connection_count
                    : traffic_stats_count_other_connections(source->stats, source->peers);
    if (busiest && is_client) {
        const struct client *client = busiest->client;
        if (client->named_connection_count >= row.connections)
            row.name =
                format_masked_key(bytes_from_string(client->name), source->show_values, arena);
        row.library = format_client_libraries(client, arena);
        row.process = client->process;
    }
    return row;
}

static struct peer_row *create_peer_rows(const struct row_source *source, bool of_clients,
                                         size_t *count, struct arena *arena)
{
    static const struct counters no_calls;
    const size_t index_count = MIN(source->peers->path_index_count, MAX_PATHS);
    struct counters *const *counters = source->stats->path_counters;
    struct row_part *parts = arena_allocate(arena, index_count + 1, sizeof *parts);
    for (size_t i = 0; i < index_count; i++) {
        const struct network_path *path = source->peers->paths[i];
        if (!path)
            continue;
        const struct label name = of_clients ? format_address(&path->client->address)
                                             : format_endpoint(&path->server->endpoint);
        parts[(*count)++] = (struct row_part){arena_copy_string(arena, name.text),
                                              counters[i] ? counters[i] : &no_calls, NULL, path,
                                              of_clients ? path->client->serial : 0};
    }
    if (counters[MAX_PATHS])
        parts[(*count)++] = (struct row_part){other_name, counters[MAX_PATHS], NULL, NULL, 0};
    const struct row_group *groups =
        group_parts(parts, count, SIZE_MAX, source->first_epoch, arena);
    struct peer_row *rows = arena_allocate(arena, *count, sizeof *rows);
    for (size_t i = 0; i < *count; i++)
        rows[i] = create_peer_row(source, &groups[i], of_clients, arena);
    return rows;
}

/* Takes the RTT of the path with the most round trips. */
static void export_typical_rtt(const struct row_source *source, struct savings_summary *savings)
{
    savings->rtt = NO_TIME;
    uint64_t max_round_trips = 0;
    for (size_t i = 0; i < source->peers->path_index_count; i++) {
        const struct network_path *path = get_counted_path(source, i);
        if (!path || !path_get_rtt(path))
            continue;
        const uint64_t round_trips = source->stats->path_counters[i]->total.sums.round_trips;
        if (round_trips > max_round_trips) {
            max_round_trips = round_trips;
            savings->rtt = path_get_rtt(path);
            savings->rtt_is_bound = path_rtt_is_bound(path);
        }
    }
}

struct ranked_key {
    uint64_t rank;
    const struct key_slot *slot;
    const struct key_details *details;
};

static int compare_ranks(const void *a, const void *b)
{
    const struct ranked_key *first = a;
    const struct ranked_key *second = b;
    const int order = COMPARE(second->rank, first->rank);
    return order ? order : COMPARE(first->slot->hash, second->slot->hash);
}

static struct key_row *create_key_rows(const struct row_source *source, struct ranked_key *keys,
                                       size_t *count, struct arena *arena)
{
    qsort(keys, *count, sizeof *keys, compare_ranks);
    *count = MIN(*count, MAX_KEY_ROWS);
    struct key_row *rows = arena_allocate(arena, *count, sizeof *rows);
    for (size_t i = 0; i < *count; i++) {
        const struct key_details *details = keys[i].details;
        const struct bytes key = {details->bytes, details->size};
        struct shape *shape = shape_table_get_shape(source->shapes, details->shape);
        rows[i] = (struct key_row){format_masked_key(key, source->show_values, arena),
                                   format_pattern(shape, source->show_values, arena),
                                   keys[i].slot->calls, keys[i].slot->bytes, details->largest};
    }
    return rows;
}

static void export_key_rows(const struct row_source *source, struct snapshot *snapshot)
{
    const struct top_keys *top = &source->stats->keys;
    struct arena *arena = &snapshot->arena;
    struct ranked_key *keys = memory_allocate(KEY_SLOT_COUNT, sizeof *keys);
    for (size_t i = 0; i < KEY_SLOT_COUNT; i++)
        if (top_keys_get_details(top, i))
            keys[snapshot->hot_key_count++] =
                (struct ranked_key){top->slots[i].calls, &top->slots[i], top->details[i]};
    snapshot->hot_keys = create_key_rows(source, keys, &snapshot->hot_key_count, arena);

    for (size_t i = 0; i < MAX_BIG_KEYS; i++) {
        const struct key_slot *big = &top->big[i];
        const struct key_slot *hot = &top->slots[big->hash % KEY_SLOT_COUNT];
        if (big->calls)
            keys[snapshot->big_key_count++] =
                (struct ranked_key){top->big_details[i].largest,
                                    hot->hash == big->hash && hot->calls > big->calls ? hot : big,
                                    &top->big_details[i]};
    }
    snapshot->big_keys = create_key_rows(source, keys, &snapshot->big_key_count, arena);
    free(keys);
}

void rows_export(const struct row_source *source, struct snapshot *snapshot)
{
    export_shape_rows(source, snapshot);
    snapshot->clients = create_peer_rows(source, true, &snapshot->client_count, &snapshot->arena);
    snapshot->servers = create_peer_rows(source, false, &snapshot->server_count, &snapshot->arena);
    export_typical_rtt(source, &snapshot->savings);
    export_key_rows(source, snapshot);
}
