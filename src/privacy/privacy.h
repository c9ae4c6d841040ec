/* The only way from an exchange's bytes to an output. Each function adds escaped text to `text`.
 * With `show_values`, it masks only credentials. */
#pragma once

#include "base/text.h"
#include "model/exchange.h"

#define PRIVACY_PLACEHOLDER "?" /* replaces a whole argument or word */
#define PRIVACY_ELLIPSIS "…"    /* replaces the rest of a token or text */

/* Adds a key, or a name that a client gave itself, with only its plain words and small numbers:
 * "session:9f3c…". */
void privacy_add_key(struct text *text, struct bytes key, bool show_values);

/* Adds a key pattern or a function's name. Its ids are wildcards already, so more words stay. */
void privacy_add_pattern(struct text *text, struct bytes pattern, bool show_values);

/* Adds the command with its keys and option words, short enough for one line: "SET cart:7 ? EX ?".
 */
void privacy_add_request(struct text *text, const struct exchange *exchange, bool show_values);

/* Adds "OK", "string, 31 B", "array of 12" or an error; nothing if `exchange` has no reply. */
void privacy_add_reply(struct text *text, const struct exchange *exchange, bool show_values);

/* Adds the text of `error` without the arguments that it echoes. */
void privacy_add_error(struct text *text, struct bytes error, bool show_values);
