/* Classifies the first bytes of a write: a RESP command, a RESP reply, or another protocol. */
#pragma once

#include "base/bytes.h"

enum signature {
    SIGNATURE_NONE,
    SIGNATURE_INCOMPLETE, /* more bytes are needed */
    SIGNATURE_COMMAND,
    SIGNATURE_UNKNOWN_COMMAND,
    SIGNATURE_REPLICA, /* a command that only a replica sends */
    SIGNATURE_INLINE_COMMAND,
    SIGNATURE_TEXT_LINE, /* other text, which a server would parse as an inline command */
    SIGNATURE_REPLY,
    SIGNATURE_PUSH, /* sent only by a server: a message, MONITOR line or refusal */
};

enum signature signature_classify(struct bytes bytes);

/* Returns the name of the non-Redis protocol that `bytes` starts with, or NULL. */
const char *signature_find_other_protocol(struct bytes bytes);

/* Returns the offset of the first likely command, or `bytes.size`. A command follows a line end, or
 * is at offset 0 if `is_write_start`; only there can it be inline, if `may_be_inline`. */
size_t signature_find_command(struct bytes bytes, bool is_write_start, bool may_be_inline);
