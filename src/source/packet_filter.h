/* Applies the BPF expression of -f to saved packets, with one compiled program per link type. */
#pragma once

#include "base/error.h"
#include "source/packet.h"

struct packet_filter;

enum filter_result { FILTER_REJECT, FILTER_ACCEPT, FILTER_ERROR };

/* `expression` outlives the filter. */
struct packet_filter *packet_filter_create(const char *expression, struct error *error);

/* Returns FILTER_ERROR if the expression does not compile for the link type of `packet`. */
enum filter_result packet_filter_apply(struct packet_filter *filter, const struct packet *packet,
                                       struct error *error);
void packet_filter_free(struct packet_filter *filter);
