#include "support/temp_directory.h"

#include <check.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"

static struct arena strings;
static char root[] = "/tmp/respscope-test-XXXXXX";

char *test_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = arena_vprintf(&strings, format, arguments);
    va_end(arguments);
    return string;
}

void temp_create_directory(void)
{
    /* Searchable by all, since some tests run the program as another user. */
    if (!mkdtemp(root) || chmod(root, 0711) != 0) {
        perror(root);
        abort();
    }
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void temp_remove_directory(void)
{
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *temp_get_path(const char *name)
{
    const char *directory = test_printf("%s/%d", root, getpid());
    ck_assert(mkdir(directory, 0755) == 0 || errno == EEXIST);
    return test_printf("%s/%s", directory, name);
}

const char *temp_write_bytes(const char *name, const void *data, size_t size)
{
    const char *path = temp_get_path(name);
    FILE *file = fopen(path, "we");
    ck_assert_msg(file, "cannot write %s", path);
    ck_assert_uint_eq(fwrite(data, 1, size, file), size);
    ck_assert_int_eq(fclose(file), 0);
    return path;
}

const char *temp_write_file(const char *name, const char *text)
{
    return temp_write_bytes(name, text, strlen(text));
}

const char *get_source_path(const char *relative)
{
    return test_printf("%s/%s", SOURCE_DIR, relative);
}

const char *get_sample_path(const char *name)
{
    return get_source_path(test_printf("samples/%s.pcap.gz", name));
}

char *file_read(const char *path, size_t *size)
{
    FILE *file = fopen(path, "re");
    ck_assert_msg(file, "cannot read %s", path);
    struct text text = {0};
    for (size_t read_size = 1; read_size > 0; text.size += read_size)
        read_size = fread(text_reserve(&text, BUFSIZ), 1, BUFSIZ, file);
    fclose(file);
    char *content = arena_copy_bytes(&strings, text_get_string(&text), text.size + 1);
    if (size)
        *size = text.size;
    text_free(&text);
    return content;
}
