/* No output shows a value by default, or a credential ever. */
#include "support/capture_builder.h"
#include "support/process.h"
#include "support/test.h"

static const char *const exchanges[][2] = {
    {"AUTH hunter2", "+OK\r\n"},
    {"auth hunter2 hunter2", "+OK\r\n"},
    {"HELLO 2 AUTH app hunter2", "*0\r\n"},
    {"HELLO 2 AUHT app hunter2", "-ERR Syntax error in HELLO option 'hunter2'\r\n"},
    {"ACL SETUSER app on >hunter2",
     "-ERR Error in ACL SETUSER modifier '>hunter2': Syntax error\r\n"},
    {"ACL GENPASS", "$7\r\nhunter2\r\n"},
    {"CONFIG SET requirepas hunter2", "-ERR Unknown option 'hunter2'\r\n"},
    {"CONFIG GET *", "*2\r\n$11\r\nrequirepass\r\n$7\r\nhunter2\r\n"},
    {"MIGRATE host 6379 k 0 10 AUTH2 app hunter2", "+OK\r\n"},
    {"SENTINEL SET main auth-pass hunter2", "+OK\r\n"},
    {"AUHT hunter2", "-ERR unknown command 'AUHT', with args beginning with: 'hunter2' \r\n"},
    {"GET lock:postgres://app:hunter2@db:5432/shop", "$-1\r\n"},
    {"GET lock:mysql://app:hunter2!x@db.example.com/shop", "$-1\r\n"},
    {"GET page:https://api.example.com/?password=hunter2&page=7", "$-1\r\n"},

    {"SET card:1 private EX 424242", "+OK\r\n"},
    {"GET card:1", "$7\r\nprivate\r\n"},
    {"HSET user:1 private private", ":424242\r\n"},
    {"ZADD board 424242 private", ":1\r\n"},
    {"SMEMBERS team", "*1\r\n$7\r\nprivate\r\n"},
    {"SCAN 0 MATCH private* COUNT 424242", "*2\r\n$1\r\n0\r\n*0\r\n"},
    {"EVAL return(ARGV[1]) 1 k private", "+private\r\n"},
    {"EVAL error(ARGV[1]) 0 private", "-ERR user_script:1: private script: on @user_script:1.\r\n"},
    {"EVAL return{err=ARGV[1]} 0 PRIVATE", "-PRIVATE\r\n"},
    {"PUBLISH news private", ":0\r\n"},
    {"GET user:private@example.com", "$-1\r\n"},
    {"GET login:424242", "$-1\r\n"},
    {"GET session:00424242fe9c1b7d3a", "$-1\r\n"},
};

/* Each is repeated, so that it also appears in findings, traces and top lists. */
static const char *create_capture(void)
{
    struct test_connection *app = builder_begin_capture();
    for (size_t i = 0; i < COUNT_OF(exchanges); i++)
        for (int repeat = 0; repeat < 60; repeat++)
            builder_add_call(app, exchanges[i][1], "%s", exchanges[i][0]);
    return builder_finish_capture(app);
}

static const char *const outputs[] = {"report --all",         "report --format json",
                                      "report --format html", "dump",
                                      "dump --format jsonl",  "dump --format csv"};

static void assert_absent(struct process_result result, const char *secret)
{
    const char *found = strcasestr(result.out, secret);
    ck_assert_msg(!found, "%s in: %.300s", secret, found - MIN(found - result.out, 150));
    assert_not_contains(result.err, secret);
}

TEST_EACH(values_and_credentials_are_omitted, COUNT_OF(outputs))
{
    const struct process_result run =
        shell_run("\"$RESPSCOPE\" %s -r '%s'", outputs[_i], create_capture());
    assert_status(run, 0);
    assert_contains(run.out, "card:");
    assert_absent(run, "hunter2");
    assert_absent(run, "private");
    assert_absent(run, "424242");
}

TEST_EACH(credentials_stay_out_even_with_values, COUNT_OF(outputs))
{
    const struct process_result run =
        shell_run("\"$RESPSCOPE\" %s --values -r '%s'", outputs[_i], create_capture());
    assert_status(run, 0);
    assert_contains(run.out, "private");
    assert_absent(run, "hunter2");
}
