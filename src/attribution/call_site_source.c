#include "attribution/call_site_source.h"

#include <fcntl.h>
#include <pthread.h>
#include <regex.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE_SIZE = 1 << 20, MAX_LINE_SIZE = 256 };

enum line_pattern { LINE_LOOP, LINE_RETRY, LINE_FUNCTION, LINE_FOR_CLAUSE, LINE_PATTERN_COUNT };

static const char *const pattern_texts[LINE_PATTERN_COUNT] = {
    [LINE_LOOP] = "^(async +)?(for|while|until)[ (]|^do *[{]|^loop +(do|[{])"
                  "| for [[:alnum:]_, ()]+ in "
                  "|[.](each[a-z_]*|find_each|map!?|flat_map|filter_map|flatMap|forEach|collect|"
                  "times|upto|downto|reduce|inject)( *[({]| +do)"
                  "|[.](select|reject|sum|to_h|index_with)( *[{]| +do)",
    [LINE_RETRY] = "[^[:alpha:]](attempts?|retry|retries|tries)[^[:alpha:]]",
    [LINE_FUNCTION] = "^((export|default|async|private) +)*(def|function|class)[ *(]",
    [LINE_FOR_CLAUSE] = "^(async +)?for .*[^:{]$",
};

static regex_t patterns[LINE_PATTERN_COUNT];

static void compile_patterns(void)
{
    for (size_t i = 0; i < LINE_PATTERN_COUNT; i++)
        regcomp(&patterns[i], pattern_texts[i], REG_EXTENDED | REG_NOSUB);
}

struct source_line {
    size_t indent, next_offset;
    char code[MAX_LINE_SIZE]; /* without the indentation; empty for a comment */
};

static struct source_line read_line(struct bytes source, size_t offset)
{
    const char *start = (const char *)source.data + offset;
    const char *line_feed = memchr(start, '\n', source.size - offset);
    const size_t size = line_feed ? (size_t)(line_feed - start) : source.size - offset;
    struct source_line line = {.next_offset = offset + size + 1};
    while (line.indent < size && (start[line.indent] == ' ' || start[line.indent] == '\t'))
        line.indent++;
    memcpy(line.code, start + line.indent, MIN(size - line.indent, sizeof line.code - 1));
    line.code[strcspn(line.code, "\r")] = '\0';
    if (line.code[0] == '#' || strncmp(line.code, "//", 2) == 0)
        line.code[0] = '\0';
    return line;
}

static bool matches_pattern(const struct source_line *line, enum line_pattern pattern)
{
    return regexec(&patterns[pattern], line->code, 0, NULL, 0) == 0;
}

static bool starts_loop(const struct source_line *line)
{
    return matches_pattern(line, LINE_LOOP) && !matches_pattern(line, LINE_RETRY);
}

static size_t find_previous_line(struct bytes source, size_t offset)
{
    for (offset--; offset > 0 && source.data[offset - 1] != '\n';)
        offset--;
    return offset;
}

bool source_text_is_in_loop(struct bytes source, uint32_t line_number)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_patterns);
    size_t offset = 0;
    for (uint32_t i = 1; i < line_number && offset < source.size; i++) {
        const uint8_t *line_feed = memchr(source.data + offset, '\n', source.size - offset);
        offset = line_feed ? (size_t)(line_feed - source.data) + 1 : source.size;
    }
    if (offset >= source.size)
        return false;

    struct source_line line = read_line(source, offset);
    if (starts_loop(&line))
        return true;
    /* A comprehension can have its `for` on the next line. */
    if (line.next_offset < source.size) {
        const struct source_line next = read_line(source, line.next_offset);
        if (next.indent == line.indent && matches_pattern(&next, LINE_FOR_CLAUSE) &&
            !strstr(next.code, ": ") && next.code[strlen("for ")] != '(')
            return true;
    }
    for (size_t indent = line.indent; offset > 0 && indent > 0;) {
        offset = find_previous_line(source, offset);
        line = read_line(source, offset);
        /* A line that starts with a closing bracket ends a header that began further up. */
        if (!line.code[0] || line.indent >= indent || strchr(")]", line.code[0]))
            continue;
        if (matches_pattern(&line, LINE_FUNCTION))
            return false;
        if (starts_loop(&line))
            return true;
        indent = line.indent;
    }
    return false;
}

struct bytes source_text_read_file(struct source_text_cache *cache, const char *path)
{
    if (strcmp(text_get_string(&cache->path), path) == 0)
        return text_get_bytes(&cache->content);
    cache->path.size = cache->content.size = 0;
    text_add_string(&cache->path, path);
    struct stat status;
    const int descriptor = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                               ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                               : -1;
    if (descriptor >= 0) {
        const size_t size = MIN((size_t)status.st_size, MAX_FILE_SIZE);
        const ssize_t read_size = read(descriptor, text_reserve(&cache->content, size), size);
        cache->content.size = (size_t)MAX(read_size, 0);
        close(descriptor);
    }
    return text_get_bytes(&cache->content);
}

void source_text_free_cache(struct source_text_cache *cache)
{
    text_free(&cache->path);
    text_free(&cache->content);
}
