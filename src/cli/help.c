#include "cli/help.h"

#include <pcap/pcap.h>

#include "cli/option_table.h"
#include "report/layout.h"

enum { PAGE_WIDTH = 80, TEXT_COLUMN = 28, SUMMARY_COLUMN = 32 };

static const char *const group_titles[GROUP_COUNT] = {
    [GROUP_INPUT] = "Input",   [GROUP_SELECTION] = "Selection",   [GROUP_ANALYSIS] = "Analysis",
    [GROUP_OUTPUT] = "Output", [GROUP_THRESHOLDS] = "Thresholds",
};

static const char *get_placeholder(const struct option_spec *spec, enum subcommand_id subcommand,
                                   struct arena *arena)
{
    if (spec->type != OPTION_FORMAT)
        return spec->placeholder;
    const char *choices = "";
    for (size_t i = 0; reporter_get(i); i++)
        if (reporter_supports(reporter_get(i), subcommands[subcommand].document_type))
            choices = arena_printf(arena, "%s|%s", choices, reporter_get(i)->name);
    return choices + 1;
}

static void write_option(FILE *out, const struct option_spec *spec, enum subcommand_id subcommand,
                         struct arena *arena)
{
    int column = spec->short_name ? fprintf(out, "  -%c, --%s", spec->short_name, spec->name)
                                  : fprintf(out, "  --%s", spec->name);
    if (spec->placeholder)
        column += fprintf(out, " %s", get_placeholder(spec, subcommand, arena));
    if (column + 2 > TEXT_COLUMN) {
        fputc('\n', out);
        column = 0;
    }
    const char *rest = spec->default_value
                           ? arena_printf(arena, "%s (%s)", spec->help, spec->default_value)
                           : spec->help;
    for (; *rest; column = 0) {
        const struct bytes line = layout_take_line(&rest, PAGE_WIDTH - TEXT_COLUMN);
        fprintf(out, "%*s%.*s\n", TEXT_COLUMN - column, "", (int)line.size,
                (const char *)line.data);
    }
}

static void write_options(FILE *out, enum subcommand_id subcommand)
{
    struct arena arena = {0};
    const struct option_table table = option_table_build(&arena);
    const size_t group_count = subcommand == SUBCOMMAND_REPORT ? GROUP_COUNT : GROUP_THRESHOLDS;
    for (size_t group = 0; group < group_count; group++) {
        bool has_title = false;
        for (size_t i = 0; i < table.count; i++) {
            if (table.specs[i].group != group ||
                !(table.specs[i].subcommand_mask & BIT(subcommand)))
                continue;
            if (!has_title)
                fprintf(out, "\n%s:\n", group_titles[group]);
            has_title = true;
            write_option(out, &table.specs[i], subcommand, &arena);
        }
    }
    arena_free(&arena);
}

static void write_subcommands(FILE *out)
{
    fputs("\nSubcommands:\n", out);
    for (const struct subcommand *subcommand = subcommands;
         subcommand < subcommands + SUBCOMMAND_COUNT; subcommand++) {
        const int column = fprintf(out, "  respscope %s%s%s", subcommand->name,
                                   *subcommand->name ? " " : "", subcommand->operands);
        fprintf(out, "%*s%s\n", SUMMARY_COLUMN - column, "", subcommand->summary);
    }
}

void help_write(FILE *out, enum subcommand_id subcommand)
{
    const struct subcommand *spec = &subcommands[subcommand];
    fprintf(out, "Usage: respscope %s [OPTION...] %s\n\n%s",
            subcommand == SUBCOMMAND_WATCH ? "[SUBCOMMAND]" : spec->name, spec->operands,
            spec->description);
    if (strcmp(spec->operands, "INPUT") == 0)
        fprintf(out, "INPUT is %s.\n", source_list_options().text);
    if (subcommand == SUBCOMMAND_WATCH)
        write_subcommands(out);
    fprintf(out, "\nExamples:\n%s", spec->examples);
    write_options(out, subcommand);
    fputs("\nExit status: 0 done, 1 --fail-on was reached, 2 error.\n", out);
    if (subcommand == SUBCOMMAND_WATCH)
        fputs("Each subcommand has its own --help.\n", out);
    if (subcommand != SUBCOMMAND_REPORT)
        fputs("`respscope report --help` lists the thresholds.\n", out);
}

void help_write_version(FILE *out)
{
    fprintf(out, "%s\n%s\n", PACKAGE_STRING, pcap_lib_version());
}
