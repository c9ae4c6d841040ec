/* respscope run: captures while a command runs, then reports. */
#include "attribution/call_site_hooks.h"
#include "cli/capture.h"
#include "cli/subcommand.h"
#include "platform/child_process.h"

/* `hooks` is NULL with --call-sites=no. */
static int run_command(const struct cli_options *options, struct call_site_hooks *hooks,
                       struct error *error)
{
    struct child_process child;
    if (!child_process_fork(&child, options->operands.items, error))
        return STATUS_ERROR;
    if (options->trace)
        *options->command_pid = (uint32_t)child.pid;
    struct cli_capture capture;
    const bool started = capture_open(&capture, options, NULL, error) &&
                         capture_start(&capture, error) &&
                         (!hooks || call_site_hooks_start(hooks, error));
    int status = started ? child_process_exec(&child, error) : STATUS_ERROR;
    const int child_status = child_process_wait(&child);
    if (status == 0) {
        session_request_stop(capture.session);
        if (hooks)
            call_site_hooks_remove_files(hooks);
        const int report_status = (int)capture_write_report(&capture, error);
        status = child_status ? child_status : report_status;
    }
    capture_close(&capture);
    return status;
}

int run_main(const struct cli_options *options, struct error *error)
{
    if (!options->call_sites)
        return run_command(options, NULL, error);
    struct call_site_hooks *hooks = call_site_hooks_create();
    struct cli_options hooked = *options;
    hooked.session.settings.call_contexts = call_site_hooks_get_contexts(hooks);
    hooked.session.annotator.context = hooks;
    hooked.session.annotator.annotate_batch = call_site_hooks_annotate_batch;
    hooked.session.annotator.add_status = call_site_hooks_add_status;
    const int status = run_command(&hooked, hooks, error);
    call_site_hooks_free(hooks);
    return status;
}
