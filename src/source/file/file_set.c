#include "source/file/file_set.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/units.h"
#include "source/file/file_reader.h"

#define UNKNOWN_TIME INT64_MIN /* sorts first */

struct input_file {
    const char *path;
    char *name; /* printable */
    struct stat status;
    bool can_reopen;  /* false for a pipe or standard input */
    nanos first_time; /* UNKNOWN_TIME if it has no packet or `can_reopen` is false */
    struct file_reader *reader;
    size_t packet_index; /* of the next packet in `reader->parser` */
};

/* The files that have one kind of error. */
struct file_errors {
    uint64_t count;
    const char *first_name;
};

struct file_set {
    struct input_file *files; /* sorted by `first_time` */
    size_t file_count, started_count;
    struct input_file **open_files; /* [0] was read last */
    size_t open_count;
    bool has_pipe;
    const char *capture_name, *monitor_log_name; /* one file of each kind, or NULL */
    uint64_t total_size;
    uint64_t finished_size, dropped_count, skipped_bytes; /* of the closed files */
    struct file_errors empty, truncated, corrupt, unreadable;
    struct error read_error; /* of the first unreadable file */
};

static bool open_file(struct input_file *file, struct error *error)
{
    /* Without O_NONBLOCK, opening a FIFO would block until it has a writer. */
    const int descriptor = path_is_stdio(file->path)
                               ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return error_set(error, "cannot open %s: %s", file->name, strerror(errno));
    if (isatty(descriptor)) {
        close(descriptor);
        return error_set(error, "%s is a terminal; pipe a capture in, or name a file", file->name);
    }
    file->reader = file_reader_create(descriptor, file->name);
    file->packet_index = 0;
    return true;
}

static void close_file(struct input_file *file)
{
    if (file->reader)
        file_reader_free(file->reader);
    file->reader = NULL;
}

/* Mixing captures with MONITOR logs would count commands twice, and only some with replies. */
static bool check_file_kind(struct file_set *set, const struct input_file *file,
                            struct error *error)
{
    if (file->reader->format == &monitor_format)
        set->monitor_log_name = file->name;
    else if (file->reader->format)
        set->capture_name = file->name;
    return !set->monitor_log_name || !set->capture_name ||
           error_set(error, "%s is a MONITOR log and %s is a capture; read them separately",
                     set->monitor_log_name, set->capture_name);
}

static bool read_first_time(struct file_set *set, struct input_file *file, struct error *error)
{
    if (!open_file(file, error))
        return false;
    const struct file_parser *parser = &file->reader->parser;
    enum read_status status = READ_MORE;
    while (file->first_time == UNKNOWN_TIME && status != READ_END && status != READ_FAILED) {
        status = file_reader_read(file->reader, true, error);
        for (size_t i = 0; i < parser->packet_count && file->first_time == UNKNOWN_TIME; i++)
            if (parser->packets[i].kind != PACKET_KEY_LOG &&
                parser->packets[i].kind != PACKET_OWNER)
                file->first_time = parser->packets[i].time;
    }
    const bool valid = status != READ_FAILED && check_file_kind(set, file, error);
    close_file(file);
    return valid;
}

static bool contains_file(const struct file_set *set, const struct stat *status)
{
    for (size_t i = 0; i < set->file_count; i++)
        if (set->files[i].status.st_dev == status->st_dev &&
            set->files[i].status.st_ino == status->st_ino)
            return true;
    return false;
}

static bool add_file(struct file_set *set, const char *path, struct error *error)
{
    struct stat status = {0};
    const int stat_result =
        path_is_stdio(path) ? fstat(STDIN_FILENO, &status) : stat(path, &status);
    const int error_number = stat_result == 0 ? 0 : errno;
    if (!error_number && contains_file(set, &status))
        return true;
    struct text name = {0};
    text_add_escaped(&name, bytes_from_string(path_is_stdio(path) ? "standard input" : path));
    text_get_string(&name);
    set->files[set->file_count++] = (struct input_file){
        .path = path,
        .name = name.data,
        .status = status,
        .can_reopen = S_ISREG(status.st_mode) && !path_is_stdio(path),
        .first_time = UNKNOWN_TIME,
    };
    if (error_number)
        return error_set(error, "cannot open %s: %s", name.data, strerror(error_number));
    if (S_ISDIR(status.st_mode))
        return error_set(error, "%s is a directory; name the captures in it, as in -r %s/*.pcap",
                         name.data, name.data);
    set->has_pipe |= !S_ISREG(status.st_mode);
    set->total_size += (uint64_t)status.st_size;
    return true;
}

/* On equal times the shorter path is first, so that dump9 precedes dump10. */
static int compare_files(const void *left, const void *right)
{
    const struct input_file *a = left;
    const struct input_file *b = right;
    if (a->first_time != b->first_time)
        return COMPARE(a->first_time, b->first_time);
    const int length_order = COMPARE(strlen(a->path), strlen(b->path));
    return length_order ? length_order : strcmp(a->path, b->path);
}

static void record_file_error(struct file_errors *errors, const struct input_file *file)
{
    if (errors->count++ == 0)
        errors->first_name = file->name;
}

/* Closes a file that has ended. Fails if every file turned out to be empty or unreadable. */
static bool finish_file(struct file_set *set, struct input_file *file, struct error *error)
{
    const struct file_reader *reader = file->reader;
    if (*reader->input.error.message) {
        if (set->unreadable.count == 0)
            set->read_error = reader->input.error;
        record_file_error(&set->unreadable, file);
    } else if (reader->truncated) {
        record_file_error(&set->truncated, file);
    } else if (!reader->format) {
        record_file_error(&set->empty, file);
    }
    if (reader->parser.skipped_bytes)
        record_file_error(&set->corrupt, file);
    set->skipped_bytes += reader->parser.skipped_bytes;
    set->dropped_count += reader->parser.dropped_count;
    set->finished_size += (uint64_t)file->status.st_size;
    close_file(file);

    if (set->empty.count + set->unreadable.count < set->file_count || set->capture_name ||
        set->monitor_log_name)
        return true;
    if (set->unreadable.count)
        return error_set(error, "cannot read %s: %s", set->unreadable.first_name,
                         set->read_error.message);
    return set->file_count == 1 ? error_set(error, "%s is empty", file->name)
                                : error_set(error, "all %zu files are empty", set->file_count);
}

/* Reads from each open file that has no parsed packet left, and closes those that have ended. Sets
 * `*all_ready` if every open file then has a packet. */
static enum read_status refill_open_files(struct file_set *set, bool wait, bool *all_ready,
                                          struct error *error)
{
    *all_ready = true;
    for (size_t i = set->open_count; i-- > 0;) {
        struct input_file *file = set->open_files[i];
        if (file->packet_index < file->reader->parser.packet_count)
            continue;
        file->packet_index = 0;
        const enum read_status status = file_reader_read(file->reader, wait, error);
        if (status == READ_IDLE || status == READ_FAILED)
            return status;
        if (!check_file_kind(set, file, error))
            return READ_FAILED;
        if (status == READ_MORE) {
            *all_ready &= file->reader->parser.packet_count > 0;
            continue;
        }
        set->open_files[i] = set->open_files[--set->open_count];
        if (!finish_file(set, file, error))
            return READ_FAILED;
    }
    return READ_MORE;
}

static bool start_next_file(struct file_set *set, struct error *error)
{
    struct input_file *file = &set->files[set->started_count++];
    if (!file->reader && !open_file(file, error))
        return false;
    set->open_files[set->open_count++] = file;
    return true;
}

static nanos get_next_time(const struct input_file *file)
{
    return file->reader->parser.packets[file->packet_index].time;
}

/* Moves the open file with the earliest packet to index 0, which stays on a tie. Returns the time
 * of the earliest packet in any other file. */
static nanos select_earliest_file(struct file_set *set)
{
    nanos other_time = set->started_count < set->file_count
                           ? set->files[set->started_count].first_time
                           : INT64_MAX;
    for (size_t i = 1; i < set->open_count; i++) {
        struct input_file *file = set->open_files[i];
        if (get_next_time(file) < get_next_time(set->open_files[0])) {
            set->open_files[i] = set->open_files[0];
            set->open_files[0] = file;
        }
        other_time = MIN(other_time, get_next_time(set->open_files[i]));
    }
    return other_time;
}

enum read_status file_set_read(struct file_set *set, bool wait, struct packet_span *span,
                               struct error *error)
{
    span->count = 0;
    bool all_ready = false;
    const enum read_status status = refill_open_files(set, wait, &all_ready, error);
    if (status != READ_MORE || !all_ready)
        return status;
    const nanos other_time = select_earliest_file(set);
    if (set->open_count == 0 || get_next_time(set->open_files[0]) > other_time) {
        if (set->started_count == set->file_count)
            return READ_END;
        return start_next_file(set, error) ? READ_MORE : READ_FAILED;
    }
    struct input_file *file = set->open_files[0];
    const struct file_parser *parser = &file->reader->parser;
    const size_t first_index = file->packet_index;
    if (other_time == INT64_MAX)
        file->packet_index = parser->packet_count;
    while (file->packet_index < parser->packet_count && get_next_time(file) <= other_time)
        file->packet_index++;
    *span = (struct packet_span){&parser->packets[first_index], file->packet_index - first_index};
    return READ_MORE;
}

/* A single file needs no sorting, so it is read only until its format is known. */
static bool start_single_file(struct file_set *set, struct error *error)
{
    if (!start_next_file(set, error))
        return false;
    bool all_ready = false;
    while (set->open_count && !set->open_files[0]->reader->format)
        if (refill_open_files(set, true, &all_ready, error) == READ_FAILED)
            return false;
    return true;
}

static bool sort_files(struct file_set *set, struct error *error)
{
    for (size_t i = 0; i < set->file_count; i++) {
        struct input_file *file = &set->files[i];
        if (!(file->can_reopen ? read_first_time(set, file, error) : open_file(file, error)))
            return false;
    }
    qsort(set->files, set->file_count, sizeof *set->files, compare_files);
    return true;
}

struct file_set *file_set_open(const char *const *paths, size_t path_count, struct error *error)
{
    struct file_set *set = NEW(struct file_set);
    set->files = memory_allocate(path_count, sizeof *set->files);
    set->open_files = memory_allocate(path_count, sizeof(struct input_file *));
    bool valid = true;
    for (size_t i = 0; i < path_count && valid; i++)
        valid = add_file(set, paths[i], error);
    const bool is_single_file = set->file_count == 1 && !set->has_pipe;
    if (valid && (is_single_file ? start_single_file(set, error) : sort_files(set, error)))
        return set;
    file_set_free(set);
    return NULL;
}

bool file_set_has_pipe(const struct file_set *set)
{
    return set->has_pipe;
}

/* Adds "FILE (and N other files) DESCRIPTION.", if `errors` has any file. */
static void add_file_diagnostic(struct capture_status *status, enum diagnostic_level level,
                                const char *code, const struct file_errors *errors,
                                const char *description)
{
    if (errors->count == 1)
        capture_status_add_diagnostic(status, level, code, 1, "%s %s.", errors->first_name,
                                      description);
    else if (errors->count > 1)
        capture_status_add_diagnostic(
            status, level, code, errors->count, "%s (and %s) %s.", errors->first_name,
            format_quantity(errors->count - 1, "other file").text, description);
}

static void add_file_diagnostics(const struct file_set *set, struct capture_status *status)
{
    struct text description = {0};
    add_file_diagnostic(status, DIAGNOSTIC_WARNING, "file-cut-off", &set->truncated,
                        "is cut off in mid-packet; all before that was read. Stop the capturing "
                        "program before copying its file");
    text_printf(&description, "is damaged: %s held no readable packet",
                format_size(set->skipped_bytes).text);
    add_file_diagnostic(status, DIAGNOSTIC_WARNING, "file-damaged", &set->corrupt,
                        text_get_string(&description));
    description.size = 0;
    text_printf(&description, "is cut off or damaged and could not be read to its end: %s",
                set->read_error.message);
    add_file_diagnostic(status, DIAGNOSTIC_WARNING, "file-unreadable", &set->unreadable,
                        text_get_string(&description));
    add_file_diagnostic(status, DIAGNOSTIC_INFO, "file-empty", &set->empty, "is empty");
    text_free(&description);
}

void file_set_get_status(const struct file_set *set, struct capture_status *status)
{
    uint64_t offset = set->finished_size;
    status->dropped = set->dropped_count;
    for (size_t i = 0; i < set->open_count; i++) {
        offset += input_get_offset(&set->open_files[i]->reader->input);
        status->dropped += set->open_files[i]->reader->parser.dropped_count;
    }
    status->progress =
        set->has_pipe ? -1 : MIN((double)offset / (double)MAX(set->total_size, 1), 1);
    status->without_replies |= set->monitor_log_name != NULL;
    status->truncated |= set->truncated.count || set->corrupt.count || set->unreadable.count;
    snprintf(status->source, sizeof status->source, "%s",
             set->file_count == 1 ? set->files[0].name
                                  : format_quantity(set->file_count, "file").text);
    if (status->dropped)
        capture_status_add_diagnostic(status, DIAGNOSTIC_WARNING, "recorded-drops", status->dropped,
                                      "The program that made this capture dropped %s. Give it a "
                                      "larger buffer (-B) or a narrower filter.",
                                      format_quantity(status->dropped, "packet").text);
    add_file_diagnostics(set, status);
}

void file_set_free(struct file_set *set)
{
    for (size_t i = 0; i < set->file_count; i++) {
        close_file(&set->files[i]);
        free(set->files[i].name);
    }
    free(set->files);
    free(set->open_files);
    free(set);
}
