#include "cli/subcommand.h"

const struct subcommand subcommands[SUBCOMMAND_COUNT] = {
    [SUBCOMMAND_WATCH] =
        {
            .name = "",
            .operands = "INPUT",
            .summary = "open the TUI",
            .description =
                "Watches Redis traffic and tells which code wastes round trips or blocks the\n"
                "server, what that costs, and what to write instead.\n",
            .examples = "  sudo respscope -i any\n"
                        "  respscope report -r app.pcap --rtt 2ms\n"
                        "  respscope run --fail-on warning -- pytest\n",
            .document_type = DOCUMENT_REPORT,
            .library = "ncurses",
#ifdef HAVE_NCURSES
            .main_function = watch_main,
#endif
        },
    [SUBCOMMAND_REPORT] =
        {
            .name = "report",
            .operands = "INPUT",
            .summary = "print the findings and their fixes",
            .description = "Prints a summary, each finding with its cost and fix, and statistics.\n"
                           "A live capture runs until Ctrl-C, SIGTERM or --duration.\n",
            .examples = "  sudo respscope report -i eth0 --duration 30\n"
                        "  respscope report -r app.pcap* -o report.html\n"
                        "  ssh db1 tcpdump -U -w - port 6379 | respscope report -r -\n",
            .document_type = DOCUMENT_REPORT,
            .main_function = report_main,
        },
    [SUBCOMMAND_DUMP] =
        {
            .name = "dump",
            .operands = "INPUT",
            .summary = "print each command with its reply",
            .description = "Prints one line for each command with its reply.\n",
            .examples = "  respscope dump -r app.pcap --command GET --key 'user:*'\n"
                        "  sudo respscope dump -i any --min-latency 10ms\n",
            .document_type = DOCUMENT_DUMP,
            .main_function = dump_main,
        },
    [SUBCOMMAND_PROVE] =
        {
            .name = "prove",
            .operands = "INPUT",
            .summary = "measure the advice on a server",
            .description =
                "Runs the top findings as captured and as advised, and times both: on a\n"
                "temporary server, or with --server on yours, where it only reads.\n",
            .examples = "  respscope prove -r app.pcap\n"
                        "  respscope prove -r app.pcap --server redis://staging:6379 --scratch\n",
            .document_type = DOCUMENT_PROOF,
            .library = "hiredis",
#ifdef HAVE_HIREDIS
            .main_function = prove_main,
#endif
        },
    [SUBCOMMAND_DIFF] =
        {
            .name = "diff",
            .operands = "BEFORE AFTER",
            .summary = "compare two captures or JSON reports",
            .description =
                "Shows which findings are new, worse, better or gone. Each side is a capture\n"
                "or a saved JSON report. Only new and worse findings count for --fail-on.\n",
            .examples = "  respscope diff before.pcap after.pcap\n"
                        "  respscope diff main.json branch.json --fail-on warning\n",
            .document_type = DOCUMENT_DIFF,
            .main_function = diff_main,
        },
    [SUBCOMMAND_RUN] =
        {
            .name = "run",
            .operands = "-- COMMAND...",
            .summary = "capture while a command runs, then report",
            .description =
                "Captures (on any interface, unless -i names one) while the command runs,\n"
                "then reports. Under sudo the command runs as the user who called sudo.\n"
                "If the command fails, its exit status is respscope's.\n",
            .examples = "  respscope run --fail-on warning -- pytest\n"
                        "  respscope run -i lo --rtt 1ms -o report.html -- npm test\n",
            .document_type = DOCUMENT_REPORT,
            .library = "libcap-ng",
#ifdef HAVE_LIBCAP_NG
            .main_function = run_main,
#endif
        },
    [SUBCOMMAND_EXPORT] =
        {
            .name = "export",
            .operands = "INPUT",
            .summary = "serve Prometheus metrics",
            .description = "Serves /metrics for Prometheus until Ctrl-C or SIGTERM.\n",
            .examples = "  sudo respscope export -i eth0 --port 6379\n",
            .library = "libmicrohttpd",
#ifdef HAVE_LIBMICROHTTPD
            .main_function = export_main,
#endif
        },
};
