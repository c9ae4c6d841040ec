/* respscope prove: analyzes the input, then measures the advised fixes on a server. */
#include "cli/capture.h"
#include "cli/subcommand.h"
#include "engine/gate.h"
#include "platform/interrupt.h"
#include "prove/proof.h"

/* The experiments that finished before an error or an interrupt are still written. */
static bool write_proof(struct cli_capture *capture, const struct snapshot *snapshot,
                        const struct prove_options *prove_options, struct error *error)
{
    if (!gate_require_traffic(snapshot, error))
        return error_set(error, "nothing to prove: %s", error->message);
    struct proof proof = {0};
    bool succeeded = prove_findings(snapshot, prove_options, &proof, error);
    if (succeeded || proof.experiment_count) {
        FILE *stream = capture->output.stream;
        if (capture->options->reporter == reporter_get(0))
            proof_write_text(stream, &proof, options_get_report_options(capture->options, stream));
        else
            proof_write_json(stream, &proof);
        succeeded = output_commit(&capture->output, error) && succeeded;
    }
    if (succeeded)
        capture_print_warnings(&snapshot->capture_status);
    arena_free(&proof.arena);
    return succeeded;
}

static bool prove_input(const struct cli_options *options,
                        const struct prove_options *prove_options, struct error *error)
{
    struct cli_capture capture;
    struct snapshot *snapshot = NULL;
    if (capture_open(&capture, options, NULL, error) && capture_start(&capture, error))
        snapshot = session_wait_for_snapshot(capture.session, error);
    /* Closes the connections of --server before anything is measured. */
    session_free(capture.session);
    capture.session = NULL;
    const bool succeeded = snapshot && write_proof(&capture, snapshot, prove_options, error);
    if (snapshot)
        snapshot_free(snapshot);
    capture_close(&capture);
    return succeeded;
}

int prove_main(const struct cli_options *options, struct error *error)
{
    const char *url_text = options->session.server_url;
    struct arena arena = {0};
    struct url url;
    const struct prove_options prove_options = {.url = url_text ? &url : NULL,
                                                .scratch = options->scratch,
                                                .finding_id = options->finding_id,
                                                .all_findings = options->show_all,
                                                .is_interrupted = interrupt_is_requested};
    const bool succeeded =
        (!url_text || url_parse_option(&url, "--server", url_text, &arena, error)) &&
        prove_input(options, &prove_options, error);
    arena_free(&arena);
    return succeeded ? STATUS_DONE : STATUS_ERROR;
}
