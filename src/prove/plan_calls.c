/* The calls that each variant of a plan sends. */
#include "prove/plan.h"

#include <math.h>

#include "redis/batch_forms.h"

enum { SETEX_ARGUMENTS = 4 };

static bool is_setex(const struct prove_call *call)
{
    return (call->command->id == COMMAND_SETEX || call->command->id == COMMAND_PSETEX) &&
           call->count == SETEX_ARGUMENTS;
}

/* Excludes the KEEPTTL that workload.c adds to keep a scratch key's TTL. */
static size_t count_captured_arguments(const struct prove_call *call)
{
    return call->count - (call->command->id == COMMAND_SET &&
                          call->count == PLAIN_SET_ARGUMENTS + 1 &&
                          bytes_equal_ignore_case(call->arguments[PLAIN_SET_ARGUMENTS], "KEEPTTL"));
}

bool plan_can_merge_call(const struct command *batch, const struct prove_call *call)
{
    if (batch->id == COMMAND_MSETEX)
        return is_setex(call) ||
               (call->command->id == COMMAND_SET && call->count > PLAIN_SET_ARGUMENTS);
    const struct batch_form *form = batch_form_find_variadic(call->command);
    return form && form->batch == batch->id &&
           (call->command->id != COMMAND_SET ||
            count_captured_arguments(call) == PLAIN_SET_ARGUMENTS);
}

static struct prove_call merge_into_msetex(const struct prove_call *calls, size_t count,
                                           struct arena *arena)
{
    const bool positional = is_setex(calls);
    const size_t options = positional ? 2 : calls->count - PLAIN_SET_ARGUMENTS;
    const struct prove_call merged =
        prove_call_create(COMMAND_MSETEX, 2 + 2 * count + options, arena);
    struct bytes *argument = merged.arguments + 1;
    *argument++ = prove_format_number(count, arena);
    for (size_t i = 0; i < count; i++) {
        *argument++ = calls[i].arguments[1];
        *argument++ = calls[i].arguments[positional ? 3 : 2];
    }
    if (positional) {
        argument[0] = bytes_from_string(calls->command->id == COMMAND_SETEX ? "EX" : "PX");
        argument[1] = calls->arguments[2];
    } else {
        memcpy(argument, calls->arguments + PLAIN_SET_ARGUMENTS, options * sizeof *argument);
    }
    return merged;
}

/* Merges `count` `calls`. A batch on one key uses the key of the first. */
static struct prove_call merge_calls(const struct command *batch, const struct prove_call *calls,
                                     size_t count, struct arena *arena)
{
    if (batch->id == COMMAND_MSETEX)
        return merge_into_msetex(calls, count, arena);
    const size_t first_element = batch_form_find_first_element(batch_form_find_variadic(batch),
                                                               calls->arguments, calls->count);
    size_t total = first_element;
    for (size_t i = 0; i < count; i++)
        total += count_captured_arguments(&calls[i]) - MIN(first_element, calls[i].count);

    const struct prove_call merged = prove_call_create(batch->id, total, arena);
    struct bytes *argument = merged.arguments + 1;
    for (size_t i = 0; i < count; i++)
        for (size_t index = i == 0 ? 1 : first_element; index < count_captured_arguments(&calls[i]);
             index++)
            *argument++ = calls[i].arguments[index];
    return merged;
}

static void generate_pipelines(const struct prove_plan *plan, double size, struct call_list *list)
{
    const struct workload *workload = &plan->workload;
    const size_t occurrence = workload->units * workload->step_count;
    for (size_t i = 0; i < workload->list.count; i++) {
        const size_t done = i % occurrence + 1;
        if (plan->in_transactions && (i == 0 || list->calls[list->count - 1].ends_round_trip))
            call_list_add(list, prove_call_create(COMMAND_MULTI, 1, &list->arena));
        call_list_add(list, workload->list.calls[i]);
        if (done < occurrence && floor((double)done / size) == floor((double)(done - 1) / size))
            continue;
        if (plan->in_transactions)
            call_list_add(list, prove_call_create(COMMAND_EXEC, 1, &list->arena));
        call_list_end_round_trip(list);
    }
}

static void generate_connections(const struct prove_plan *plan, struct call_list *list)
{
    list->calls_per_connection = plan->setup_count + plan->calls_per_connection;
    for (size_t i = 0; i < plan->workload.list.count; i++) {
        for (size_t sent = 0; i % plan->calls_per_connection == 0 && sent < plan->setup_count;
             sent++) {
            call_list_add(list, prove_call_create(COMMAND_PING, 1, &list->arena));
            call_list_end_round_trip(list);
        }
        call_list_add(list, plan->workload.list.calls[i]);
        call_list_end_round_trip(list);
    }
}

static void generate_batches(const struct prove_plan *plan, size_t size, struct call_list *list)
{
    const struct workload *workload = &plan->workload;
    for (size_t done = 0, count = 0; done < workload->list.count; done += count) {
        count = MIN(size, workload->units - done % workload->units);
        call_list_add(list,
                      merge_calls(plan->batch, workload->list.calls + done, count, &list->arena));
        call_list_end_round_trip(list);
    }
}

static void generate_scan(const struct prove_plan *plan, size_t page, struct call_list *list)
{
    struct bytes arguments[6];
    size_t count = 0;
    if (plan->scan->first_key)
        arguments[count++] = plan->workload.list.calls->arguments[1];
    arguments[count++] = bytes_from_string("0");
    if (plan->match) {
        arguments[count++] = bytes_from_string("MATCH");
        arguments[count++] = bytes_from_string(plan->match);
    }
    arguments[count++] = bytes_from_string("COUNT");
    arguments[count++] = prove_format_number(page, &list->arena);
    call_list_add(list, prove_call_from_arguments(plan->scan->id, arguments, count, &list->arena));
    list->max_page_count = howmany(plan->scan_size, page);
}

void plan_generate_calls(const struct prove_plan *plan, const struct prove_variant *variant,
                         struct call_list *list)
{
    switch (variant->method) {
    case METHOD_RECONNECT:
        generate_connections(plan, list);
        break;
    case METHOD_PIPELINE:
        generate_pipelines(plan, variant->size, list);
        break;
    case METHOD_BATCH:
        generate_batches(plan, (size_t)variant->size, list);
        break;
    case METHOD_SCAN:
        generate_scan(plan, (size_t)variant->size, list);
        break;
    case METHOD_KEYS:
        call_list_add(list, PROVE_CALL(&list->arena, COMMAND_KEYS, bytes_from_string(plan->match)));
    }
}
