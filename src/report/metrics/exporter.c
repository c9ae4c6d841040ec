#include "report/metrics/exporter.h"

#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "report/metrics/exposition.h"
#include "report/metrics/metrics.h"
#include "report/reporter.h"

#define DEFAULT_HOST "127.0.0.1"
#define DEFAULT_PORT "9379"
#define PLAIN_TEXT "text/plain; charset=utf-8"

enum { HOST_SIZE = 256 };

struct listen_address {
    char host[HOST_SIZE];
    const char *port;
};

static bool parse_listen_address(const char *address, struct listen_address *parsed)
{
    uint64_t number = 0;
    const bool bracketed = address[0] == '[';
    const char *host = address + bracketed;
    size_t length = strcspn(host, bracketed ? "]" : ":");
    const char *rest = host + length;
    if (bracketed && *rest++ != ']')
        return false;
    if (*rest && *rest != ':')
        return false;
    parsed->port = *rest ? rest + 1 : DEFAULT_PORT;
    if (parse_count(address, &number)) {
        parsed->port = address;
        length = 0;
    }
    if (length)
        snprintf(parsed->host, sizeof parsed->host, "%.*s", (int)length, host);
    return parse_count(parsed->port, &number) && number <= UINT16_MAX;
}

static int create_listening_socket(const struct addrinfo *candidate)
{
    const int fd = socket(candidate->ai_family, SOCK_STREAM, 0);
    const int enabled = 1;
    if (fd < 0 ||
        (fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 && fcntl(fd, F_SETFL, O_NONBLOCK) == 0 &&
         setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled) == 0 &&
         bind(fd, candidate->ai_addr, candidate->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0))
        return fd;
    const int saved_errno = errno;
    close(fd);
    errno = saved_errno;
    return -1;
}

static void format_bound_address(int fd, struct text *bound)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char host[HOST_SIZE] = "?";
    char port[sizeof "65535"] = "?";
    if (getsockname(fd, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    text_printf(bound, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

/* Returns a listening socket, or -1. Appends the bound address and port to `bound`. */
static int open_listener(const char *address, struct text *bound, struct error *error)
{
    struct listen_address parsed = {DEFAULT_HOST, DEFAULT_PORT};
    if (address && !parse_listen_address(address, &parsed)) {
        error_set(error, "--listen %s: expected ADDR:PORT, such as 0.0.0.0:9379 or [::1]:9379",
                  address);
        return -1;
    }
    const struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *candidates = NULL;
    const int result_code = getaddrinfo(parsed.host, parsed.port, &hints, &candidates);
    if (result_code) {
        error_set(error, "--listen %s: %s", parsed.host, gai_strerror(result_code));
        return -1;
    }
    const int fd = create_listening_socket(candidates);
    if (fd < 0)
        error_set(error, "cannot listen on %s port %s: %s; name another with --listen ADDR:PORT",
                  parsed.host, parsed.port, strerror(errno));
    else
        format_bound_address(fd, bound);
    freeaddrinfo(candidates);
    return fd;
}

enum { MAX_CONNECTIONS = 256, MAX_CONNECTIONS_PER_ADDRESS = 64, IDLE_TIMEOUT_SECONDS = 30 };

/* Creating a snapshot blocks the analyzer, so scrapes within this time share one page. */
#define PAGE_CACHE_TTL (100 * MILLISECOND)

static const struct route {
    const char *path, *content_type;
    report_writer *write_report; /* NULL for the metrics */
} routes[] = {
    {"/metrics", EXPOSITION_CONTENT_TYPE, NULL},
    {"/report", "text/html; charset=utf-8", html_write_report},
    {"/report.json", "application/json", json_write_report},
};

struct cached_page {
    struct text text;
    uint64_t revision;
    nanos rendered_at;
};

struct exporter {
    int socket; /* -1 once `daemon` owns it */
    bool serves_report;
    struct text url;
    struct MHD_Daemon *daemon;

    /* Accessed only by the thread of `daemon`. */
    struct snapshot_feed feed;
    struct metrics metrics;
    struct cached_page pages[COUNT_OF(routes)];
};

static void render_report(report_writer *write_report, const struct snapshot *snapshot,
                          struct text *text)
{
    char *content = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&content, &size);
    if (!stream)
        return;
    write_report(stream, snapshot, &(struct report_options){0});
    if (fclose(stream) == 0)
        text_add_bytes(text, content, size);
    free(content);
}

static const char *get_current_page(struct exporter *exporter, size_t route_index)
{
    struct cached_page *page = &exporter->pages[route_index];
    const struct snapshot_feed *feed = &exporter->feed;
    const uint64_t revision = feed->get_revision(feed->context);
    const bool is_cached = revision == page->revision ||
                           clock_read(CLOCK_MONOTONIC) - page->rendered_at < PAGE_CACHE_TTL;
    if (page->text.size == 0 || !is_cached) {
        struct snapshot *snapshot = feed->create_snapshot(feed->context, SCOPE_TOTAL);
        page->text.size = 0;
        if (routes[route_index].write_report)
            render_report(routes[route_index].write_report, snapshot, &page->text);
        else
            metrics_render(&exporter->metrics, snapshot, &page->text);
        snapshot_free(snapshot);
        page->revision = revision;
        page->rendered_at = clock_read(CLOCK_MONOTONIC);
    }
    return text_get_string(&page->text);
}

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned status,
                                     const char *content_type, const char *body)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    const enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* An MHD_AccessHandlerCallback. */
static enum MHD_Result
handle_request(void *context, struct MHD_Connection *connection, const char *path,
               const char *method, const char *version, const char *upload,
               size_t *upload_size, // NOLINT(readability-non-const-parameter)
               void **request_state)
{
    (void)version;
    (void)upload;
    (void)upload_size;
    (void)request_state;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return send_response(connection, MHD_HTTP_METHOD_NOT_ALLOWED, PLAIN_TEXT,
                             "Only GET and HEAD are served.\n");
    struct exporter *exporter = context;
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (strcmp(path, routes[i].path) != 0)
            continue;
        if (routes[i].write_report && !exporter->serves_report)
            return send_response(
                connection, MHD_HTTP_NOT_FOUND, PLAIN_TEXT,
                "Start respscope export with --serve-report to serve the report.\n");
        return send_response(connection, MHD_HTTP_OK, routes[i].content_type,
                             get_current_page(exporter, i));
    }
    return send_response(connection, strcmp(path, "/") == 0 ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND,
                         PLAIN_TEXT, "respscope serves its metrics at /metrics.\n");
}

struct exporter *exporter_open(const char *address, bool serves_report, struct error *error)
{
    struct exporter *exporter = NEW(struct exporter);
    exporter->serves_report = serves_report;
    text_add_string(&exporter->url, "http://");
    exporter->socket = open_listener(address, &exporter->url, error);
    if (exporter->socket < 0) {
        exporter_free(exporter);
        return NULL;
    }
    text_add_string(&exporter->url, "/metrics");
    return exporter;
}

bool exporter_start(struct exporter *exporter, struct snapshot_feed feed, struct error *error)
{
    exporter->feed = feed;
    exporter->daemon =
        MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, handle_request, exporter,
                         MHD_OPTION_LISTEN_SOCKET, exporter->socket, MHD_OPTION_CONNECTION_LIMIT,
                         (unsigned)MAX_CONNECTIONS, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
                         (unsigned)MAX_CONNECTIONS_PER_ADDRESS, MHD_OPTION_CONNECTION_TIMEOUT,
                         (unsigned)IDLE_TIMEOUT_SECONDS, MHD_OPTION_END);
    exporter->socket = -1;
    return exporter->daemon || error_set(error, "cannot start the HTTP server");
}

const char *exporter_get_url(struct exporter *exporter)
{
    return text_get_string(&exporter->url);
}

void exporter_free(struct exporter *exporter)
{
    if (!exporter)
        return;
    if (exporter->daemon)
        MHD_stop_daemon(exporter->daemon);
    if (exporter->socket >= 0)
        close(exporter->socket);
    metrics_free(&exporter->metrics);
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        text_free(&exporter->pages[i].text);
    text_free(&exporter->url);
    free(exporter);
}
