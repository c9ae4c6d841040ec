#include "analyze/findings/advice/library.h"

#include <string.h>

static const unsigned char caveats[] = {
#include "analyze/findings/advice/templates/caveats.txt.bytes"
};
static const unsigned char commands[] = {
#include "analyze/findings/advice/templates/commands.txt.bytes"
};
static const unsigned char django[] = {
#include "analyze/findings/advice/templates/django.txt.bytes"
};
static const unsigned char framework[] = {
#include "analyze/findings/advice/templates/framework.txt.bytes"
};
static const unsigned char go_redis[] = {
#include "analyze/findings/advice/templates/go-redis.txt.bytes"
};
static const unsigned char hiredis[] = {
#include "analyze/findings/advice/templates/hiredis.txt.bytes"
};
static const unsigned char ioredis[] = {
#include "analyze/findings/advice/templates/ioredis.txt.bytes"
};
static const unsigned char java[] = {
#include "analyze/findings/advice/templates/java.txt.bytes"
};
static const unsigned char javascript[] = {
#include "analyze/findings/advice/templates/javascript.txt.bytes"
};
static const unsigned char jedis[] = {
#include "analyze/findings/advice/templates/jedis.txt.bytes"
};
static const unsigned char laravel[] = {
#include "analyze/findings/advice/templates/laravel.txt.bytes"
};
static const unsigned char lettuce[] = {
#include "analyze/findings/advice/templates/lettuce.txt.bytes"
};
static const unsigned char node_redis[] = {
#include "analyze/findings/advice/templates/node-redis.txt.bytes"
};
static const unsigned char php[] = {
#include "analyze/findings/advice/templates/php.txt.bytes"
};
static const unsigned char phpredis[] = {
#include "analyze/findings/advice/templates/phpredis.txt.bytes"
};
static const unsigned char plain[] = {
#include "analyze/findings/advice/templates/plain.txt.bytes"
};
static const unsigned char predis[] = {
#include "analyze/findings/advice/templates/predis.txt.bytes"
};
static const unsigned char python[] = {
#include "analyze/findings/advice/templates/python.txt.bytes"
};
static const unsigned char rails[] = {
#include "analyze/findings/advice/templates/rails.txt.bytes"
};
static const unsigned char redis_py[] = {
#include "analyze/findings/advice/templates/redis-py.txt.bytes"
};
static const unsigned char redis_rb[] = {
#include "analyze/findings/advice/templates/redis-rb.txt.bytes"
};
static const unsigned char ruby[] = {
#include "analyze/findings/advice/templates/ruby.txt.bytes"
};
static const unsigned char spring[] = {
#include "analyze/findings/advice/templates/spring.txt.bytes"
};
static const unsigned char stackexchange[] = {
#include "analyze/findings/advice/templates/stackexchange.txt.bytes"
};
static const unsigned char strategies[] = {
#include "analyze/findings/advice/templates/strategies.txt.bytes"
};

const struct library plain_library = {.name = "Redis commands", .files = {plain}};

/* The first match is used: spring precedes its drivers, as in "Lettuce(spring-data-redis_v4.1)",
 * and phpredis precedes predis, which is a substring of it. redis.asyncio reports "redis-py". */
static const struct library libraries[] = {
    {"spring", {"spring"}, .files = {spring, java}},
    {"jedis", {"jedis", "valkey-java"}, .files = {jedis, java}},
    {"lettuce", {"lettuce"}, .files = {lettuce, java}},
    {"redis-py", {"redis-py", "valkey-py"}, .files = {redis_py, python}},
    {"redis.asyncio", .files = {redis_py, python}},
    {"ioredis", {"ioredis", "iovalkey"}, .files = {ioredis, javascript}},
    {"node-redis", {"node-redis"}, .files = {node_redis, javascript}},
    {"go-redis", {"go-redis"}, .files = {go_redis}},
    {"hiredis", {"hiredis"}, .files = {hiredis}},
    {"redis-rb", {"redis-rb"}, .files = {redis_rb, ruby}},
    {"phpredis", {"phpredis"}, .files = {phpredis, php}},
    {"predis", {"predis"}, .files = {predis, php}},
    {"stackexchange", {"SE.Redis", "StackExchange", "NRedisStack"}, .files = {stackexchange}},
    {"django", .files = {django, framework, python}, framework_match_django_key, "redis-py"},
    {"laravel", .files = {laravel, framework, php}, framework_match_laravel_key, "phpredis"},
    {"rails", .files = {rails, framework, ruby}, framework_match_rails_key, "redis-rb"},
};

const struct library *library_get_by_index(size_t index)
{
    return index < COUNT_OF(libraries) ? &libraries[index] : NULL;
}

static bool matches_name(const struct library *library, const char *name)
{
    for (size_t i = 0; i < LIBRARY_MAX_MARKERS && library->markers[i]; i++)
        if (strcasestr(name, library->markers[i]))
            return true;
    return strcmp(name, library->name) == 0;
}

const struct library *library_find(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(libraries); i++)
        if (matches_name(&libraries[i], name))
            return &libraries[i];
    return &plain_library;
}

const struct template_context *library_create_context(const struct library *library,
                                                      const char *reported_name,
                                                      struct arena *arena)
{
    const unsigned char *const shared_files[] = {strategies, commands, caveats};
    const char *files[LIBRARY_MAX_FILES + COUNT_OF(shared_files) + 1] = {0};
    size_t file_count = 0;
    for (size_t i = 0; i < LIBRARY_MAX_FILES && library->files[i]; i++)
        files[file_count++] = (const char *)library->files[i];
    for (size_t i = 0; i < COUNT_OF(shared_files); i++)
        files[file_count++] = (const char *)shared_files[i];

    const char *reported = "";
    for (size_t i = 0; reported_name && i < COUNT_OF(libraries); i++)
        if (matches_name(&libraries[i], reported_name))
            reported = template_append_item(arena, reported, libraries[i].name);
    const struct template_context *context = template_create_context(arena, files);
    return template_bind(template_bind(context, "library", library->name), "reported", reported);
}
