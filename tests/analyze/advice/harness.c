#include "analyze/advice/harness.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/text.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

/* The system's Python is the one that sees Debian's packages. */
#define PYTHON "\"${ADVICE_PYTHON:-/usr/bin/python3}\" "
#define RUN_PYTHON "exec " PYTHON "\"$HARNESS/python.py\""
#define RUN_NODE "exec node \"$HARNESS/node.js\""
#define RUN_RUBY "exec ruby \"$HARNESS/ruby.rb\""
#define RUN_PHP "exec php \"$HARNESS/php.php\""

/* Copies a harness's source with the code after its FIXES line, and without the lines that are
 * marked for the other topology. */
#define EXPAND(source)                                                                             \
    "sed -e '/FIXES/r functions' -e \"/$OTHER_TOPOLOGY only/d\" \"$HARNESS/" source "\" "
#define RUN_JAVA(source)                                                                           \
    EXPAND(source)                                                                                 \
    "> Main.java && javac -encoding UTF-8 -nowarn -d . Main.java "                                 \
    "\"$HARNESS/Variables.java\" && CLASSPATH=\"$CLASSPATH:.\" exec java Main"
#define JAVA_FUNCTION(client) "() -> {\n", "\nfinish(replies, " client ");\n},\n"

/* Covers the compilation of a harness, and is below the timeout of a test. */
enum { OUTPUT_TIMEOUT_MS = 90000 };

struct harness_definition {
    const char *variant;
    const char *probe; /* a shell command that succeeds if the library is installed */
    const char *requirement;
    bool supports_cluster;
    const char *command;
    /* For a compiled language: the text that makes a function of a piece of code. */
    const char *function_start, *function_end;
};

/* clang-format off */
static const struct harness_definition definitions[] = {
    {"redis-py", PYTHON "-c 'import redis'", "redis-py (python3-redis, or ADVICE_PYTHON)", true,
     .command = RUN_PYTHON},
    {"redis.asyncio", PYTHON "-c 'import redis.asyncio'", "redis-py 4.3 (python3-redis, or ADVICE_PYTHON)",
     true, .command = RUN_PYTHON},
    {"django-redis", PYTHON "-c 'import django_redis'", "django-redis (python3-django-redis, or ADVICE_PYTHON)",
     .command = RUN_PYTHON},
    {"django", PYTHON "-c 'import redis, django.core.cache.backends.redis'", "Django 4 (ADVICE_PYTHON)",
     .command = RUN_PYTHON},
    {"ioredis", "node -e 'require(\"ioredis\")'", "ioredis (NODE_PATH)", true, .command = RUN_NODE},
    {"node-redis", "node -e 'require(\"redis\")'", "node-redis (NODE_PATH)", true, .command = RUN_NODE},
    {"redis-rb", "ruby -rredis -rconnection_pool -e ''", "redis-rb (ruby-redis, ruby-connection-pool)",
     .command = RUN_RUBY},
    {"rails", "ruby -rredis -ractive_support -e ''", "ActiveSupport (ruby-activesupport, ruby-redis)",
     .command = RUN_RUBY},
    {"phpredis", "php -r 'new Redis();'", "phpredis (php-cli, php-redis)", true, .command = RUN_PHP},
    {"predis", "php -r 'require \"Predis/autoload.php\";'", "Predis (php-cli, php-predis)", true,
     .command = RUN_PHP},
    {"laravel",
     "php -r 'require \"Illuminate/Cache/autoload.php\"; require \"Illuminate/Redis/autoload.php\"; new Redis();'",
     "Laravel's cache (php-illuminate-cache, php-illuminate-redis, php-redis)", .command = RUN_PHP},
    {"hiredis", "pkg-config hiredis", "hiredis (libhiredis-dev)", false,
     EXPAND("hiredis.c.in") "> main.c && cc -Wall -Werror -Wno-unused -o main main.c "
     "$(pkg-config --cflags --libs hiredis) && exec ./main",
     "case __COUNTER__: {\n", "\nreturn finish(c);\n}\n"},
    {"jedis", "javap redis.clients.jedis.RedisClient", "Jedis 7.2 (CLASSPATH)", true,
     RUN_JAVA("jedis.java.in"), JAVA_FUNCTION("jedis")},
    {"lettuce", "javap io.lettuce.core.RedisClient", "Lettuce 6.3 (CLASSPATH)", true,
     RUN_JAVA("lettuce.java.in"), JAVA_FUNCTION("connection")},
    {"spring", "javap org.springframework.data.redis.core.StringRedisTemplate",
     "Spring Data Redis with Lettuce (CLASSPATH)", true,
     RUN_JAVA("spring.java.in"), JAVA_FUNCTION("template")},
    {"go-redis", "cd \"${GO_REDIS_MODULE:?}\" && GOPROXY=off go list github.com/redis/go-redis/v9",
     "go-redis 9 (GO_REDIS_MODULE)", true,
     EXPAND("go.go.in") "> main.go && GOPROXY=off go -C \"$GO_REDIS_MODULE\" build -o \"$PWD/main\" "
     "\"$PWD/main.go\" && exec ./main",
     "func() error {\n", "\nreturn finish(replies, err, rdb)\n},\n"},
    {"stackexchange", "test -f \"$STACKEXCHANGE_REDIS/StackExchange.Redis.dll\" && command -v dotnet",
     "StackExchange.Redis (STACKEXCHANGE_REDIS)", true,
     EXPAND("csharp.cs.in") "> Main.cs && cp \"$HARNESS/Main.csproj\" . && "
     "dotnet build --disable-build-servers -o out >&2 && exec dotnet out/Main.dll",
     "async () => {\n", "\nawait Finish(replies, redis);\n},\n"},
};
/* clang-format on */

static const struct harness_definition *find_definition(const char *variant)
{
    for (size_t i = 0; i < COUNT_OF(definitions); i++)
        if (strcmp(definitions[i].variant, variant) == 0)
            return &definitions[i];
    abort();
}

const char *harness_get_skip_reason(const char *variant)
{
    const struct harness_definition *definition = find_definition(variant);
    /* Requirements are checked outside any test, where shell_run() cannot be used. */
    const char *command = test_printf("(%s) >/dev/null 2>&1", definition->probe);
    if (system(command) != 0) /* NOLINT(cert-env33-c) */
        return test_printf("%s is not installed", definition->requirement);
    return require_redis();
}

bool harness_supports_cluster(const char *variant)
{
    return find_definition(variant)->supports_cluster;
}

size_t harness_add_code(struct harness_process *harness, const char *code)
{
    const struct harness_definition *definition = find_definition(harness->variant);
    if (definition->function_start) {
        FILE *functions = fopen(temp_get_path("functions"), "a");
        ck_assert_ptr_nonnull(functions);
        fprintf(functions, "%s%s%s", definition->function_start, code, definition->function_end);
        ck_assert_int_eq(fclose(functions), 0);
    } else {
        temp_write_file(test_printf("%zu.code", harness->code_count), code);
    }
    return harness->code_count++;
}

void harness_start(struct harness_process *harness, const struct test_server *server,
                   bool is_cluster)
{
    setenv("HARNESS", get_source_path("tests/analyze/advice/harness"), 1);
    setenv("VARIANT", harness->variant, 1);
    setenv("PORT", server->port_text, 1);
    setenv("TOPOLOGY", is_cluster ? "cluster" : "standalone", 1);
    setenv("OTHER_TOPOLOGY", is_cluster ? "standalone" : "cluster", 1);
    ck_assert_int_eq(mkfifo(temp_get_path("input"), S_IRWXU), 0);
    ck_assert_int_eq(mkfifo(temp_get_path("output"), S_IRWXU), 0);
    const char *script = test_printf("cd \"$0\" && exec <input >output && %s",
                                     find_definition(harness->variant)->command);
    harness->process = START("sh", "-c", script, temp_get_path(""));
    harness->input = fopen(temp_get_path("input"), "w");
    harness->output = fopen(temp_get_path("output"), "r");
    ck_assert(harness->input && harness->output);
    setvbuf(harness->output, NULL, _IONBF, 0); /* so that poll() sees all unread output */
    harness_read_until(harness, "END\n", "(the start of the harness)");
}

void harness_run_code(const struct harness_process *harness, size_t index)
{
    fprintf(harness->input, "%zu\n", index);
    ck_assert_int_eq(fflush(harness->input), 0);
}

const char *harness_read_until(const struct harness_process *harness, const char *marker,
                               const char *code)
{
    struct text output = {0};
    while (!strstr(text_get_string(&output), marker)) {
        struct pollfd descriptor = {.fd = fileno(harness->output), .events = POLLIN};
        ck_assert_msg(poll(&descriptor, 1, OUTPUT_TIMEOUT_MS) == 1,
                      "no \"%s\" from:\n%s\nafter: %.1000s", marker, code,
                      text_get_string(&output));
        const int character = fgetc(harness->output);
        ck_assert_msg(character != EOF, "the harness exited in:\n%s\n%.2500s", code,
                      process_wait(&harness->process).err);
        text_add_char(&output, (char)(character ? character : ' '));
    }
    const char *copy = test_printf("%s", text_get_string(&output));
    text_free(&output);
    return copy;
}

void harness_stop(struct harness_process *harness)
{
    process_stop(&harness->process, SIGKILL);
    fclose(harness->input);
    fclose(harness->output);
}
