#include "engine/report_loader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/analyzer.h"
#include "base/path.h"
#include "diff/report_file.h"
#include "io/output.h"
#include "report/json.h"

struct load_request {
    struct diff_input *input;
    struct capture_status *status;
    const char *name; /* for error messages */
    const struct session_options *options;
};

static json_t *analyze_capture(const struct load_request *request, const char *path,
                               struct error *error)
{
    struct session_options options = *request->options;
    options.source.files = &path;
    options.source.file_count = 1;
    struct snapshot *snapshot = session_analyze(&options, error);
    if (!snapshot)
        return NULL;
    *request->status = snapshot->capture_status;
    json_t *report = report_build_json(snapshot);
    snapshot_free(snapshot);
    return report;
}

/* `descriptor` is at the start of the file that `path` names. */
static bool load_file(const struct load_request *request, int descriptor, const char *path,
                      struct error *error)
{
    json_t *report = NULL;
    if (!report_file_read(descriptor, &report, error))
        return error_set(error, "%s: %s", request->name, error->message);
    /* On some systems, opening /dev/fd/N shares the offset of N. */
    lseek(descriptor, 0, SEEK_SET);
    if (!report)
        report = analyze_capture(request, path, error);
    if (!report)
        return error_set(error, "%s (diff also reads reports from --format json)", error->message);
    const bool loaded =
        diff_input_load(request->input, request->name, report, &request->options->settings,
                        rule_registry_find_info, error);
    json_decref(report);
    return loaded || error_set(error, "%s: %s", request->name, error->message);
}

/* A capture is read twice, first to rule out JSON, so a pipe is copied to a temporary file. */
static bool load_pipe(const struct load_request *request, int descriptor, struct error *error)
{
    FILE *copy = tmpfile();
    bool loaded =
        copy && output_copy_file(fileno(copy), descriptor) && lseek(fileno(copy), 0, SEEK_SET) == 0;
    if (loaded) {
        char path[32];
        snprintf(path, sizeof path, "/dev/fd/%d", fileno(copy));
        loaded = load_file(request, fileno(copy), path, error);
    } else {
        error_set(error, "cannot copy %s to a temporary file: %s", request->name, strerror(errno));
    }
    if (copy)
        fclose(copy);
    return loaded;
}

bool report_loader_load(struct diff_input *input, struct capture_status *status, const char *path,
                        const struct session_options *options, struct error *error)
{
    const struct load_request request = {input, status,
                                         path_is_stdio(path) ? "standard input" : path, options};
    if (path_is_stdio(path))
        return load_pipe(&request, STDIN_FILENO, error);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_set(error, "%s: %s", path, strerror(errno));
    struct stat file_status;
    const bool is_pipe = fstat(descriptor, &file_status) == 0 && S_ISFIFO(file_status.st_mode);
    const bool loaded = is_pipe ? load_pipe(&request, descriptor, error)
                                : load_file(&request, descriptor, path, error);
    close(descriptor);
    return loaded;
}
