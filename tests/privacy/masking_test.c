#include "privacy/privacy.h"
#include "support/temp_directory.h"
#include "support/test.h"
#include "support/unsafe_input.h"

static const char *apply_filter(void (*add)(struct text *, struct bytes, bool), struct bytes wire,
                                bool show_values)
{
    struct text text = {0};
    add(&text, wire, show_values);
    const char *shown = test_printf("%s", text_get_string(&text));
    text_free(&text);
    return shown;
}

static const char *mask_key(const char *key)
{
    return apply_filter(privacy_add_key, bytes_from_string(key), false);
}

static const char *const readable_keys[] = {
    "",
    "user:123:profile",
    "user:alice:cart",
    "user:7:karma",
    "user:12345:notifications",
    "用户:资料:12",
    "key:000000123456",
    "stats:2024-01-02T10:20:30Z",
    "ratelimit:api:user_42:2024010210",
    "rate:192.168.100.200",
    "session:42",
    "user:4829:session",
    "order:3211977",
    "spring:session:sessions:expires:7",
    "auth:roles:admin",
    "author:1234:biography",
    "com.example.UserServiceImpl.getUserById(1234)",
    "ip:2001:db8:85a3::8a2e:370:7334",
    "v2-us-east-1a-node3-i18n-k8s-s3",
    "celery@worker1",
    "npm:lodash@4.17.21",
    "redis-py(django-redis_v5.4.0)",
    "rlflx:7",
    "leaderboard:weekly",
    "queue:critical",
    "article:how-to-cook-rice",
    "test:key17",
    "page:https://shop.example:8080/shoes?page=2",
    "flags:bypass=on",
    "laravel_database_queues:default:delayed",
};

TEST_EACH(ordinary_keys_stay_readable, COUNT_OF(readable_keys))
{
    ck_assert_str_eq(mask_key(readable_keys[_i]), readable_keys[_i]);
}

static const char *const readable_patterns[] = {
    "session:*",
    "token:*_*-*.*/*_*",
    "shard*node*_replica*_lag",
    "sess:user*_device*",
    "auth:oauth*client",
    "session:*:itinerary",
    "uzytkownik_szczegoly:*",
    "user:*@example.com",
    ":1:django.contrib.sessions.*",
    "site:itinerary",
    "prod:api:site_warranty",
    "lock:postgres://app:*@db:*/shop",
    "password:reset:*",
    "oauth:user_code:*",
};

TEST_EACH(patterns_stay_readable, COUNT_OF(readable_patterns))
{
    ck_assert_str_eq(
        apply_filter(privacy_add_pattern, bytes_from_string(readable_patterns[_i]), false),
        readable_patterns[_i]);
}

TEST(word_that_is_joined_to_a_wildcard_is_masked_after_a_label)
{
    ck_assert_str_eq(
        apply_filter(privacy_add_pattern, bytes_from_string("password:Sunshine*"), false),
        "password:…*");
}

static const char *const masked_keys[][2] = {
    {"session:9f3c21aa07b45e68", "session:9f3c…"},
    {"session:abc123def456:cart", "session:…:cart"},
    {"shop:portfolio.Xk9QwLm3ZpRt7YbU", "shop:portfolio.Xk9Q…"},
    {"reset:a8f3k2x9", "reset:…"},
    {"task-meta-550e8400-e29b-41d4-a716-446655440000.lock", "task-meta-550e….lock"},
    {"key:sk_live_51HxQ2bKq9ZtR7mWc3Yv", "key:sk_live_51Hx…"},
    {"AKIAIOSFODNN7EXAMPLE", "AKIA…"},
    {"deny:eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMiJ9.dozjgNryP4J3jVmN-Hl0w5N_XgL0", "deny:eyJh…"},
    {"order:01ARZ3NDEKTSV4RRFFQ69G5FAV", "order:01AR…"},
    {":1:django.contrib.sessions.cachew9x2kq0d7hv3m1pzr8c5", ":1:django.contrib.sessions.cach…"},
    {"card:4111111111111111", "card:4111…"},
    {"card:4111 1111 1111 1111:attempts", "card:4111…:attempts"},
    {"otp:42:3268", "otp:42:…"},
    {"entry:482913", "entry:4…"},
    {"entry:482-913", "entry:4…"},
    {"login:4829", "login:…"},
    {"smscode:48291", "smscode:…"},
    {"coupon:SUMMER", "coupon:…"},
    {"pending:4829:otp", "pending:…:otp"},
    {"pending:+15551234567:4829", "pending:+15…:…"},
    {"pending:ann@example.com:4829", "pending:…@…:…"},
    {"verificationCode_7731", "verificationCode_…"},
    {"device:KLFW-LRSS", "device:KL…"},
    {"person:938-97-0948", "person:93…"},
    {"caller:(555) 123-4567", "caller:(555…"},
    {"caller:555.123.4567", "caller:555…"},
    {"sms:%2B15556492093", "sms:%2B…"},
    {"sms:+15551234567", "sms:+…"},
    {"user:90398987", "user:90…"},
    {"reset:user:482913", "reset:user:…"},
    {"customer90398987", "customer90…"},
    {"share:banomitalure", "share:ban…"},
    {"password:sunshine", "password:…"},
    {"lock:app:Sun!shine@db:5432", "lock:app:…@…:…"},
    {"user:ann.lee+shop@example.co.uk:cart", "user:…@…:cart"},
    {"user:ann%40example.com", "user:…@…"},
    {"user:josé@exämple.org|bob@example.org", "user:…@…|…@…"},
    {"sha:\x9f\x01\xc3z\xfe\x80q\x02\xee\xa1-\x11\xf9:n", "sha:\\x9f…:n"},
};

TEST_EACH(tokens_numbers_and_addresses_are_masked_unless_values_are_shown, COUNT_OF(masked_keys))
{
    ck_assert_str_eq(mask_key(masked_keys[_i][0]), masked_keys[_i][1]);
    assert_not_contains(apply_filter(privacy_add_key, bytes_from_string(masked_keys[_i][0]), true),
                        "…");
}

static const char *const keys_with_passwords[][2] = {
    {"lock:postgres://app:summer@db:5432/shop", "lock:postgres://app:…@db:5432/shop"},
    {"pool:redis://:p@ss!word@cache/0", "pool:redis://:…@cache/0"},
    {"pool:amqp://app:12ab/cd@queue", "pool:amqp://app:…@queue"},
    {"https://api.example.com/v1?user=bob&password=a b!&page=7",
     "https://api.example.com/v1?user=bob&password=…&page=7"},
    {"db:Server=main;Pwd=open;Pool=5", "db:Server=main;Pwd=…;Pool=5"},
    {"url:https://shop.example/?api_key=open&page=2", "url:https://shop.example/?api_key=…&page=2"},
    {"url:amqp%3A%2F%2Fapp%3Aopen%40queue", "url:amqp%3A%2F%2Fapp%3A…%40queue"},
    {"pool:root:summer@tcp(db)/shop", "pool:root:…@tcp(db)/shop"},
    {"jdbc:oracle:thin:scott/tiger@db", "jdbc:oracle:thin:scott/…@db"},
    {"rate:Bearer open:count", "rate:Bearer …:count"},
    {"url:client_secret%3Dopen", "url:client_secret%3D…"},
    {"call:{\"dbPass\": \"a&b\", \"page\": 2}", "call:{\"dbPass\": \"…\", \"page\": 2}"},
};

TEST_EACH(passwords_in_keys_are_masked_even_with_values, COUNT_OF(keys_with_passwords))
{
    const struct bytes key = bytes_from_string(keys_with_passwords[_i][0]);
    for (int show_values = 0; show_values < 2; show_values++) {
        ck_assert_str_eq(apply_filter(privacy_add_key, key, show_values),
                         keys_with_passwords[_i][1]);
        ck_assert_str_eq(apply_filter(privacy_add_pattern, key, show_values),
                         keys_with_passwords[_i][1]);
    }
}

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const char *const alphabets[] = {
    DIGITS, DIGITS "abcdef", DIGITS LOWER,       UPPER "234567",          LOWER,
    UPPER,  LOWER UPPER,     DIGITS LOWER UPPER, DIGITS LOWER UPPER "+/", DIGITS LOWER UPPER "-_"};

/* Returns how many of 1,000 random tokens are shown whole between `before` and `after`. */
static int count_shown_tokens(const char *alphabet, size_t size, const char *before,
                              const char *after)
{
    struct random random = {.seed = size};
    struct text key = {0};
    struct text shown = {0};
    int count = 0;
    for (int run = 0; run < 1000; run++) {
        char token[64] = "";
        for (size_t i = 0; i < size; i++)
            token[i] = alphabet[random_next_below(&random, strlen(alphabet))];
        key.size = shown.size = 0;
        text_printf(&key, "%s%s%s", before, token, after);
        privacy_add_key(&shown, text_get_bytes(&key), false);
        count += strstr(text_get_string(&shown), token) != NULL;
    }
    text_free(&key);
    text_free(&shown);
    return count;
}

TEST_EACH(no_random_token_is_shown, COUNT_OF(alphabets))
{
    /* Punctuation can cut a shorter token into pieces that are all trivial. */
    const bool has_punctuation = strpbrk(alphabets[_i], "+-");
    for (size_t size = has_punctuation ? 20 : 10; size <= 40; size += 2) {
        ck_assert_int_eq(count_shown_tokens(alphabets[_i], size, "share:", ""), 0);
        ck_assert_int_eq(count_shown_tokens(alphabets[_i], size, "{app_", "}_Data"), 0);
    }
    for (size_t size = has_punctuation ? 16 : 6; size <= 40; size += 2)
        ck_assert_int_eq(count_shown_tokens(alphabets[_i], size, "invite:42:", ":7"), 0);
}

TEST(any_bytes_come_out_printable)
{
    struct random random = {.seed = 1};
    struct text wire = {0};
    for (int run = 0; run < 2000; run++) {
        wire.size = 0;
        add_unsafe_bytes(&wire, &random, 30);
        const struct bytes bytes = {(const uint8_t *)text_get_string(&wire), wire.size};
        const char *both = test_printf("%s%s", apply_filter(privacy_add_key, bytes, run % 2),
                                       apply_filter(privacy_add_error, bytes, run % 2));
        assert_printable(both, SIZE_MAX);
        assert_not_contains(both, "\n");
    }
    text_free(&wire);
}

static const char *const fixed_errors[] = {
    "WRONGTYPE Operation against a key holding the wrong kind of value",
    "OOM command not allowed when used memory > 'maxmemory'.",
    "READONLY You can't write against a read only replica.",
    "CROSSSLOT Keys in request don't hash to the same slot",
    "ERR wrong number of arguments for 'client|setname' command",
    "ERR value is not an integer or out of range",
    "ERR max number of clients reached",
    "EXECABORT Transaction discarded because of previous errors.",
    "WRONGPASS invalid username-password pair or user is disabled.",
    "NOSCRIPT No matching script. Please use EVAL.",
    "MOVED 3999 10.0.0.2:6379",
};

TEST_EACH(a_servers_own_words_are_shown, COUNT_OF(fixed_errors))
{
    ck_assert_str_eq(apply_filter(privacy_add_error, bytes_from_string(fixed_errors[_i]), false),
                     fixed_errors[_i]);
}

static const char *const echoing_errors[][2] = {
    {"ERR unknown command 'AUHT', with args beginning with: 'password' ", "ERR unknown command …"},
    {"ERR unknown command `get`, with args beginning with: `key`", "ERR unknown command …"},
    {"ERR Syntax error in HELLO option 'set'", "ERR Syntax error in HELLO option …"},
    {"ERR invalid longitude,latitude pair 200.000000,48.100000", "ERR invalid ? pair …"},
    {"NOPERM User ann has no permissions to run the 'set' command",
     "NOPERM User ? has no permissions to run the 'set' command"},
    {"NOGROUP No such key 'jobs' or consumer group 'a b'", "NOGROUP No such key …"},
    {"ERR balance 1200 is too low for ann", "ERR ? …"},
    {"HUNTER2", "…"},
    {"MOVED hunter2 a:1", "MOVED ? …"},
};

TEST_EACH(errors_lose_what_they_echo, COUNT_OF(echoing_errors))
{
    ck_assert_str_eq(
        apply_filter(privacy_add_error, bytes_from_string(echoing_errors[_i][0]), false),
        echoing_errors[_i][1]);
}

TEST(values_show_an_error_whole_unless_it_may_quote_a_credential)
{
    ck_assert_str_eq(apply_filter(privacy_add_error, bytes_from_string("ERR balance 1200"), true),
                     "ERR balance 1200");
    assert_not_contains(
        apply_filter(privacy_add_error, bytes_from_string(echoing_errors[0][0]), true), "password");
}
