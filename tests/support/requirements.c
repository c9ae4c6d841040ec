#include "support/requirements.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/temp_directory.h"

const char *require_program(const char *name)
{
    const char *path = getenv("PATH");
    char *directories = test_printf("%s", path ? path : "");
    for (const char *directory; (directory = strsep(&directories, ":"));)
        if (access(test_printf("%s/%s", directory, name), X_OK) == 0)
            return NULL;
    return test_printf("%s is not installed", name);
}

const char *require_root(void)
{
    return geteuid() == 0 ? require_live_redis() : "needs root";
}

const char *require_capture(void)
{
    const int fd = socket(AF_PACKET, SOCK_RAW, 0);
    if (fd < 0)
        return "needs root or CAP_NET_RAW";
    close(fd);
    return NULL;
}

const char *require_redis(void)
{
    return require_program("redis-server");
}

const char *require_live_redis(void)
{
    const char *skip_reason = require_capture();
    return skip_reason ? skip_reason : require_redis();
}

const char *require_hiredis(void)
{
#ifdef HAVE_HIREDIS
    return require_redis();
#else
    return "built without hiredis";
#endif
}

const char *get_redis8_program(void)
{
    return getenv("REDIS8_SERVER");
}

const char *get_valkey_program(void)
{
    return getenv("VALKEY_SERVER");
}

const char *require_redis8(void)
{
    return get_redis8_program() ? NULL : "REDIS8_SERVER does not name a Redis 8 server";
}

const char *require_valkey(void)
{
    return get_valkey_program() ? NULL : "VALKEY_SERVER does not name a Valkey server";
}
