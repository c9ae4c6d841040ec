#include "cli/option_table.h"

#include "analyze/rules/settings_parser.h"

#define FIELD(member) .offset = offsetof(struct cli_options, member)

/* Sets of subcommands. */
enum {
    ALL = BIT(SUBCOMMAND_COUNT) - 1,
    REPORTING = BIT(SUBCOMMAND_WATCH) | BIT(SUBCOMMAND_REPORT) | BIT(SUBCOMMAND_RUN),
    CAPTURING = ALL & ~BIT(SUBCOMMAND_DIFF),
    READING = CAPTURING & ~BIT(SUBCOMMAND_RUN),
    PRINTING = ALL & ~BIT(SUBCOMMAND_EXPORT),
    DUMP = BIT(SUBCOMMAND_DUMP),
};

/* clang-format off */
static const struct option_spec builtin_options[] = {
    {"read", "FILE...", "captures or a MONITOR log; - is standard input",
     FIELD(files), OPTION_STRING_LIST, GROUP_INPUT, READING, .short_name = 'r'},
    {"interface", "IFACE", "capture live, on eth0, lo, any and so on",
     FIELD(session.source.interface), OPTION_STRING, GROUP_INPUT, CAPTURING, .short_name = 'i'},
    {"monitor", "URL", "stream MONITOR, which slows the server; stops after 10 s unless --duration is given",
     FIELD(session.source.monitor_url), OPTION_STRING, GROUP_INPUT, READING},
    {"pid", "PID", "trace this process and its descendants: TLS, Unix sockets; needs root; may be repeated",
     .type = OPTION_PIDS, GROUP_INPUT, READING},
    {"cgroup", "PATH", "trace the processes of a container or systemd unit",
     FIELD(session.source.cgroup_path), OPTION_STRING, GROUP_INPUT, READING},
    {"trace", NULL, "trace the command instead of capturing packets: TLS, Unix sockets; needs root",
     FIELD(trace), OPTION_FLAG, GROUP_INPUT, BIT(SUBCOMMAND_RUN)},
    {"call-sites", NULL, "name lines and tests in Python, Node.js and Ruby; --call-sites=no injects no hook", "yes",
     FIELD(call_sites), OPTION_FLAG, GROUP_INPUT, BIT(SUBCOMMAND_RUN), .allowed_in_config = true},
    {"duration", "TIME", "end the capture after this long: 30, 5m",
     FIELD(session.source.duration), OPTION_DURATION, GROUP_INPUT, READING},
    {"write", "FILE", "also save the Redis packets, raw: the file holds values and passwords",
     FIELD(session.source.save_path), OPTION_STRING, GROUP_INPUT, CAPTURING, .short_name = 'w'},
    {"write-limit", "SIZE", "stop saving at this size", "1GiB",
     FIELD(session.source.save_limit), OPTION_SIZE, GROUP_INPUT, CAPTURING},
    {"port", "N", "only this server port; may be repeated (default: recognize Redis on any port)",
     .type = OPTION_PORTS, GROUP_INPUT, ALL, .short_name = 'p', .allowed_in_config = true},
    {"filter", "BPF", "only packets that match this tcpdump filter",
     FIELD(session.source.filter), OPTION_STRING, GROUP_INPUT, ALL, .short_name = 'f', .allowed_in_config = true},
    {"from", "WHEN", "skip what came before: 14:05:30, +30s or 2025-03-01T14:05:00Z",
     FIELD(session.source.from), OPTION_STRING, GROUP_INPUT, READING},
    {"to", "WHEN", "skip what came after",
     FIELD(session.source.to), OPTION_STRING, GROUP_INPUT, READING},
    {"keylog", "FILE", "decrypt TLS with the secrets of an SSLKEYLOGFILE",
     FIELD(session.key_log_path), OPTION_STRING, GROUP_INPUT, ALL, .allowed_in_config = true},

    {"command", "NAME", "only this command; may be repeated",
     FIELD(commands), OPTION_STRING_LIST, GROUP_SELECTION, DUMP},
    {"key", "PATTERN", "only keys like user:*; may be repeated",
     FIELD(keys), OPTION_STRING_LIST, GROUP_SELECTION, DUMP},
    {"client", "HOST[:PORT]", "only this address, pid, process name or container; may be repeated",
     FIELD(clients), OPTION_STRING_LIST, GROUP_SELECTION, DUMP},
    {"min-latency", "TIME", "only replies that took at least this long",
     FIELD(min_latency), OPTION_DURATION, GROUP_SELECTION, DUMP},
    {"min-size", "SIZE", "only requests or replies at least this large",
     FIELD(min_size), OPTION_SIZE, GROUP_SELECTION, DUMP},
    {"errors", NULL, "only replies with an error",
     FIELD(only_errors), OPTION_FLAG, GROUP_SELECTION, DUMP},
    {"finding", "ID", "only the finding with this id in the report",
     FIELD(finding_id), OPTION_STRING, GROUP_SELECTION, DUMP | BIT(SUBCOMMAND_PROVE)},

    {"server", "URL", "a server to consult: redis://HOST:PORT, rediss:// or unix://",
     FIELD(session.server_url), OPTION_STRING, GROUP_ANALYSIS, CAPTURING},
    {"scratch", NULL, "let prove write to --server, on keys of its own that it deletes",
     FIELD(scratch), OPTION_FLAG, GROUP_ANALYSIS, BIT(SUBCOMMAND_PROVE)},
    {"config", "FILE", "read settings from an INI file",
     FIELD(config_path), OPTION_STRING, GROUP_ANALYSIS, ALL},

    {"format", "FORMAT", "default: by the name of -o, else text",
     .type = OPTION_FORMAT, GROUP_OUTPUT, PRINTING},
    {"output", "FILE", "write to this file",
     FIELD(output_path), OPTION_OUTPUT_PATH, GROUP_OUTPUT, PRINTING, .short_name = 'o'},
    {"fail-on", "warning|critical", "exit with 1 on a finding this severe",
     .type = OPTION_FAIL_ON, GROUP_OUTPUT, REPORTING | BIT(SUBCOMMAND_DIFF), .allowed_in_config = true},
    {"all", NULL, "show every finding and row",
     FIELD(show_all), OPTION_FLAG, GROUP_OUTPUT, PRINTING & ~DUMP, .short_name = 'a', .allowed_in_config = true},
    {"values", NULL, "show values and unmasked keys; never credentials",
     FIELD(session.settings.show_values), OPTION_FLAG, GROUP_OUTPUT, PRINTING, .allowed_in_config = true},
    {"color", "auto|always|never", "auto: on a terminal, unless NO_COLOR is set",
     .type = OPTION_COLOR, GROUP_OUTPUT, PRINTING, .allowed_in_config = true},
    {"listen", "ADDR:PORT", "where to serve /metrics", "127.0.0.1:9379",
     FIELD(listen_address), OPTION_STRING, GROUP_OUTPUT, BIT(SUBCOMMAND_EXPORT), .allowed_in_config = true},
    {"serve-report", NULL, "also serve the current report at /report and /report.json",
     FIELD(serve_report), OPTION_FLAG, GROUP_OUTPUT, BIT(SUBCOMMAND_EXPORT), .allowed_in_config = true},
    {"help", NULL, "show this help",
     FIELD(show_help), OPTION_FLAG, GROUP_OUTPUT, ALL, .short_name = 'h'},
    {"version", NULL, "show the version",
     FIELD(show_version), OPTION_FLAG, GROUP_OUTPUT, ALL, .short_name = 'V'},
};
/* clang-format on */

struct option_table option_table_build(struct arena *arena)
{
    struct option_table table = {.count = COUNT_OF(builtin_options)};
    while (settings_get_help(table.count - COUNT_OF(builtin_options)))
        table.count++;
    table.specs = arena_allocate(arena, table.count, sizeof *table.specs);
    memcpy(table.specs, builtin_options, sizeof builtin_options);
    for (size_t i = COUNT_OF(builtin_options); i < table.count; i++) {
        const struct setting_help *setting = settings_get_help(i - COUNT_OF(builtin_options));
        table.specs[i] = (struct option_spec){
            .name = setting->name,
            .placeholder = setting->placeholder,
            .help = setting->text,
            .default_value = setting->default_value,
            .type = OPTION_SETTING,
            .group = setting->is_threshold ? GROUP_THRESHOLDS : GROUP_ANALYSIS,
            .subcommand_mask = ALL,
            .allowed_in_config = true,
        };
    }
    return table;
}
