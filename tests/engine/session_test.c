#include "engine/session.h"

#include <cap-ng.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/rules/settings_parser.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

enum { NOBODY = 65534 };

static const struct {
    const char *sudo_id;
    uid_t expected_user;
} invokers[] = {
    {"65534", NOBODY},
    {"0", 0}, /* root needs its capabilities to write to another user's directory */
};

TEST_EACH_IF(live_session_creates_files_as_the_invoker_then_drops_privileges, COUNT_OF(invokers),
             require_root)
{
    setenv("SUDO_UID", invokers[_i].sudo_id, 1);
    setenv("SUDO_GID", invokers[_i].sudo_id, 1);
    ck_assert(chdir(temp_get_path(".")) == 0 && chmod(".", 0755) == 0 &&
              chown(".", NOBODY, NOBODY) == 0);
    struct session_options options = {
        .source = {.interface = "lo", .filter = "len = 1", .save_path = "saved"}};
    settings_init(&options.settings);
    struct error error;
    struct session *session = session_open(&options, NULL, &error);
    ck_assert_msg(session && session_start(session, &error), "%s", error.message);

    ck_assert_int_eq(capng_get_caps_process(), 0);
    ck_assert_int_eq(capng_have_permitted_capabilities(), CAPNG_NONE);
    ck_assert_int_lt(socket(AF_PACKET, SOCK_RAW, 0), 0);
    const uid_t user = invokers[_i].expected_user;
    ck_assert(getuid() == user && getegid() == user && (user == 0 || setuid(0) != 0));
    struct stat status;
    ck_assert(stat("saved", &status) == 0 && status.st_uid == user);
    session_free(session);
    settings_free(&options.settings);
}
