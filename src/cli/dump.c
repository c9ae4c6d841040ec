/* respscope dump: writes one line per exchange. */
#include "report/dump/dump.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "cli/capture.h"
#include "cli/subcommand.h"

static bool can_read_twice(const struct string_list *files)
{
    for (size_t i = 0; i < files->count; i++) {
        struct stat status;
        if (path_is_stdio(files->items[i]) ||
            (stat(files->items[i], &status) == 0 && !S_ISREG(status.st_mode) &&
             !S_ISDIR(status.st_mode)))
            return false;
    }
    return files->count > 0;
}

/* The first pass of --finding. On success `filter` refers to `*snapshot`, which the caller frees.
 */
static bool select_finding(struct dump_filter *filter, struct snapshot **snapshot,
                           const struct cli_options *options, struct error *error)
{
    if (!can_read_twice(&options->files))
        return error_set(error, "--finding reads its input twice, so it needs files: save the "
                                "traffic first (-w FILE), or select with --command and --key");
    *snapshot = session_analyze(&options->session, error);
    if (!*snapshot)
        return false;
    for (size_t i = 0; i < (*snapshot)->finding_count; i++) {
        const struct finding *finding = &(*snapshot)->findings[i];
        if (strcasecmp(finding->id, options->finding_id) == 0) {
            dump_filter_select_finding(filter, *snapshot, finding,
                                       &options->session.settings.thresholds);
            return true;
        }
    }
    return error_set(error,
                     "%s has no finding %s; `respscope report --all` with the same options lists "
                     "the ids",
                     (*snapshot)->capture_status.source, options->finding_id);
}

static bool consume_batch(void *dump, const struct batch *batch)
{
    return dump_write_batch(dump, batch);
}

static bool flush_output(void *dump)
{
    return dump_flush(dump);
}

static void print_diagnostics(const struct capture_status *status, const struct dump *dump)
{
    capture_print_warnings(status);
    if (dump->exchange_count == 0)
        fprintf(stderr, "respscope: no Redis commands %s %s%s%s\n", status->live ? "on" : "in",
                status->source, *status->other_traffic ? ": " : "", status->other_traffic);
    else if (dump->written_count == 0)
        fprintf(stderr, "respscope: the filters let none of %s pass\n",
                format_quantity(dump->exchange_count, "command").text);
}

static bool finish_dump(struct cli_capture *capture, struct dump *dump, struct error *error)
{
    const bool succeeded = session_wait(capture->session, error);
    struct capture_status status;
    session_get_status(capture->session, &status);
    /* Live traffic cannot be read again, so its lines are kept even after an input error. */
    if (!succeeded && !status.live)
        return false;
    if (dump_flush(dump) && succeeded)
        print_diagnostics(&status, dump);
    return output_commit(&capture->output, error) && succeeded;
}

static bool write_dump(struct dump *dump, struct cli_options options, struct error *error)
{
    /* The progress line must not mix with lines that reach the terminal, also through a pipe. */
    struct stat stdout_status;
    if (!options.output_path &&
        (fstat(STDOUT_FILENO, &stdout_status) != 0 || !S_ISREG(stdout_status.st_mode)))
        options.session.show_progress = NULL;
    const struct batch_consumer consumer = {dump, consume_batch, flush_output};
    struct cli_capture capture;
    const bool opened = capture_open(&capture, &options, &consumer, error);
    dump->out = capture.output.stream;
    const bool written =
        opened && capture_start(&capture, error) && finish_dump(&capture, dump, error);
    capture_close(&capture);
    return written;
}

int dump_main(const struct cli_options *options, struct error *error)
{
    struct dump dump = {
        .format = options->reporter->dump_format,
        .filter = {.commands = {options->commands.items, options->commands.count},
                   .keys = {options->keys.items, options->keys.count},
                   .clients = {options->clients.items, options->clients.count},
                   .min_latency = options->min_latency,
                   .min_size = options->min_size,
                   .only_errors = options->only_errors},
        .writer.show_values = options->session.settings.show_values,
    };
    struct snapshot *snapshot = NULL;
    const bool written =
        (!options->finding_id || select_finding(&dump.filter, &snapshot, options, error)) &&
        write_dump(&dump, *options, error);
    dump_free(&dump);
    if (snapshot)
        snapshot_free(snapshot);
    return written ? STATUS_DONE : STATUS_ERROR;
}
