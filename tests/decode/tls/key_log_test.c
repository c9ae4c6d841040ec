#include <stdio.h>

#include "decode/tls/key_log.h"
#include "support/temp_directory.h"
#include "support/test.h"

/* Returns a line whose client random and secret both end in the byte `id`. */
static const char *format_key_line(unsigned id)
{
    return test_printf("CLIENT_RANDOM %064x %096x\n", id, id);
}

static bool has_key(struct key_log *log, uint8_t id)
{
    const uint8_t random[TLS_RANDOM_SIZE] = {[TLS_RANDOM_SIZE - 1] = id};
    const struct session_secrets *secrets = key_log_find(log, random);
    return secrets && secrets->master.bytes[MAX_SECRET_SIZE - 1] == id;
}

TEST(a_log_may_grow_byte_by_byte_and_be_truncated)
{
    struct key_log log = {0};
    struct error error;
    const char *path = temp_write_file("keys", format_key_line(1));
    ck_assert(key_log_open(&log, path, &error));
    FILE *file = fopen(path, "a");
    for (const char *offset = format_key_line(2); *offset != '\n'; offset++) {
        ck_assert(!has_key(&log, 2));
        fputc(*offset, file);
        fflush(file);
    }
    fclose(file);
    ck_assert(has_key(&log, 2));
    temp_write_file("keys", format_key_line(3));
    ck_assert(has_key(&log, 3) && has_key(&log, 1));
    key_log_free(&log);
}

TEST(an_unreadable_log_is_an_error)
{
    struct key_log log = {0};
    struct error error;
    ck_assert(!key_log_open(&log, temp_get_path("absent"), &error));
    assert_contains(error.message, "No such file");
    ck_assert(!key_log_open(&log, temp_get_path("."), &error));
    assert_contains(error.message, "is a directory");
    key_log_free(&log);
}
