#include "cli/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

enum { BAR_WIDTH = 24 };

#define ERASE_TO_END_OF_LINE "\x1b[K"

bool progress_is_supported(void)
{
    const char *terminal = getenv("TERM");
    return tcgetpgrp(STDERR_FILENO) == getpgrp() && terminal && strcmp(terminal, "dumb") != 0;
}

static void format_progress(struct text *line, const struct capture_status *status, nanos elapsed)
{
    const double ratio = status->progress;
    if (ratio >= 0) {
        text_add_char(line, '[');
        for (int i = 0; i < BAR_WIDTH; i++)
            text_add_char(line, i < ratio * BAR_WIDTH ? '#' : '.');
        text_printf(line, "] %3.0f%%  ", ratio * 100);
    }
    text_add_string(line, status->packets || !status->bytes
                              ? format_quantity(status->packets, "packet").text
                              : format_size(status->bytes).text);
    if (status->dropped)
        text_printf(line, ", %s dropped", format_count(status->dropped).text);
    if (ratio < 0)
        text_printf(line, " in %.0f s; Ctrl-C to finish", to_seconds(elapsed));
    else if (ratio > 0 && elapsed > SECOND)
        text_printf(line, ", %.0f s left", to_seconds(elapsed) * (1 - ratio) / ratio);
}

void progress_show(const struct capture_status *status, nanos elapsed)
{
    struct text line = {0};
    if (status)
        format_progress(&line, status, elapsed);
    /* The line is truncated to the terminal's width, because CR cannot return over a wrap. */
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    fprintf(stderr, "\r%.*s" ERASE_TO_END_OF_LINE, size.ws_col - 1, text_get_string(&line));
    text_free(&line);
}
