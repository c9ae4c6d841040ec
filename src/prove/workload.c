#include "prove/workload.h"

#include "prove/safety.h"
#include "redis/batch_forms.h"

enum { MAX_NUMBER_LENGTH = 20, MAX_UNIQUE_LENGTH = 64 };

struct workload_writer {
    struct workload *workload;
    const char *prefix;
    bool keeps_ttls;
    size_t pass; /* counts the units of all occurrences */
};

static bool have_same_pattern(const struct step_model *a, const struct step_model *b)
{
    return a->pattern && b->pattern && strcmp(a->pattern, b->pattern) == 0;
}

/* A step without a data type, such as EXPIRE, uses the keys and type of a step with its pattern. */
static void group_keys(struct workload *workload)
{
    struct step_model *const end = workload->models + workload->step_count;
    for (struct step_model *model = workload->models; model < end; model++) {
        for (const struct step_model *other = workload->models; other < end; other++)
            if (model->type == DATA_ANY && have_same_pattern(model, other))
                model->type = other->type;
        model->type = model->type == DATA_ANY ? DATA_STRING : model->type;
        const struct step_model *first = workload->models;
        while (first < model && !(have_same_pattern(model, first) && first->type == model->type))
            first++;
        model->key_group = (size_t)(first - workload->models);
    }
}

/* Every step that shares its keys with an INCR or DECR must store a small integer. */
static void shorten_counter_values(struct workload *workload)
{
    struct step_model *const end = workload->models + workload->step_count;
    for (const struct step_model *counter = workload->models; counter < end; counter++) {
        const char *name = counter->command->name;
        for (struct step_model *model = workload->models; model < end; model++)
            if (model->key_group == counter->key_group &&
                (strstr(name, "INCR") || strstr(name, "DECR")))
                model->value_size = 1;
    }
}

static void create_padding(struct workload *workload)
{
    size_t size = STORED_ARGUMENT_BYTES;
    for (const struct step_model *model = workload->models;
         model < workload->models + workload->step_count; model++) {
        size = MAX(size, model->value_size);
        for (size_t i = 0; i < model->arguments.count; i++)
            size = MAX(size, model->arguments.lengths[i]);
    }
    /* Digits are valid as a value, a score and a counter. */
    workload->padding =
        (struct bytes){memset(arena_allocate(&workload->list.arena, size, 1), '1', size), size};
}

static struct bytes generate_key(const struct workload_writer *writer,
                                 const struct step_model *model, size_t index, size_t key_index)
{
    struct workload *workload = writer->workload;
    const bool varies = model->pattern && strchr(model->pattern, '*');
    const size_t number = workload->one_key ? writer->pass / workload->units
                          : varies          ? writer->pass
                                            : 0;
    const struct bytes name =
        bytes_from_string(arena_printf(&workload->list.arena, "%s%zu:%zu:%zu:", writer->prefix,
                                       model->key_group, number, key_index));
    const size_t length =
        MIN(model->arguments.lengths[step_model_map_argument(model, index)], STORED_ARGUMENT_BYTES);
    if (length <= name.size)
        return name;
    uint8_t *padded = arena_copy_bytes(&workload->list.arena, workload->padding.data, length);
    return (struct bytes){memcpy(padded, name.data, name.size), length};
}

/* A count, a time, an index, a score range or a stream id. */
static bool is_numeric(struct bytes argument)
{
    for (size_t i = 0; i < argument.size; i++)
        if (!argument.data[i] || !strchr("0123456789.+-(*inf", argument.data[i]))
            return false;
    return argument.size <= MAX_NUMBER_LENGTH;
}

static bool is_element(const struct step_model *model, size_t index)
{
    const struct batch_form *form = batch_form_find_variadic(model->command);
    if (!form || (model->command->id == COMMAND_SET && index >= PLAIN_SET_ARGUMENTS))
        return false;
    return index >=
           batch_form_find_first_element(form, model->arguments.values, model->arguments.count);
}

/* Longitude and latitude must be small numbers. */
static bool is_coordinate(const struct step_model *model, size_t index)
{
    return model->command->id == COMMAND_GEOADD && (model->argument_count - index) % 3 != 1;
}

static struct bytes generate_argument(const struct workload_writer *writer,
                                      const struct step_model *model, size_t index,
                                      uint64_t options)
{
    struct workload *workload = writer->workload;
    const size_t source_index = step_model_map_argument(model, index);
    const struct bytes captured = model->arguments.values[source_index];
    const size_t length = model->arguments.lengths[source_index];
    if (is_element(model, index)) {
        if (is_coordinate(model, index))
            return bytes_from_string("1");
        if (model->type != DATA_STRING && length <= MAX_UNIQUE_LENGTH)
            return bytes_from_string(arena_printf(&workload->list.arena, "%0*zu", (int)length,
                                                  writer->pass * model->argument_count + index));
    } else if (options >> source_index & 1 || (captured.size == length && is_numeric(captured))) {
        return captured;
    }
    return (struct bytes){workload->padding.data, length};
}

static bool clears_ttl(const struct step_model *model)
{
    static const char *const ttl_options[] = {"EX", "PX", "EXAT", "PXAT", "KEEPTTL"};
    bool clears = model->command->id == COMMAND_SET;
    for (size_t i = 0; clears && i < COUNT_OF(ttl_options); i++)
        clears = !command_find_option(model->command, model->arguments.values,
                                      model->arguments.count, ttl_options[i]);
    return clears;
}

static struct prove_call generate_call(const struct workload_writer *writer,
                                       const struct step_model *model)
{
    const struct arguments *arguments = &model->arguments;
    const uint64_t options =
        command_find_options(model->command, arguments->values, arguments->count);
    const bool keeps_ttl = writer->keeps_ttls && clears_ttl(model);
    const struct prove_call call = prove_call_create(
        model->command->id, model->argument_count + keeps_ttl, &writer->workload->list.arena);
    for (size_t index = 1; index < model->argument_count; index++)
        call.arguments[index] = generate_argument(writer, model, index, options);
    if (keeps_ttl)
        call.arguments[model->argument_count] = bytes_from_string("KEEPTTL");
    if (model->command->id == COMMAND_EVAL)
        call.arguments[1] = bytes_from_string(SUBSTITUTE_SCRIPT);

    size_t key_index = 0;
    for (struct key_iterator iterator = prove_call_iterate_keys(&call);
         key_iterator_next(&iterator);)
        call.arguments[iterator.index] = generate_key(writer, model, iterator.index, key_index++);
    return call;
}

bool workload_generate_calls(struct workload *workload, const struct target_server *target,
                             struct error *error)
{
    const bool replays = target->access == ACCESS_READ_ONLY;
    for (size_t i = 0; i < workload->step_count; i++)
        if (replays && workload->models[i].argument_count > 1 &&
            workload->models[i].sample_count == 0)
            return error_set(error, "no call of %s was stored in full; --scratch generates calls",
                             workload->models[i].command->name);
    group_keys(workload);
    shorten_counter_values(workload);
    create_padding(workload);
    struct workload_writer writer = {
        .workload = workload,
        .prefix = arena_printf(&workload->list.arena, "%s%s", target->prefix,
                               workload->one_slot && target->nodes.cluster ? "{one}" : ""),
        .keeps_ttls = target->access == ACCESS_SCRATCH};
    for (; writer.pass < workload->units * workload->occurrences; writer.pass++)
        for (size_t step = 0; step < workload->step_count; step++) {
            const struct step_model *model = &workload->models[step];
            call_list_add(&workload->list, replays && model->sample_count
                                               ? model->samples[writer.pass % model->sample_count]
                                               : generate_call(&writer, model));
        }
    return true;
}

bool workload_writes_keys(const struct workload *workload)
{
    for (size_t i = 0; i < workload->step_count; i++)
        if (workload->models[i].command->flags & COMMAND_WRITES)
            return true;
    return false;
}

uint64_t workload_estimate_unit_size(const struct workload *workload)
{
    uint64_t size = 0;
    for (size_t i = 0; i < workload->step_count; i++)
        size += step_model_estimate_size(&workload->models[i]);
    return size;
}
