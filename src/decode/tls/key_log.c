#include "decode/tls/key_log.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/memory.h"

enum { READ_SIZE = 16384, MAX_LINE_SIZE = 512, PIPE_TIMEOUT_MS = 500 };

struct logged_session {
    STAILQ_ENTRY(logged_session) by_age;
    uint64_t key;
    struct session_secrets secrets;
};

static void free_session(void *session)
{
    OPENSSL_cleanse(session, sizeof(struct logged_session));
    free(session);
}

static struct session_secrets *get_or_add_secrets(struct key_log *log, const uint8_t *client_random)
{
    const uint64_t key = hash_bytes(client_random, TLS_RANDOM_SIZE);
    struct logged_session *session = map_get(&log->sessions, key);
    if (session)
        return &session->secrets;
    if (log->sessions.count == 0)
        STAILQ_INIT(&log->by_age);
    if (log->sessions.count == MAX_KEY_LOG_SESSIONS) {
        struct logged_session *oldest = STAILQ_FIRST(&log->by_age);
        STAILQ_REMOVE_HEAD(&log->by_age, by_age);
        map_remove(&log->sessions, oldest->key);
        free_session(oldest);
    }
    session = NEW(struct logged_session);
    session->key = key;
    map_put(&log->sessions, key, session);
    STAILQ_INSERT_TAIL(&log->by_age, session, by_age);
    return &session->secrets;
}

static bool parse_hex(const char *digits, struct tls_secret *secret)
{
    size_t size = 0;
    if (!digits || !OPENSSL_hexstr2buf_ex(secret->bytes, MAX_SECRET_SIZE, &size, digits, '\0'))
        return false;
    secret->size = (uint8_t)size;
    return true;
}

/* Parses "LABEL CLIENT_RANDOM SECRET". Comments and other labels are ignored. */
static void add_line(struct key_log *log, struct bytes raw_line)
{
    static const char spaces[] = " \t\r\xef\xbb\xbf\xff\xfe"; /* with byte order marks */
    char line[MAX_LINE_SIZE];
    size_t size = 0;
    for (size_t i = 0; i < raw_line.size && size < sizeof line - 1; i++)
        if (raw_line.data[i]) /* without its zeros, UTF-16 is ASCII */
            line[size++] = (char)raw_line.data[i];
    line[size] = '\0';

    char *remaining = NULL;
    const char *label = strtok_r(line, spaces, &remaining);
    if (!label)
        return;
    const bool master = strcasecmp(label, "CLIENT_RANDOM") == 0;
    const bool client = strcasecmp(label, "CLIENT_TRAFFIC_SECRET_0") == 0;
    const bool server = strcasecmp(label, "SERVER_TRAFFIC_SECRET_0") == 0;
    struct tls_secret random;
    struct tls_secret secret;
    if (!(master || client || server) || !parse_hex(strtok_r(NULL, spaces, &remaining), &random) ||
        random.size != TLS_RANDOM_SIZE || !parse_hex(strtok_r(NULL, spaces, &remaining), &secret) ||
        !(secret.size == MAX_SECRET_SIZE || (secret.size == 32 && !master)))
        return;
    struct session_secrets *secrets = get_or_add_secrets(log, random.bytes);
    if (master)
        secrets->master = secret;
    else
        *(client ? &secrets->client : &secrets->server) = secret;
}

/* Returns what follows the last line end. */
static struct bytes add_complete_lines(struct key_log *log, struct bytes text)
{
    for (const uint8_t *end; text.size && (end = bytes_find_line_end(text));) {
        const size_t size = (size_t)(end - text.data);
        add_line(log, (struct bytes){text.data, size});
        text = (struct bytes){end + 1, text.size - size - 1};
    }
    return text;
}

void key_log_add(struct key_log *log, struct bytes lines)
{
    add_line(log, add_complete_lines(log, lines));
}

/* A restarted program may truncate its log. */
static bool rewind_if_truncated(struct key_log *log)
{
    struct stat status;
    if (fstat(log->descriptor, &status) != 0 ||
        status.st_size >= lseek(log->descriptor, 0, SEEK_CUR))
        return false;
    log->partial_line.size = 0;
    return lseek(log->descriptor, 0, SEEK_SET) == 0;
}

static bool read_more(struct key_log *log)
{
    struct text *partial_line = &log->partial_line;
    const ssize_t size = read(log->descriptor, text_reserve(partial_line, READ_SIZE), READ_SIZE);
    if (size <= 0)
        return false;
    const struct bytes remaining = add_complete_lines(
        log, (struct bytes){(uint8_t *)partial_line->data, partial_line->size + (size_t)size});
    /* The last line may never get a line feed. If it is incomplete, it is parsed again later. */
    if (size < READ_SIZE)
        add_line(log, remaining);
    partial_line->size = MIN(remaining.size, MAX_LINE_SIZE);
    memmove(partial_line->data, remaining.data, partial_line->size);
    return true;
}

bool key_log_open(struct key_log *log, const char *path, struct error *error)
{
    struct stat status;
    log->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    log->has_file = log->descriptor >= 0;
    if (!log->has_file || fstat(log->descriptor, &status) != 0)
        return error_set(error, "cannot open the key log %s: %s", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return error_set(error, "the key log %s is a directory", path);
    /* A capture file is read faster than a pipe's writer can start. */
    struct pollfd readable = {.fd = log->descriptor, .events = POLLIN};
    while (S_ISFIFO(status.st_mode) && poll(&readable, 1, PIPE_TIMEOUT_MS) > 0 && read_more(log))
        continue;
    log->has_file = S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode);
    if (!log->has_file)
        close(log->descriptor);
    return true;
}

static const struct session_secrets *read_until_found(struct key_log *log, uint64_t key)
{
    do {
        const struct logged_session *session = map_get(&log->sessions, key);
        if (session && (session->secrets.master.size ||
                        (session->secrets.client.size && session->secrets.server.size)))
            return &session->secrets;
    } while (log->has_file && read_more(log));
    return NULL;
}

const struct session_secrets *key_log_find(struct key_log *log,
                                           const uint8_t client_random[TLS_RANDOM_SIZE])
{
    const uint64_t key = hash_bytes(client_random, TLS_RANDOM_SIZE);
    const struct session_secrets *secrets = read_until_found(log, key);
    if (!secrets && log->has_file && rewind_if_truncated(log))
        secrets = read_until_found(log, key);
    return secrets;
}

void key_log_free(struct key_log *log)
{
    if (log->has_file)
        close(log->descriptor);
    map_free(&log->sessions, free_session);
    text_free(&log->partial_line);
}
