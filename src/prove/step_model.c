#include "prove/step_model.h"

#include "base/glob.h"
#include "base/text.h"
#include "redis/batch_forms.h"

/* Assumed where no reply was seen. */
enum { DEFAULT_VALUE_SIZE = 100, DEFAULT_ELEMENT_COUNT = 10 };
enum { STRING_FRAMING = 7, NULL_SIZE = 5 }; /* $12\r\n...\r\n and $-1\r\n */

struct reply_totals {
    uint64_t lookups, hits, values, value_bytes;
};

static bool is_setup_command(const struct command *command)
{
    static const char *const names[] = {"AUTH", "HELLO",   "SELECT",   "CLIENT", "COMMAND",
                                        "INFO", "CLUSTER", "READONLY", "QUIT",   "ECHO"};
    const struct bytes name = {(const uint8_t *)command->name, strcspn(command->name, " ")};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (bytes_equal_ignore_case(name, names[i]))
            return true;
    return false;
}

static void add_reply(struct reply_totals *totals, const struct exchange *exchange)
{
    const struct batch_form *form = batch_form_find_variadic(exchange->command);
    const bool one_value_each = form && form->single != form->batch;
    if (exchange_reply_is_aggregate(exchange)) {
        const uint64_t values = exchange->reply_elements - exchange->reply_nulls;
        const uint64_t framing =
            values * STRING_FRAMING + (uint64_t)exchange->reply_nulls * NULL_SIZE;
        totals->lookups += one_value_each ? exchange->reply_elements : 1;
        totals->hits += one_value_each ? values : values > 0;
        totals->values += values;
        totals->value_bytes += exchange->reply_bytes - MIN(framing, exchange->reply_bytes);
    } else if (exchange_has_reply(exchange)) {
        const bool hit = exchange->reply_type != REPLY_NULL;
        totals->lookups++;
        totals->hits += hit;
        totals->values += hit;
        totals->value_bytes +=
            exchange->reply_type == REPLY_STRING ? exchange->reply_elements : hit;
    }
}

static void set_data_sizes(struct step_model *model, const struct reply_totals *totals)
{
    const bool reads = model->command->flags & COMMAND_READS;
    const uint64_t values_per_element = model->command->id == COMMAND_HGETALL ? 2 : 1;
    model->type = model->command->data_type;
    model->sizes_known = totals->lookups > 0 || !reads;
    model->hit_rate = totals->lookups && reads ? (double)totals->hits / (double)totals->lookups : 1;
    model->value_size = totals->values ? MAX(totals->value_bytes / totals->values, 1)
                        : reads        ? DEFAULT_VALUE_SIZE
                                       : 1;
    model->element_count = totals->hits ? MAX(totals->values / totals->hits / values_per_element, 1)
                           : reads      ? DEFAULT_ELEMENT_COUNT
                                        : 1;
}

static void add_sample(struct step_model *model, const struct arguments *arguments,
                       size_t first_element, size_t from, size_t to, struct arena *arena)
{
    if (model->sample_count == MAX_SAMPLES || to > arguments->count)
        return;
    const struct prove_call sample =
        prove_call_create(model->command->id, first_element + to - from, arena);
    for (size_t i = 1; i < sample.count; i++) {
        const size_t index = i < first_element ? i : from + i - first_element;
        if (arguments->values[index].size != arguments->lengths[index])
            return;
        sample.arguments[i] = arguments->values[index];
    }
    model->samples[model->sample_count++] = sample;
}

static void add_samples(struct step_model *model, const struct exchange *exchange, bool one_element,
                        struct arena *arena)
{
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    const struct batch_form *form = batch_form_find_variadic(exchange->command);
    if (!one_element) {
        add_sample(model, &arguments, 1, 1, form ? arguments.count : exchange->argument_count,
                   arena);
        return;
    }
    const size_t first_element =
        batch_form_find_first_element(form, arguments.values, arguments.count);
    for (size_t from = first_element; from < arguments.count;
         from += batch_form_get_element_step(form))
        add_sample(model, &arguments, first_element, from, from + batch_form_get_element_step(form),
                   arena);
}

static bool matches_step(const struct step *step, const struct exchange *exchange)
{
    if (!exchange || exchange->command->id != step->raw->command->id || exchange->reply_errors)
        return false;
    if (!step->pattern || exchange->key_count == 0)
        return true;
    struct text key = {0};
    text_add_escaped(&key, exchange_get_key(exchange));
    const bool matches = glob_matches(step->pattern, bytes_from_string(text_get_string(&key)));
    text_free(&key);
    return matches;
}

static void read_traced_calls(struct step_model *model, const struct finding *finding,
                              const struct step *step, bool one_element, struct arena *arena)
{
    struct reply_totals totals = {0};
    const bool replayable = model->command->id < COMMAND_KNOWN_COUNT && !model->is_substitute;
    for (size_t i = 0; i <= finding->captured.entry_count; i++) {
        const struct exchange *exchange = i == 0 ? step->raw : finding->captured.entries[i - 1].raw;
        if (i > 0 && !matches_step(step, exchange))
            continue;
        add_reply(&totals, exchange);
        if (replayable)
            add_samples(model, exchange, one_element, arena);
    }
    set_data_sizes(model, &totals);
}

void step_model_init_synthetic(struct step_model *model, enum command_id id,
                               const char *const *literals)
{
    *model =
        (struct step_model){.command = command_get_by_id(id), .pattern = "*", .arguments.count = 1};
    for (struct arguments *arguments = &model->arguments; *literals;
         literals++, arguments->count++) {
        arguments->values[arguments->count] = bytes_from_string(*literals);
        arguments->lengths[arguments->count] = (uint32_t)strlen(*literals);
    }
    model->argument_count = model->arguments.count;
    set_data_sizes(model, &(struct reply_totals){1, 1, 1, 1});
}

bool step_model_init(struct step_model *model, const struct finding *finding,
                     const struct step *step, bool one_element, struct arena *arena,
                     struct error *error)
{
    if (!step->raw)
        return error_set(error, "no call of %s was stored", step->command);
    const struct command *command = step->raw->command;
    if (is_setup_command(command) || command->id == COMMAND_PING) {
        step_model_init_synthetic(model, COMMAND_PING, (const char *[]){NULL});
        model->is_substitute = command->id != COMMAND_PING;
        return true;
    }
    *model = (struct step_model){
        .command = command, .pattern = step->pattern, .argument_count = step->raw->argument_count};
    exchange_get_arguments(step->raw, &model->arguments);
    if (model->arguments.count < MIN(model->argument_count, 3) ||
        (int64_t)model->argument_count < (command->arity < 0 ? -command->arity : command->arity))
        return error_set(error, "the captured %s is incomplete", command->name);
    if (command->flags & COMMAND_RUNS_SCRIPT) {
        model->command = command_get_by_id(COMMAND_EVAL);
        model->is_substitute = true;
    }
    if (one_element) {
        const struct batch_form *form = batch_form_find_variadic(command);
        if (!form)
            return error_set(error, "prove cannot split %s", command->name);
        model->command = command_get_by_id(form->single);
        model->argument_count =
            batch_form_find_first_element(form, model->arguments.values, model->arguments.count) +
            batch_form_get_element_step(form);
    }
    read_traced_calls(model, finding, step, one_element, arena);
    return true;
}

size_t step_model_map_argument(const struct step_model *model, size_t index)
{
    const size_t stored_count = model->arguments.count;
    const size_t stride = MAX(MIN(model->command->element_step, stored_count - 1), 1);
    return index < stored_count ? index : stored_count - stride + (index - stored_count) % stride;
}

uint64_t step_model_estimate_size(const struct step_model *model)
{
    enum { ARGUMENT_OVERHEAD = 32 };
    uint64_t size = 0;
    for (size_t index = 0; index < model->argument_count; index++)
        size += ARGUMENT_OVERHEAD + model->arguments.lengths[step_model_map_argument(model, index)];
    const struct batch_form *form = batch_form_find_variadic(model->command);
    const uint64_t values = form ? model->argument_count - 1 : model->element_count;
    return size + values * (ARGUMENT_OVERHEAD + model->value_size);
}
