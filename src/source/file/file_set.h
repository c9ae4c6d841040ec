/* Merges any number of files by packet time. A file is open only from its first packet to its last,
 * so rotated files need one descriptor at a time. */
#pragma once

#include "io/input.h"
#include "model/capture_status.h"
#include "source/packet.h"

struct file_set;

struct packet_span {
    const struct packet *packets;
    size_t count;
};

/* Validates every regular file. Does not block on pipes, whose errors file_set_read() returns. */
struct file_set *file_set_open(const char *const *paths, size_t path_count, struct error *error);

/* Sets `span` to zero or more packets, valid until the next call. `wait` is as in input_fill(). */
enum read_status file_set_read(struct file_set *set, bool wait, struct packet_span *span,
                               struct error *error);

bool file_set_has_pipe(const struct file_set *set);
void file_set_get_status(const struct file_set *set, struct capture_status *status);
void file_set_free(struct file_set *set);
