#include "analyze/keys/key_fixture.h"
#include "support/test.h"

static const char *const templates[][2] = {
    {"user:42:profile", "user:*:profile"},
    {"device:0a:1B:2c:de:ff:07:state", "device:*:state"},
    {"lease-ab-cd-ef-01-23-4e", "lease-*"},
    {"test:key17", "test:key*"},
    {"order:3f2b8c1e-abcd-4def-8123-0123456789ab:items", "order:*:items"},
    {"order_abcdefab-abcd-4def-8123-0123456789ab_items", "order_*_items"},
    {"session:9f3c2a7be01d44c8a1b2c3d4e5f60718", "session:*"},
    {"event:01ARZ3NDEKTSV4RRFFQ69G5FAV", "event:*"},
    {"sess:Xk-9_QwLm3ZpRt7Yb-Ua1Cd", "sess:*"},
    {"sess_qWeRtYuIoPaSdFgH==", "sess_*"},
    {"oauth:-8cOeIpFqln_zr-xAh7v4gzUvVHKovin", "oauth:*"},
    {"oauth:CwukrBz_9fTq-lmnopQr2stuvWxyzabc", "oauth:*"},
    {"mail:jo.doe@example.org:seen", "mail:jo.doe\1:seen"},
    {"mail.jo@my-shop.example.co.uk.seen", "mail.jo\1.seen"},
    {"mail-jo.85%40corp.test-seen", "mail-jo*\1-seen"},
    {"npm:lodash@4.17.21", "npm:lodash@*"},
    {"celery@worker1", "celery@worker*"},
    {"chat:-1001234:members", "chat:*:members"},
    {"user_Xk9QwLm3ZpRt7YbUa1Cd_db", "user_*_db"},
    {"video_Xk9QwLm3ZpRt7YbUa1Cd-_data", "video_*_data"},
    {"laravel_database_product_permission_Xk9QwLm3ZpRt7YbUa1Cd",
     "laravel_database_product_permission_*"},
    {":1:django.contrib.sessions.cacheai8u0rm2un6ce4nvhy1pjcel2kzhof4w",
     ":1:django.contrib.sessions.*"},
    {"rate:192.0.2.7:2027-01-02", "rate:*:*"},
    {"rate:2001:db8:a1f::c0de:hits", "rate:*:hits"},
    {"ban|fe80::1ff:fe23:4567:890a", "ban|*"},
    {"feed:2a02:8109:b6c0:1f0:d4e:aa:7:e1:decade", "feed:*:decade"},
    {"day:2027:01:02", "day:*:*:*"},
    {"api:v2:item:7", "api:v2:item:*"},
    {":1:factorial_12", ":1:factorial_*"},
    {"{user:5}:cart", "{user:*}:cart"},
    {"com.shop.UserCache::12", "com.shop.UserCache::*"},
    {"getUserByIdCache:3", "getUserByIdCache:*"},
    {"feed:decade:facade", "feed:decade:facade"},
    {"用户:7:资料", "用户:*:资料"},
    {"emb:S\xc3\xbc\xe6\x01\x9c;\xf0T", "emb:*"},
    {"blob_7\x9c\x01:\xf0T:meta", "blob_*:meta"},
    {"x\x9c\x01\xf0\xf1T", "*"},
    {"", ""},
};

TEST_EACH(ids_are_recognized_by_their_form, COUNT_OF(templates))
{
    struct key_template template;
    key_template_build(bytes_from_string(templates[_i][0]), &template);
    ck_assert_msg(
        bytes_equal(key_template_get_bytes(&template), bytes_from_string(templates[_i][1])),
        "got %.*s, expected %s", (int)template.size, (const char *)template.bytes,
        templates[_i][1]);
}

TEST(a_key_that_java_serialized_has_one_template_whatever_its_length)
{
    static const char expected[] = "\xac\xed\0\5t\0*user:*:cart";
    for (int digit_count = 1; digit_count < 60; digit_count++) {
        struct text key = {0};
        text_add_bytes(&key, expected, 6);
        text_printf(&key, "%cuser:%0*d:cart", digit_count + 10, digit_count, 7);
        struct key_template template;
        key_template_build(text_get_bytes(&key), &template);
        ck_assert_uint_eq(template.size, sizeof expected - 1);
        ck_assert_mem_eq(template.bytes, expected, template.size);
        text_free(&key);
    }
}

/* Returns how many of 2,000 keys "item:ID" get another template than "item:*". An id has `id_size`
 * bytes from `alphabet`, or any bytes if that is NULL. */
static int count_unrecognized_ids(const char *alphabet, size_t id_size)
{
    struct random random = {0};
    int count = 0;
    for (int round = 0; round < 2000; round++) {
        uint8_t key[64] = "item:";
        const size_t size = strlen("item:") + id_size;
        for (size_t i = strlen("item:"); i < size; i++)
            key[i] = alphabet ? (uint8_t)alphabet[random_next_below(&random, strlen(alphabet))]
                              : (uint8_t)random_next(&random);
        struct key_template template;
        key_template_build((struct bytes){key, size}, &template);
        count += !bytes_equal(key_template_get_bytes(&template), bytes_from_string("item:*"));
    }
    return count;
}

TEST_EACH(nearly_all_raw_digests_get_one_template, 3)
{
    ck_assert_int_le(count_unrecognized_ids(NULL, (size_t)8 << _i), 50);
}

TEST_EACH(nearly_all_random_tokens_get_one_template, 4)
{
    static const char *const alphabets[] = {
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
        "0123456789ABCDEFGHJKMNPQRSTVWXYZ", "abcdefghijklmnopqrstuvwxyz0123456789",
        "abcdefghijklmnopqrstuvwxyz"};
    ck_assert_int_le(count_unrecognized_ids(alphabets[_i], 32), 50);
}
