#include "base/text.h"
#include "cli/fixtures.h"
#include "cli/option_table.h"

static const char *get_help(enum subcommand_id subcommand)
{
    const struct process_result help =
        shell_run("\"$RESPSCOPE\" %s --help", subcommands[subcommand].name);
    assert_status(help, 0);
    return help.out;
}

TEST_EACH(help_fits_80_columns_and_lists_the_accepted_options, SUBCOMMAND_COUNT)
{
    char *help = test_printf("%s", get_help((enum subcommand_id)_i));
    struct arena arena = {0};
    const struct option_table table = option_table_build(&arena);
    for (const struct option_spec *spec = table.specs; spec < table.specs + table.count; spec++) {
        const bool listed =
            strstr(help, test_printf("\n  --%s ", spec->name)) ||
            strstr(help, test_printf("\n  -%c, --%s ", spec->short_name ? spec->short_name : '?',
                                     spec->name));
        const bool expected = spec->subcommand_mask & BIT(_i) &&
                              (spec->group != GROUP_THRESHOLDS || _i == SUBCOMMAND_REPORT);
        ck_assert_msg(listed == expected, "--%s", spec->name);
    }
    for (const char *line; (line = strsep(&help, "\n"));)
        ck_assert_msg(text_get_width(line) <= 80, "too wide: %s", line);
    arena_free(&arena);
}

TEST(help_subcommand_and_version_option_work)
{
    const struct process_result help = RESPSCOPE("help", "dump");
    ck_assert_str_eq(help.out, get_help(SUBCOMMAND_DUMP));
    const struct process_result version = RESPSCOPE("--version");
    assert_status(version, 0);
    assert_contains(version.out, PACKAGE_STRING "\n");
}

TEST(man_page_lists_exactly_the_options)
{
    const struct process_result documented =
        shell_run("sed 's/\\\\-/-/g' '%s' | grep -oE -e '--[a-z][a-z-]+' | sort -u",
                  get_source_path("doc/respscope.1"));
    struct arena arena = {0};
    const struct option_table table = option_table_build(&arena);
    size_t expected_size = 0;
    for (const struct option_spec *spec = table.specs; spec < table.specs + table.count; spec++) {
        if (spec->group == GROUP_THRESHOLDS)
            continue;
        const char *line = test_printf("--%s\n", spec->name);
        assert_contains(documented.out, line);
        expected_size += strlen(line);
    }
    ck_assert_msg(documented.out_size == expected_size, "an unknown option in:\n%s",
                  documented.out);
    arena_free(&arena);
}

static const char *require_groff(void)
{
    return require_program("groff");
}

TEST_IF(man_page_renders_without_warnings, require_groff)
{
    const struct process_result page =
        RUN("groff", "-man", "-ww", "-Tutf8", get_source_path("doc/respscope.1"));
    assert_status(page, 0);
    ck_assert_str_eq(page.err, "");
}

/* A command line, and the expected completion of its last word. */
static const char *const completions[][2] = {
    {"rep", "report"},
    {"report --fail", "--fail-on"},
    {"dump --min-l", "--min-latency"},
    {"run --loop-r", "--loop-repeats"},
    {"report --format h", "html"},
    {"dump --format c", "csv"},
    {"diff --fail-on c", "critical"},
    {"-i an", "any"},
    {"report -r sl", "slow.pcap"},
    {"diff slow.pcap fi", "fixed.pcap"},
    {"run -- respscop", "respscope"},
};

static const char *get_path_assignment(void)
{
    return "PATH=$(dirname \"$RESPSCOPE\"):$PATH";
}

TEST_EACH(bash_completes_arguments, COUNT_OF(completions))
{
    enter_capture_directory();
    const struct process_result result = RUN(
        "bash", "-c",
        test_printf("%s; . '%s'; COMP_WORDS=(respscope %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1));"
                    "_respscope; printf '%%s\\n' \"${COMPREPLY[@]}\" | uniq",
                    get_path_assignment(), get_source_path("completion/respscope"),
                    completions[_i][0]));
    ck_assert_str_eq(result.out, test_printf("%s\n", completions[_i][1]));
}

static const char *require_zsh(void)
{
    return require_terminal() ? require_terminal() : require_program("zsh");
}

TEST_EACH_IF(zsh_completes_arguments, COUNT_OF(completions), require_zsh)
{
    enter_capture_directory();
    /* Types into an interactive zsh, where Ctrl-T saves the line and exits. */
    temp_write_file(".zshrc",
                    test_printf("%s; fpath=('%s' $fpath); autoload compinit; compinit -uD\n"
                                "save() { print -r -- $BUFFER >line; exit }; zle -N save\n"
                                "bindkey -e; bindkey '^T' save\n",
                                get_path_assignment(), get_source_path("completion")));
    const struct process_result result =
        shell_run("printf 'respscope %s\\t\\024' | ZDOTDIR=$PWD TERM=xterm timeout 60 "
                  "script -qc 'zsh -di' /dev/null",
                  completions[_i][0]);
    assert_not_contains(result.out, "_respscope:");
    assert_contains(file_read("line", NULL), test_printf(" %s", completions[_i][1]));
}
