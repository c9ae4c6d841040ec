/* Requests and replies of every form, each cut into segments of several sizes. */
#include "decode/decode_result.h"
#include "model/arguments.h"

#define SUBSCRIBED(marker, name, count)                                                            \
    marker "3\r\n$9\r\nsubscribe\r\n$1\r\n" name "\r\n:" count "\r\n"
#define UNSUBSCRIBED(name, count) "*3\r\n$11\r\nunsubscribe\r\n$1\r\n" name "\r\n:" count "\r\n"
#define MESSAGE(marker) marker "3\r\n$7\r\nmessage\r\n$1\r\na\r\n$2\r\nhi\r\n"

static const size_t segment_sizes[] = {1448, 7, 1};

static const struct protocol_case {
    const char *commands; /* sent raw after a leading '!' */
    const char *replies;
    const char *expected;
} cases[] = {
    {"get a\nSET b 1\nINCR n\nGET c", "$1\r\nv\r\n+OK\r\n:-12\r\n$-1\r\n",
     "GET a -> string v; SET b 1 -> status OK; INCR n -> integer -12; GET c -> null"},
    {"GET a\nGET b\nGET c\nGET d\nGET e\nGET f\nGET g\nGET h",
     "_\r\n,1.5\r\n#t\r\n(123456789012345678901234567890\r\n=6\r\ntxt:hi\r\n!3\r\nBAD\r\n"
     "%1\r\n+k\r\n~1\r\n:1\r\n$0\r\n\r\n",
     "GET a -> null; GET b -> double 1.5; GET c -> boolean t; "
     "GET d -> bignum 123456789012345678901234567890; GET e -> verbatim txt:hi; "
     "GET f -> error BAD; GET g -> map of 1; GET h -> string"},
    {"GET a\nLRANGE l 0 1\nGET b",
     "|1\r\n+ttl\r\n*2\r\n:1\r\n:2\r\n$1\r\nv\r\n*2\r\n:1\r\n|1\r\n+a\r\n+b\r\n:2\r\n"
     ">2\r\n$10\r\ninvalidate\r\n_\r\n$1\r\nw\r\n",
     "GET a -> string v; LRANGE l 0 1 -> array of 2; GET b -> string w"},
    {"!PING\r\n\r\nset \"a \\x41\" 'it\\'s'\n*0\r\n*-1\r\nget k\r\n", "+PONG\r\n+OK\r\n$1\r\nv\r\n",
     "PING -> status PONG; SET a A it's -> status OK; GET k -> string v"},
    {"SUBSCRIBE a b\nPING\nUNSUBSCRIBE\nGET k",
     SUBSCRIBED("*", "a", "1") SUBSCRIBED("*", "b", "2")
         MESSAGE("*") "*2\r\n$4\r\npong\r\n$0\r\n\r\n" UNSUBSCRIBED("b", "1")
             UNSUBSCRIBED("a", "0") "$1\r\nv\r\n",
     "SUBSCRIBE a b -> array of 3; PING -> array of 2; UNSUBSCRIBE -> array of 3; GET k -> string "
     "v"},
    {"SUBSCRIBE a\nGET k\nGET l", SUBSCRIBED(">", "a", "1") "$1\r\nv\r\n" MESSAGE(">") "_\r\n",
     "SUBSCRIBE a -> push of 3; GET k -> string v; GET l -> null"},
    {"SUBSCRIBE a b\nGET k", "-NOPERM no\r\n$1\r\nv\r\n",
     "SUBSCRIBE a b -> error NOPERM no; GET k -> string v"},
    {"LRANGE l 0 2\nGET k", MESSAGE("*") "$1\r\nv\r\n",
     "LRANGE l 0 2 -> array of 3; GET k -> string v"},
    {"CLIENT REPLY OFF\nINCR n\nCLIENT REPLY SKIP\nCLIENT REPLY ON\nGET k", "+OK\r\n$1\r\nv\r\n",
     "CLIENT REPLY OFF -> none; INCR n -> none; CLIENT REPLY SKIP -> none; "
     "CLIENT REPLY ON -> status OK; GET k -> string v"},
    {"!CLIENT REPLY SKIP\r\nINCR n\r\nCLIENT REPLY SKIP\r\n\r\nGET k\r\n", "$1\r\nv\r\n",
     "CLIENT REPLY SKIP -> none; INCR n -> none; CLIENT REPLY SKIP -> none; GET k -> string v"},
    {"CLIENT REPLY SKIP\nINCR n\nGET k", "-NOPERM no\r\n:1\r\n$1\r\nv\r\n",
     "CLIENT REPLY SKIP -> none; INCR n -> none; GET k -> ?"},
    {"CLIENT REPLY OFF\nSUBSCRIBE a\nRESET\nGET k",
     SUBSCRIBED("*", "a", "1") "+RESET\r\n$1\r\nv\r\n",
     "CLIENT REPLY OFF -> none; SUBSCRIBE a -> array of 3; RESET -> status RESET; GET k -> string "
     "v"},
    {"MULTI\nINCR n\nINCR s\nEXEC",
     "+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n:1\r\n-ERR not a number\r\n",
     "MULTI -> status OK; INCR n -> status QUEUED; INCR s -> status QUEUED; "
     "EXEC -> array of 2 ERR not a number"},
    {"MULTI\nSUBSCRIBE a b\nEXEC\nPING",
     "+OK\r\n+QUEUED\r\n*1\r\n" SUBSCRIBED("*", "a", "1") SUBSCRIBED("*", "b", "2") "+PONG\r\n",
     "MULTI -> status OK; SUBSCRIBE a b -> status QUEUED; EXEC -> ?; PING -> ?"},
    {"MULTI\nPUBLISH a hi\nEXEC\nGET k", "+OK\r\n+QUEUED\r\n*1\r\n" MESSAGE(">") ":1\r\n_\r\n",
     "MULTI -> status OK; PUBLISH a hi -> status QUEUED; EXEC -> array of 1; GET k -> null"},
    {"MONITOR\nPING", "+OK\r\n+1700000000.000001 [0 lua] \"get\" \"k\"\r\n+PONG\r\n",
     "MONITOR -> status OK; PING -> status PONG"},
    {"QUIT\nGET k", "+OK\r\n", "QUIT -> status OK; GET k -> none"},
    {"PSYNC ? -1\nREPLCONF ACK 0", "\n\n+FULLRESYNC id 0\r\n\n$5\r\nREDIS*1\r\n$4\r\nPING\r\n",
     "PSYNC ? -1 -> status FULLRESYNC id 0; REPLCONF ACK 0 -> none"},
    {"EVAL 'return 1' 1 k", ":1\r\n",
     "EVAL e0e1f9fabfc9d4800c877a703b823ac0578ff8db 1 k -> integer 1"},
    {"PING\nmy.get k v\nclient frob x\n\"\\x1b[2J\"", "+PONG\r\n:1\r\n:2\r\n:3\r\n",
     "PING -> status PONG; MY.GET k *** -> integer; CLIENT FROB *** -> integer; "
     "(unknown) -> integer"},
    {"my.get a\nmy.get b\nmy.get c\nmy.set d\nmy.set e",
     "-ERR no such item\r\n:1\r\n-ERR no such item\r\n-WRONGTYPE no\r\n",
     "(unknown) -> error ERR no such item; MY.GET b -> integer; MY.GET c -> error ERR no such "
     "item; MY.SET d -> error WRONGTYPE no; MY.SET e -> ?"},
    {"SUNSHINE\nsunshine x\nclient sunshine\nNOSUCH x\nnosuch",
     "-ERR a\r\n-ERR b\r\n-ERR c\r\n-ERR d\r\n-ERR e\r\n",
     "(unknown) -> error ERR a; (unknown) -> error ERR b; CLIENT -> error ERR c; NOSUCH *** -> "
     "error ERR d; NOSUCH -> error ERR e"},
    {"SUNSHINE x\nCLIENT SUNSHINE x", "-ERR a\r\n-ERR b\r\n",
     "(unknown) -> error ERR a; CLIENT -> error ERR b"},
    {"AUTH app pw\nAUHT pw\nHELLO 3 AUTH app pw SETNAME web\nCONFIG GET masterauth",
     "+OK\r\n-ERR unknown command 'AUHT', with args beginning with: 'pw'\r\n%0\r\n"
     "*2\r\n$10\r\nmasterauth\r\n$2\r\npw\r\n",
     "AUTH *** *** -> status OK; AUHT *** -> error ERR unknown command; "
     "HELLO 3 AUTH *** *** SETNAME web -> map of 0; CONFIG GET masterauth -> array of 2"},
};

static struct decode_result *decode_case(const struct protocol_case *test_case, size_t segment_size)
{
    struct capture_builder builder = {.rtt = MILLISECOND, .segment_size = segment_size};
    struct test_connection *connection = builder_open_connection(&builder, NULL, NULL);
    if (test_case->commands[0] == '!')
        builder_send_bytes(connection, PEER_CLIENT, bytes_from_string(test_case->commands + 1));
    else
        builder_send_commands(connection, "%s", test_case->commands);
    builder_send_bytes(connection, PEER_SERVER, bytes_from_string(test_case->replies));
    builder_close_connection(connection, PEER_CLIENT);
    return decode_capture(&builder);
}

TEST_EACH(replies_are_paired_with_their_commands, COUNT_OF(cases))
{
    for (size_t i = 0; i < COUNT_OF(segment_sizes); i++) {
        struct decode_result *result = decode_case(&cases[_i], segment_sizes[i]);
        ck_assert_str_eq(format_exchanges(result), cases[_i].expected);
        ck_assert(!result->status.incomplete);
        decode_result_destroy(result);
    }
}

static const struct protocol_case secret_cases[] = {
    {"ACL SETUSER app on >hunter2", "-ERR Error in ACL SETUSER modifier '>hunter2': Syntax\r\n",
     ""},
    {"ACL hunter2", "-ERR unknown subcommand 'hunter2'. Try ACL HELP.\r\n", ""},
    {"ACL GENPASS", "$7\r\nhunter2\r\n", ""},
    {"CONFIG SET maxmemory 1 requirepas hunter2", "-ERR Unknown option - 'requirepas'\r\n", ""},
    {"MIGRATE h 1 '' 0 9 AUTH2 app hunter2 KEYS k", "+OK\r\n", ""},
    {"MIGRATE h 1 k 0 9 AUHT hunter2", "-ERR syntax error\r\n", ""},
    {"HELLO hunter2", "-ERR Protocol version is not an integer\r\n", ""},
    {"HELLO 3 AUHT app hunter2", "-ERR Syntax error in HELLO option 'hunter2'\r\n", ""},
    {"SENTINEL SET main auth-pass hunter2", "+OK\r\n", ""},
    {"'AUTH hunter2'", "-ERR unknown command `AUTH hunter2`\r\n", ""},
    {"MULTI\nCONFIG GET *\nEXEC", "+OK\r\n+QUEUED\r\n*1\r\n*2\r\n+requirepass\r\n+hunter2\r\n", ""},
    {"hunter2", "-ERR unknown command 'hunter2', with args beginning with: \r\n", ""},
    {"hunter2.x hunter2", "-ERR unknown command 'hunter2.x'\r\n", ""},
    {"hunter2", "-ERR unsupported command hunter2\r\n", ""},
    {"hunter2", "-NOAUTH Authentication required.\r\n", ""},
    {"HUNTER2 x", "-ERR unknown command 'HUNTER2'\r\n", ""},
    {"CLIENT hunter2", "-ERR unknown subcommand 'hunter2'. Try CLIENT HELP.\r\n", ""},
    {"PING\nhunter2", "+PONG\r\n", ""},
    {"PING\nCLIENT REPLY OFF\nhunter2", "+PONG\r\n", ""},
    {"MULTI\nhunter2\nEXEC", "+OK\r\n-ERR unknown command 'hunter2'\r\n-EXECABORT\r\n", ""},
    {"!auth hunter2\r\nPING\r\n", "+OK\r\n+PONG\r\n", ""},
};

TEST_EACH(credentials_never_enter_a_batch, COUNT_OF(secret_cases))
{
    for (size_t i = 0; i < COUNT_OF(segment_sizes); i++) {
        struct decode_result *result = decode_case(&secret_cases[_i], segment_sizes[i]);
        ck_assert_uint_gt(result->paired_count, 0);
        ck_assert_ptr_null(memmem(result->batch, sizeof *result->batch, "hunter2", 7));
        ck_assert_ptr_null(memmem(result->batch, sizeof *result->batch, "HUNTER2", 7));
        assert_not_contains(format_exchanges(result), "HUNTER2");
        decode_result_destroy(result);
    }
}

TEST_EACH(sizes_keys_and_elements_are_counted, COUNT_OF(segment_sizes))
{
    const struct protocol_case test_case = {"MSET a 1 bb 2\nMGET a b c",
                                            "+OK\r\n*3\r\n$1\r\n1\r\n$-1\r\n*1\r\n_\r\n", ""};
    struct decode_result *result = decode_case(&test_case, segment_sizes[_i]);
    const struct exchange *set = &result->exchanges[0];
    const struct exchange *get = &result->exchanges[1];
    ck_assert_uint_eq(set->request_bytes, 43);
    ck_assert_uint_eq(set->key_count, 2);
    ck_assert(bytes_equal(exchange_get_key(set), bytes_from_string("a")));
    ck_assert_uint_eq(get->reply_bytes, 23);
    ck_assert_uint_eq(get->reply_nulls, 1);
    ck_assert(bytes_equal(exchange_get_reply(get), bytes_from_string(test_case.replies + 5)));
    decode_result_destroy(result);
}

TEST_EACH(only_a_prefix_of_long_arguments_is_stored, COUNT_OF(segment_sizes))
{
    struct capture_builder builder = {.segment_size = segment_sizes[_i]};
    struct test_connection *connection = builder_open_connection(&builder, NULL, NULL);
    builder_send_commands(connection, "SET k %05000d EX 60\nEVAL %05000d 0", 1, 1);
    builder_send_reply(connection, "+OK\r\n$3000\r\n%03000d\r\n", 1);
    struct decode_result *result = decode_capture(&builder);
    struct arguments arguments;
    exchange_get_arguments(&result->exchanges[0], &arguments);
    ck_assert_uint_eq(arguments.count, 5);
    ck_assert_uint_eq(arguments.values[2].size, STORED_ARGUMENT_BYTES);
    ck_assert_uint_eq(arguments.lengths[2], 5000);
    ck_assert_int_eq(arguments.roles[1], ARGUMENT_KEY);
    ck_assert(bytes_equal(arguments.values[4], bytes_from_string("60")));
    assert_contains(format_exchanges(result), "EVAL 7746044ea5fe74ac4d23e2c5eb30895cb66dc881 0");
    ck_assert_uint_eq(result->exchanges[1].stored_reply_size, STORED_ARGUMENT_BYTES);
    ck_assert_uint_eq(result->exchanges[1].reply_elements, 3000);
    decode_result_destroy(result);
}

TEST(queued_and_blocking_commands_are_flagged)
{
    const struct protocol_case test_case = {
        "BLPOP q 1\nXREAD STREAMS s 0\nXREAD BLOCK 5 STREAMS s 0\nMULTI\nBLPOP q 1\nEXEC\nTS.READ "
        "t 0\nTS.READ t 0 BLOCK 5 1",
        "*-1\r\n*-1\r\n*-1\r\n+OK\r\n+QUEUED\r\n*1\r\n*-1\r\n*0\r\n*0\r\n", ""};
    struct decode_result *result = decode_case(&test_case, 0);
    ck_assert_str_eq(format_flags(result, EXCHANGE_BLOCKING, 'b'), "b.b....b");
    ck_assert_str_eq(format_flags(result, EXCHANGE_QUEUED, 'q'), "....q...");
    decode_result_destroy(result);
}

TEST(client_name_library_and_database_are_tracked)
{
    const struct protocol_case test_case = {
        "HELLO 3 SETNAME web\nCLIENT SETINFO lib-name redis-py\nCLIENT SETINFO LIB-VER 5.0\n"
        "SELECT 3\nSELECT 99\nGET k",
        "%0\r\n-ERR unknown subcommand\r\n+OK\r\n+OK\r\n-ERR out of range\r\n_\r\n", ""};
    struct decode_result *result = decode_case(&test_case, 0);
    const struct connection *connection = &find_last_event(result, CONNECTION_UPDATED)->connection;
    ck_assert_str_eq(connection->name, "web");
    ck_assert_str_eq(connection->library, "redis-py");
    ck_assert_str_eq(connection->library_version, "5.0");
    ck_assert_uint_eq(result->exchanges[0].database, 0);
    ck_assert_uint_eq(result->last.database, 3);
    decode_result_destroy(result);
}

TEST(extra_commands_extend_the_table)
{
    const struct command extra = {.name = "TAGS", .first_key = 2, .last_key = 2, .key_step = 1};
    struct decode_result *result = decode_result_create(
        &(struct decoder_options){.extra_commands = &extra, .extra_command_count = 1});
    struct capture_builder builder = {.flow_table = result->flow_table};
    builder_add_call(builder_open_connection(&builder, NULL, NULL), ":1\r\n", "tags add k");
    decode_result_finish(result);
    ck_assert_str_eq(format_exchanges(result), "TAGS add k -> integer 1");
    ck_assert(bytes_equal(exchange_get_key(&result->last), bytes_from_string("k")));
    builder_free(&builder);
    decode_result_destroy(result);
}
