/* Recognizes ids by their form. Each id_match function returns the offset in `key` at which an id
 * that begins at `start` ends, or 0 if none begins there. */
#pragma once

#include "privacy/key_spans.h"

/* No shorter text is judged to be random by its letters. */
enum { MIN_RANDOM_TEXT_SIZE = 16 };

size_t id_match_uuid(struct bytes key, size_t start);
size_t id_match_ipv6_address(struct bytes key, size_t start);
size_t id_match_mac_address(struct bytes key, size_t start);
/* Matches "@example.com" or "%40example.com". */
size_t id_match_email_domain(struct bytes key, size_t start);
/* Matches hex, base32, base62 and base64 text; the last may consist of several words. */
size_t id_match_random_token(struct bytes key, size_t start);

/* Adds to `binary` the adjacent bytes of a raw digest or packed number that happen to be text. */
struct key_span id_extend_binary(struct bytes key, struct key_span binary);
