#include "engine/server_poller.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "analyze/findings/server_context.h"
#include "base/memory.h"
#include "platform/thread.h"
#include "server/info_query.h"

/* Polling also keeps a server with an idle timeout from closing the connection. */
#define POLL_INTERVAL (5 * SECOND)

struct server_poller {
    const struct source_options *source;
    bool is_live;
    struct info_query query; /* used by one thread at a time */
    struct server_info first_info;
    bool has_first_info;
    /* On a Unix socket, MONITOR cannot tell queries from traffic, so none is sent while it runs. */
    bool avoids_monitor;

    pthread_t thread;
    bool has_thread;
    struct latch stop_requested;

    pthread_mutex_t mutex;          /* guards the members below */
    struct server_info latest_info; /* empty until the second query */
    struct info_query_errors errors;
};

struct server_poller *server_poller_open(const char *url_text, const struct source_options *source,
                                         bool is_live, struct error *error)
{
    struct server_poller *poller = NEW(struct server_poller);
    poller->source = source;
    poller->is_live = is_live;
    pthread_mutex_init(&poller->mutex, NULL);
    latch_init(&poller->stop_requested);
    struct url url;
    if (!url_parse_option(&url, "--server", url_text, &poller->query.arena, error)) {
        server_poller_close(poller);
        return NULL;
    }
    info_query_open(&poller->query, &url);
    poller->avoids_monitor = source->monitor_url && url.socket_path;
    if (poller->avoids_monitor)
        poller->has_first_info = info_query_read_server_info(&poller->query, &poller->first_info);
    return poller;
}

void server_poller_configure_decoder(struct server_poller *poller, struct decoder_options *options)
{
    if (poller)
        options->extra_commands =
            info_query_list_module_commands(&poller->query, &options->extra_command_count);
}

/* Returns the time since the newest input file was written, less 2 s for rounding; 0 if live. */
static nanos get_input_age(const struct source_options *source)
{
    nanos min_age = 0;
    for (size_t i = 0; i < source->file_count; i++) {
        struct stat status;
        if (stat(source->files[i], &status) == 0) {
            const nanos age = clock_read(CLOCK_REALTIME) - (status.st_mtime + 2) * SECOND;
            min_age = i == 0 ? age : MIN(min_age, age);
        }
    }
    return min_age;
}

static void register_clients(struct server_poller *poller, struct analyzer *analyzer)
{
    const struct node_set *nodes = &poller->query.nodes;
    struct endpoint local_endpoint;
    for (size_t i = 0; i < nodes->count; i++)
        if (poller->is_live && server_get_local_endpoint(&nodes->connections[i], &local_endpoint))
            analyzer_exclude_client(analyzer, &local_endpoint);

    const nanos input_age = get_input_age(poller->source);
    size_t count = 0;
    const struct client_list_entry *clients = info_query_list_clients(&poller->query, &count);
    for (const struct client_list_entry *client = clients; client < clients + count; client++) {
        if (client->age < input_age) /* it can only have reused the port of a captured connection */
            continue;
        if (client->is_own) /* behind NAT, its endpoint differs from `local_endpoint` */
            analyzer_exclude_client(analyzer, &client->endpoint);
        else
            analyzer_set_client_metadata(analyzer, &client->endpoint, client->name,
                                         client->library);
    }
}

static void update_info(struct server_poller *poller)
{
    struct server_info info = {0};
    const bool succeeded = info_query_read_server_info(&poller->query, &info);
    pthread_mutex_lock(&poller->mutex);
    poller->errors = poller->query.errors;
    arena_free(succeeded ? &poller->latest_info.arena : &info.arena);
    if (succeeded)
        poller->latest_info = info;
    pthread_mutex_unlock(&poller->mutex);
}

static void *run_poller(void *context)
{
    struct server_poller *poller = context;
    while (!latch_wait(&poller->stop_requested, POLL_INTERVAL))
        update_info(poller);
    return NULL;
}

static void stop_thread(struct server_poller *poller)
{
    latch_set(&poller->stop_requested);
    if (poller->has_thread)
        pthread_join(poller->thread, NULL);
    poller->has_thread = false;
}

void server_poller_start(struct server_poller *poller, struct analyzer *analyzer)
{
    if (!poller)
        return;
    register_clients(poller, analyzer);
    if (!poller->avoids_monitor)
        poller->has_first_info = info_query_read_server_info(&poller->query, &poller->first_info);
    poller->errors = poller->query.errors;
    analyzer_set_server_features(analyzer, (struct server_features){poller->first_info.cluster,
                                                                    poller->first_info.has_msetex});
    poller->has_thread = poller->has_first_info && !poller->avoids_monitor && poller->is_live &&
                         thread_start(&poller->thread, "respscope-poll", run_poller, poller) == 0;
}

void server_poller_finish(struct server_poller *poller)
{
    if (!poller)
        return;
    stop_thread(poller);
    if (poller->has_first_info && poller->is_live)
        update_info(poller);
}

void server_poller_annotate_snapshot(struct server_poller *poller, struct snapshot *snapshot)
{
    if (!poller)
        return;
    pthread_mutex_lock(&poller->mutex);
    const bool has_latest = poller->latest_info.address != NULL;
    const bool has_baseline = has_latest && snapshot->scope == SCOPE_TOTAL;
    if (poller->has_first_info)
        server_context_annotate_snapshot(snapshot,
                                         has_latest ? &poller->latest_info : &poller->first_info,
                                         has_baseline ? &poller->first_info : NULL);
    for (size_t part = 0; part < INFO_PART_COUNT; part++)
        if (poller->errors.text[part][0])
            capture_status_add_diagnostic(&snapshot->capture_status, DIAGNOSTIC_WARNING,
                                          part == INFO_PART_CONNECTION ? "server-unreachable"
                                                                       : "server-refused",
                                          1, "%s", poller->errors.text[part]);
    pthread_mutex_unlock(&poller->mutex);
}

void server_poller_close(struct server_poller *poller)
{
    if (!poller)
        return;
    stop_thread(poller);
    info_query_close(&poller->query);
    arena_free(&poller->first_info.arena);
    arena_free(&poller->latest_info.arena);
    latch_destroy(&poller->stop_requested);
    pthread_mutex_destroy(&poller->mutex);
    free(poller);
}
