/* The options of the command line and the config file. */
#pragma once

#include "base/arena.h"
#include "engine/session.h"
#include "report/reporter.h"

enum subcommand_id {
    SUBCOMMAND_WATCH, /* the default; it has no name */
    SUBCOMMAND_REPORT,
    SUBCOMMAND_DUMP,
    SUBCOMMAND_PROVE,
    SUBCOMMAND_DIFF,
    SUBCOMMAND_RUN,
    SUBCOMMAND_EXPORT,
    SUBCOMMAND_COUNT,
};

enum color_mode { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

struct string_list {
    const char **items;
    size_t count;
};

/* A copy may be modified and used while the original exists. */
struct cli_options {
    enum subcommand_id subcommand;
    bool show_help, show_version;
    const char *config_path;
    struct string_list files;    /* -r; `session.source.files` points to its items */
    struct string_list operands; /* diff: BEFORE and AFTER; run: the command, NULL-terminated */
    struct session_options session;

    const struct reporter *reporter; /* supports the subcommand's document type */
    const char *output_path;         /* NULL for standard output */
    enum color_mode color_mode;
    bool show_all;
    bool has_fail_on;
    enum severity fail_on;

    /* The filters of dump; 0 or empty if not given. */
    struct string_list commands, keys, clients;
    nanos min_latency;
    uint64_t min_size;
    bool only_errors;

    const char *finding_id;     /* dump and prove */
    bool call_sites, trace;     /* run */
    uint32_t *command_pid;      /* with `trace`, the entry of session.source.pids to fill in */
    bool serve_report;          /* export */
    bool scratch;               /* prove */
    const char *listen_address; /* export; NULL for the default */

    struct arena arena;
};

/* Call options_free() whether or not this succeeds. */
bool options_parse(struct cli_options *options, int argc, char **argv, struct error *error);
void options_free(struct cli_options *options);

/* Resolves --color for `stream`. */
struct report_options options_get_report_options(const struct cli_options *options, FILE *stream);
