#include "analyze/rules/loop_fix.h"

#include "model/arguments.h"
#include "redis/batch_forms.h"

static bool has_options(const struct exchange *exchange)
{
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    return command_find_options(exchange->command, arguments.values, arguments.count) != 0;
}

static bool all_share_argument(const struct trace *trace, size_t index)
{
    struct arguments first;
    struct arguments other;
    for (size_t i = 0; i < trace->entry_count; i++) {
        struct arguments *arguments = i ? &other : &first;
        exchange_get_arguments(trace->entries[i].raw, arguments);
        if (arguments->count <= index ||
            !bytes_equal(arguments->values[index], first.values[index]))
            return false;
    }
    return trace->entry_count > 0;
}

/* MSETEX has one expiry for all its keys. */
static bool has_one_expiry(const struct trace *trace)
{
    enum { OPTION_INDEX = 3, EXPIRY_INDEX = 4, ARGUMENT_COUNT = 5 };
    if (!all_share_argument(trace, OPTION_INDEX) || !all_share_argument(trace, EXPIRY_INDEX))
        return false;
    struct arguments first;
    exchange_get_arguments(trace->entries[0].raw, &first);
    return trace->entries[0].raw->argument_count == ARGUMENT_COUNT &&
           (bytes_equal_ignore_case(first.values[OPTION_INDEX], "EX") ||
            bytes_equal_ignore_case(first.values[OPTION_INDEX], "PX"));
}

/* Returns the variadic form of the first step, or NULL if only a pipeline keeps its meaning. */
static const struct batch_form *find_batch_form(const struct finding_builder *builder,
                                                const struct run_totals *runs)
{
    enum { XACK_GROUP_INDEX = 2 };
    const struct finding *finding = &builder->finding;
    const struct exchange *example = finding->steps[0].raw;
    const struct batch_form *form = example ? batch_form_find_for_loop(example->command) : NULL;
    const bool is_on_one_key = form && form->flags & BATCH_ON_ONE_KEY;
    if (!form || is_on_one_key != run_totals_has_one_key(runs) ||
        (!is_on_one_key && finding->on_cluster) ||
        (form->single == COMMAND_XACK && !all_share_argument(&finding->captured, XACK_GROUP_INDEX)))
        return NULL;
    if (!(form->flags & BATCH_HAS_OPTIONS))
        return form;
    if (runs->other_size_count)
        return NULL;
    if (!has_options(example))
        return form;
    const bool can_expire = form->single == COMMAND_SET && builder->analysis->features.has_msetex;
    return can_expire && has_one_expiry(&finding->captured) ? &batch_form_msetex : NULL;
}

static uint64_t count_batches(uint64_t item_count, uint64_t run_count, uint32_t batch_size)
{
    return MAX(run_count, divide_rounding_up(item_count, batch_size));
}

void loop_set_fix(struct finding_builder *builder, const struct run_totals *runs,
                  size_t fill_step_count)
{
    const struct aggregate *loop = &builder->aggregate;
    const struct batch_form *form =
        loop->step_count - fill_step_count == 1 ? find_batch_form(builder, runs) : NULL;
    const uint64_t body_stages = MAX(compute_mean(runs->stage_count, loop->occurrences), 1);
    const uint64_t stages = body_stages + (fill_step_count > 0);
    const uint64_t item_count = form ? runs->element_count : loop->commands;
    const uint32_t size = compute_batch_size(loop->bytes, item_count);
    builder->finding.fix.batch_size = size;
    finding_compute_saving(builder, count_batches(item_count, loop->occurrences, size) * stages);

    const char *command = form ? command_get_by_id(form->batch)->name : "pipeline";
    const char *item_name = form ? form->element_name : "command";
    if (body_stages > 1)
        finding_set_fix(builder, command,
                        "a pipeline for each step that needs the one before, of up to %s commands",
                        format_count(size).text);
    else
        finding_set_fix(builder, command, "one %s%s for up to %s %ss%s",
                        !form && builder->finding.on_cluster ? "cluster " : "", command,
                        format_count(size).text, item_name,
                        fill_step_count ? ", then one pipeline to fill the misses" : "");

    const uint64_t sampled_count =
        loop->sample ? loop->sample->commands * item_count / loop->commands : 0;
    finding_set_advised_trace(
        builder, count_batches(sampled_count, 1, size) * stages,
        arena_printf(builder->arena, "%s of %s", command,
                     format_quantity(MIN(sampled_count, size), item_name).text),
        form ? "one reply" : "all replies");
}
