/* Tests for words that may be shown. All ignore letter case. */
#pragma once

#include "base/bytes.h"

/* Whether servers use `word` in their error messages. */
bool word_is_in_server_messages(struct bytes word);

/* Whether `word` is common in keys, or is the plural or a compound of such words. */
bool word_is_common(struct bytes word);

/* Whether `word` consists of English syllables.  */
bool word_is_pronounceable(struct bytes word);

/* Whether a number after `word` is the id of a record, as after "order". */
bool word_is_record_name(struct bytes word);

/* Whether `word` announces a secret or a personal number, as "otp" and "phone" do. */
bool word_is_secret_label(struct bytes word);
