/* A live source needs privileges only while it is being opened. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct user_ids {
    uid_t user;
    gid_t group;
};

/* Returns true, and sets `invoker`, if this process is root on behalf of another user, through
 * sudo or a setuid bit. */
bool privileges_get_invoker(struct user_ids *invoker);

/* Takes the ids, groups and login variables of the invoker, if there is one. */
bool privileges_switch_to_invoker(void);

/* Switches to the invoker, if there is one, and drops every capability permanently. Capabilities
 * are per thread, so call this before starting any. May be called again. */
bool privileges_drop(struct error *error);

#ifdef HAVE_LIBCAP_NG
/* Permanently drops the capabilities that are not in `capabilities`, a bit for each CAP_ number.
 * The user stays the same. */
bool privileges_restrict(uint64_t capabilities);
#endif
