#include "support/monitor_log.h"

#include <inttypes.h>

#include "support/temp_directory.h"

void monitor_log_add_command(struct monitor_log *log, nanos gap, const char *command,
                             unsigned number)
{
    log->elapsed += gap;
    text_printf(&log->text, "%" PRId64 ".%06" PRId64 " [0 %s] \"",
                1700000000 + log->elapsed / SECOND, log->elapsed % SECOND / MICROSECOND,
                log->client ? log->client : "192.0.2.7:40000");
    for (; *command; command++) {
        if (*command == '#')
            text_printf(&log->text, "%u", number);
        else if (*command == ' ')
            text_add_string(&log->text, "\" \"");
        else
            text_add_char(&log->text, *command);
    }
    text_add_string(&log->text, "\"\n");
}

const char *monitor_log_save(struct monitor_log *log)
{
    const char *path = temp_write_file("monitor.log", text_get_string(&log->text));
    text_free(&log->text);
    return path;
}

const char *monitor_log_save_loop(const char *command, unsigned count)
{
    struct monitor_log log = {0};
    for (unsigned i = 0; i < count; i++)
        monitor_log_add_command(&log, MILLISECOND, command, i);
    return monitor_log_save(&log);
}
