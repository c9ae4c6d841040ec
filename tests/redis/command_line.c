#include "redis/command_line.h"

#include "support/temp_directory.h"
#include "support/test.h"

struct command_line parse_command_line(const char *text)
{
    struct command_line line = {0};
    for (char *rest = test_printf("%s", text); rest;) {
        ck_assert_uint_lt(line.count, MAX_LINE_WORDS);
        line.words[line.count++] = bytes_from_string(strsep(&rest, " "));
    }
    line.command = command_find(line.words[0]);
    if (line.command && line.command->flags & COMMAND_HAS_SUBCOMMANDS && line.count > 1)
        line.command = command_find_subcommand(line.command, line.words[1]);
    ck_assert_msg(line.command, "unknown command in: %s", text);
    return line;
}
