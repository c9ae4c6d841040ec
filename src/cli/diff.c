/* respscope diff: compares two captures or JSON reports. */
#include "base/path.h"
#include "cli/capture.h"
#include "cli/subcommand.h"
#include "engine/gate.h"
#include "engine/report_loader.h"

enum { BEFORE, AFTER, INPUT_COUNT };

static bool load_input(struct diff_input *input, const char *path,
                       const struct cli_options *options, struct error *error)
{
    struct capture_status status = {0};
    const bool loaded = report_loader_load(input, &status, path, &options->session, error);
    capture_print_warnings(&status);
    return loaded;
}

static enum exit_status write_diff(const struct diff_input *inputs,
                                   const struct cli_options *options, struct error *error)
{
    struct output output;
    if (!output_open(&output, options->output_path, error))
        return STATUS_ERROR;
    struct diff diff = diff_compare(&inputs[BEFORE], &inputs[AFTER]);
    const struct report_options report_options = options_get_report_options(options, output.stream);
    options->reporter->write_diff(output.stream, &diff, &report_options);
    enum exit_status status = output_commit(&output, error) ? STATUS_DONE : STATUS_ERROR;
    if (status == STATUS_DONE && options->has_fail_on)
        status = gate_check_diff(&diff, options->fail_on, error);
    diff_free(&diff);
    return status;
}

int diff_main(const struct cli_options *options, struct error *error)
{
    const char *const *paths = options->operands.items;
    if (path_is_stdio(paths[BEFORE]) && path_is_stdio(paths[AFTER])) {
        error_set(error, "only one of BEFORE and AFTER can be standard input");
        return STATUS_ERROR;
    }
    struct diff_input inputs[INPUT_COUNT] = {0};
    enum exit_status status = STATUS_ERROR;
    if (load_input(&inputs[BEFORE], paths[BEFORE], options, error) &&
        load_input(&inputs[AFTER], paths[AFTER], options, error))
        status = write_diff(inputs, options, error);
    diff_input_free(&inputs[BEFORE]);
    diff_input_free(&inputs[AFTER]);
    return (int)status;
}
