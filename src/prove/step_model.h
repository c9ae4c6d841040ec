/* The arguments and data sizes of one step of a finding, derived from its stored calls. */
#pragma once

#include "base/error.h"
#include "model/arguments.h"
#include "model/finding.h"
#include "prove/call.h"

enum { MAX_SAMPLES = 32 };

struct step_model {
    const struct command *command; /* the command to send */
    const char *pattern;           /* of the key, or NULL */
    struct arguments arguments;
    size_t argument_count;
    bool is_substitute; /* `command` replaces a script or a connection setup command */

    /* Real calls, for replaying reads. */
    struct prove_call samples[MAX_SAMPLES];
    size_t sample_count;

    enum data_type type;
    size_t value_size, element_count;
    double hit_rate;
    bool sizes_known;
    size_t key_group; /* steps of one group use the same keys */
};

/* Initializes `model` from `step`. With `one_element`, a batch is modelled as the call for one of
 * its elements. Returns false if the step has no usable call. */
bool step_model_init(struct step_model *model, const struct finding *finding,
                     const struct step *step, bool one_element, struct arena *arena,
                     struct error *error);

/* Initializes `model` for a command that was not captured. `literals` is NULL-terminated. */
void step_model_init_synthetic(struct step_model *model, enum command_id id,
                               const char *const *literals);

/* Returns the index of the stored argument that has the same role as argument `index`. */
size_t step_model_map_argument(const struct step_model *model, size_t index);

/* The bytes that one call sends, and stores. */
uint64_t step_model_estimate_size(const struct step_model *model);
