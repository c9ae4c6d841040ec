#include "platform/privileges.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"

static bool read_id_variable(const char *name, uint64_t *id)
{
    const char *value = getenv(name);
    return value && parse_count(value, id) && *id < UINT32_MAX;
}

bool privileges_get_invoker(struct user_ids *invoker)
{
    uint64_t user = getuid();
    uint64_t group = getgid();
    if (geteuid() != 0 || (user == 0 && !(read_id_variable("SUDO_UID", &user) &&
                                          read_id_variable("SUDO_GID", &group))))
        return false;
    *invoker = (struct user_ids){(uid_t)user, (gid_t)group};
    return user != 0;
}

bool privileges_switch_to_invoker(void)
{
    struct user_ids invoker;
    if (!privileges_get_invoker(&invoker))
        return true;
    const struct passwd *account = getpwuid(invoker.user);
    if (account) {
        setenv("HOME", account->pw_dir, 1);
        setenv("USER", account->pw_name, 1);
        setenv("LOGNAME", account->pw_name, 1);
    }
    return (account ? initgroups(account->pw_name, invoker.group) : setgroups(0, NULL)) == 0 &&
           setgid(invoker.group) == 0 && setuid(invoker.user) == 0;
}

#ifdef HAVE_LIBCAP_NG

#include <cap-ng.h>
#include <sys/prctl.h>

bool privileges_drop(struct error *error)
{
    /* Only root can clear the bounding set, and only root could regain a capability from it. */
    const bool can_clear_bounding_set =
        capng_get_caps_process() == 0 && capng_have_capability(CAPNG_EFFECTIVE, CAP_SETPCAP);
    capng_clear(CAPNG_SELECT_BOTH);
    struct user_ids invoker;
    int result = 0;
    if (privileges_get_invoker(&invoker)) {
        const capng_flags_t flags =
            getpwuid(invoker.user) ? CAPNG_INIT_SUPP_GRP : CAPNG_DROP_SUPP_GRP;
        result = capng_change_id((int)invoker.user, (int)invoker.group,
                                 can_clear_bounding_set ? flags | CAPNG_CLEAR_BOUNDING : flags);
    } else {
        result = capng_apply(can_clear_bounding_set ? CAPNG_SELECT_BOTH : CAPNG_SELECT_CAPS);
    }
    if (result != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0)
        return error_set(error, "cannot drop privileges: %s", strerror(errno));
    return true;
}

static uint64_t get_capabilities(void)
{
    uint64_t capabilities = 0;
    const bool is_known = capng_get_caps_process() == 0;
    for (unsigned number = 0; is_known && number <= CAP_LAST_CAP; number++)
        capabilities |= (uint64_t)(capng_have_capability(CAPNG_EFFECTIVE, number) == 1) << number;
    return capabilities;
}

bool privileges_restrict(uint64_t capabilities)
{
    const uint64_t kept = get_capabilities() & capabilities;
    capng_clear(CAPNG_SELECT_CAPS);
    for (unsigned number = 0; number <= CAP_LAST_CAP; number++)
        if (kept >> number & 1)
            capng_update(CAPNG_ADD, CAPNG_EFFECTIVE | CAPNG_PERMITTED, number);
    return capng_apply(CAPNG_SELECT_CAPS) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0;
}

#else

bool privileges_drop(struct error *error)
{
    return error_set(error, "cannot drop privileges: respscope was built without libcap-ng");
}

#endif
