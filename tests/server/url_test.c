#include "server/fixtures.h"
#include "server/url.h"

static const struct {
    const char *url, *name, *user, *password;
    uint32_t database;
} valid_urls[] = {
    {"redis://cache", "cache:6379", NULL, "fallback", 0},
    {"REDIS://cache:7000/", "cache:7000", NULL, "fallback", 0},
    {"redis://:s3cret@cache/3", "cache:6379", NULL, "s3cret", 3},
    {"redis://s3cret@cache", "cache:6379", NULL, "s3cret", 0},
    {"redis://app:p%40ss%zz@[2001:db8::1]:6380/2", "[2001:db8::1]:6380", "app", "p@ss%zz", 2},
    {"redis://app:a@b/c?d:e@cache", "cache:6379", "app", "a@b/c?d:e", 0},
    {"redis://app:@cache", "cache:6379", "app", "fallback", 0},
    {"rediss://cache?cacert=/etc/ca.pem&insecure&timeout=2s", "cache:6379", NULL, "fallback", 0},
    {"unix:///run/redis@6.sock?db=4", "/run/redis@6.sock", NULL, "fallback", 4},
    {"unix://app:s3cret@/run/redis.sock", "/run/redis.sock", "app", "s3cret", 0},
    {"redis://cache?user=app&password=s3@cret", "cache:6379", "app", "s3@cret", 0},
};

TEST_EACH(valid_urls_are_parsed, COUNT_OF(valid_urls))
{
    struct arena arena = {0};
    struct error error;
    struct url url;
    ck_assert_msg(url_parse(&url, valid_urls[_i].url, "fallback", &arena, &error), "%s",
                  error.message);
    ck_assert_str_eq(url_get_display_name(&url, &arena), valid_urls[_i].name);
    ck_assert_pstr_eq(url.user, valid_urls[_i].user);
    ck_assert_pstr_eq(url.password, valid_urls[_i].password);
    ck_assert_uint_eq(url.database, valid_urls[_i].database);
    arena_free(&arena);
}
END_TEST

static const struct {
    const char *url, *message;
} invalid_urls[] = {
    {"s3cret@cache:6379", "redis://HOST:PORT"},
    {"http://:s3cret@cache", "redis://HOST:PORT"},
    {"redis://app:s3cret", "port"},
    {"redis://:s3cret@cache:65536", "port"},
    {"redis://:s3cret@", "no host"},
    {"redis://cache/s3cret", "database"},
    {"redis://cache?pass=s3cret", "takes only"},
    {"redis://cache?timeout=s3cret", "timeout"},
    {"redis://:s3cret@cache?cacert=ca.pem", "rediss://"},
    {"unix://s3cret", "absolute"},
};

TEST_EACH(an_invalid_url_is_explained_but_not_quoted, COUNT_OF(invalid_urls))
{
    struct arena arena = {0};
    struct error error;
    struct url url;
    ck_assert(!url_parse(&url, invalid_urls[_i].url, NULL, &arena, &error));
    assert_contains(error.message, invalid_urls[_i].message);
    assert_not_contains(error.message, "s3cret");
    arena_free(&arena);
}
END_TEST
