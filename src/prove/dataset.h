/* Synthetic data for the keys of a workload. With ACCESS_READ_ONLY these functions do nothing. */
#pragma once

#include "prove/workload.h"

/* Initialize with {0}. */
struct dataset {
    struct call_list fill, expiry, removal;
    bool needs_refill; /* a run adds or removes elements */
    bool is_filled;    /* some key may exist */
};

/* Writes the data. Refuses if `target` is near its maxmemory, or denies UNLINK or EXPIRE. */
enum run_status dataset_create(struct dataset *dataset, const struct workload *workload,
                               struct target_server *target, struct error *error);

/* Restores the data and the TTL of each scratch key after a run. */
enum run_status dataset_restore(struct dataset *dataset, struct target_server *target,
                                struct error *error);

/* Deletes every key, also after an interruption or a lost connection, and frees the dataset. */
bool dataset_remove(struct dataset *dataset, struct target_server *target, struct error *error);
