/* The producer half of a session: reads a source, decodes its traffic and fills a batch queue. */
#pragma once

#include "decode/decoder.h"
#include "engine/batch_queue.h"
#include "source/source.h"

struct capture_loop;

/* Opens the source. `queue` outlives the loop. */
struct capture_loop *capture_loop_open(const struct source_options *source_options,
                                       const struct decoder_options *decoder_options,
                                       struct batch_queue *queue, struct error *error);

/* See source_create_files(). */
bool capture_loop_create_files(struct capture_loop *loop, struct error *error);

/* Returns when the input ends, a stop is requested or the process is interrupted. Closes the
 * source. */
bool capture_loop_run(struct capture_loop *loop, struct error *error);

/* The next four functions are thread-safe. */

/* Makes the loop flush partly filled batches, for consumers that show traffic as it arrives. */
void capture_loop_enable_flushing(struct capture_loop *loop);
void capture_loop_request_stop(struct capture_loop *loop);
/* The result is about 100 ms old at most. */
void capture_loop_get_status(struct capture_loop *loop, struct capture_status *status);
/* Increases whenever the status changes. */
uint64_t capture_loop_get_revision(const struct capture_loop *loop);

void capture_loop_free(struct capture_loop *loop);
