/* Chooses the workload and the variants for each kind of finding. */
#include "prove/plan.h"

#include <math.h>

#include "prove/planner.h"
#include "prove/safety.h"
#include "redis/batch_forms.h"

enum { MAX_CONNECTIONS = 100 };

static uint64_t divide_rounded(uint64_t total, uint64_t parts)
{
    return MAX((total + parts / 2) / MAX(parts, 1), 1);
}

/* Adds `variant`, with `format` as its label. An equal variant that exists only gets `role`. */
PRINTF_LIKE(4, 5)
static struct measurement *add_variant(const struct planner *planner, struct prove_variant variant,
                                       enum variant_role role, const char *format, ...)
{
    struct experiment *experiment = planner->experiment;
    for (size_t i = 0; i < experiment->measurement_count; i++) {
        const struct prove_variant *existing = &planner->plan->variants[i];
        struct measurement *measurement = &experiment->measurements[i];
        if (existing->method == variant.method && fabs(existing->size - variant.size) < 0.5) {
            measurement->role = measurement->role == VARIANT_OTHER ? role : measurement->role;
            return measurement;
        }
    }
    va_list arguments;
    va_start(arguments, format);
    const char *label = arena_vprintf(planner->arena, format, arguments);
    va_end(arguments);
    planner->plan->variants[experiment->measurement_count] = variant;
    struct measurement *measurement = &experiment->measurements[experiment->measurement_count++];
    *measurement = (struct measurement){.label = label, .role = role};
    return measurement;
}

static double get_advised_size(const struct planner *planner)
{
    const uint32_t size = planner->finding->fix.batch_size;
    return size ? size : MAX_BATCH_ELEMENTS;
}

static struct measurement *add_pipelines(const struct planner *planner, double size,
                                         enum variant_role role)
{
    const struct workload *workload = planner->workload;
    const double all = (double)(workload->units * workload->step_count);
    const struct prove_variant variant = {METHOD_PIPELINE, MIN(size, all)};
    const char *noun = planner->plan->in_transactions ? "MULTI" : "pipeline";
    if (size >= all)
        return add_variant(planner, variant, role, "one %s", noun);
    if (size < 1.5 && workload->step_count == 1)
        return add_variant(planner, variant, role, "%s loop", workload->models->command->name);
    if (size < 1.5)
        return add_variant(planner, variant, role, "one at a time");
    return add_variant(planner, variant, role, "%ss of %s", noun,
                       format_count((uint64_t)llround(size)).text);
}

static struct measurement *add_batches(const struct planner *planner, double size,
                                       enum variant_role role)
{
    const double all = (double)planner->workload->units;
    const struct prove_variant variant = {METHOD_BATCH, MIN(size, all)};
    const char *name = planner->plan->batch->name;
    return size >= all ? add_variant(planner, variant, role, "one %s", name)
                       : add_variant(planner, variant, role, "batches of %s",
                                     format_count((uint64_t)size).text);
}

/* Calls `add` for several fixed sizes, for `all` at once and, if `advised`, for the advised size.
 */
static void add_sizes(const struct planner *planner,
                      struct measurement *(*add)(const struct planner *, double, enum variant_role),
                      size_t all, bool advised)
{
    static const size_t sizes[] = {100, 500, MAX_BATCH_ELEMENTS, 5000, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        add(planner, (double)sizes[i], VARIANT_OTHER)->batch_size = MIN(sizes[i], all);
    if (advised)
        add(planner, get_advised_size(planner), VARIANT_ADVISED)->batch_size =
            MIN((size_t)get_advised_size(planner), all);
}

static double get_pipeline_depth(const struct finding *finding)
{
    return finding->round_trips ? MAX((double)finding->commands / (double)finding->round_trips, 1)
                                : 1;
}

static uint64_t get_mean_units(const struct planner *planner)
{
    return divide_rounded(planner->finding->commands,
                          planner->finding->occurrences * planner->workload->step_count);
}

/* Returns the command that the fix names, else MGET or MSET if that is equivalent to the advised
 * pipeline, else NULL. */
static const struct command *find_batch_command(const struct planner *planner)
{
    const struct command *named = command_find(bytes_from_string(planner->finding->fix.use));
    const struct batch_form *form = batch_form_find_variadic(planner->workload->models->command);
    if (planner->workload->step_count > 1)
        return NULL;
    if (named)
        return named;
    const bool keeps_replies = form && (form->batch == COMMAND_MGET || form->batch == COMMAND_MSET);
    return keeps_replies && !planner->finding->on_cluster ? command_get_by_id(form->batch) : NULL;
}

static bool plan_loop(const struct planner *planner)
{
    struct prove_plan *plan = planner->plan;
    struct workload *workload = planner->workload;
    if (!planner_add_steps(planner))
        return false;
    plan->batch = find_batch_command(planner);
    workload->one_key = plan->batch && plan->batch->last_key == 1;
    workload->one_slot = plan->batch != NULL;
    if (!planner_generate_occurrences(planner, get_mean_units(planner)))
        return false;

    const bool names_command = command_find(bytes_from_string(planner->finding->fix.use)) != NULL;
    for (size_t i = 0; plan->batch && i < workload->list.count; i++)
        plan->batch =
            plan_can_merge_call(plan->batch, &workload->list.calls[i]) ? plan->batch : NULL;
    add_pipelines(planner, get_pipeline_depth(planner->finding), VARIANT_CAPTURED);
    if (plan->batch) {
        add_sizes(planner, add_batches, workload->units, names_command);
        add_pipelines(planner, get_advised_size(planner),
                      names_command ? VARIANT_OTHER : VARIANT_ADVISED);
        return true;
    }
    if (names_command)
        experiment_add_note(planner->experiment,
                            arena_printf(planner->arena,
                                         "a pipeline is measured instead of the advised %s",
                                         planner->finding->fix.use));
    add_sizes(planner, add_pipelines, workload->list.count / workload->occurrences, true);
    return true;
}

static bool compare_with_one_write(const struct planner *planner)
{
    if (!planner_generate_occurrences(planner, 1))
        return false;
    const struct finding *finding = planner->finding;
    const double commands = (double)planner->workload->step_count;
    add_pipelines(planner, MIN(get_pipeline_depth(finding), commands / 2), VARIANT_CAPTURED);
    add_pipelines(planner, commands, VARIANT_ADVISED);
    return true;
}

static bool plan_sequence(const struct planner *planner)
{
    return planner_add_steps(planner) && compare_with_one_write(planner);
}

static bool plan_transaction(const struct planner *planner)
{
    planner_add_synthetic_step(planner, COMMAND_MULTI, NULL);
    if (!planner_add_steps_without_transaction(planner))
        return false;
    planner_add_synthetic_step(planner, COMMAND_EXEC, NULL);
    return compare_with_one_write(planner);
}

static bool plan_batch(const struct planner *planner)
{
    struct workload *workload = planner->workload;
    if (!planner_add_step(planner, planner->finding->steps, true))
        return false;
    planner->plan->batch = planner->finding->steps->raw->command;
    workload->one_key = planner->plan->batch->last_key == 1;
    workload->one_slot = true;
    if (!planner_generate_workload(planner, MAX(planner->finding->largest, 1), 1))
        return false;
    planner->experiment->workload = arena_copy_string(
        planner->arena,
        format_quantity(workload->units, workload->one_key ? "element" : "key").text);
    add_pipelines(planner, 1, VARIANT_OTHER);
    add_batches(planner, (double)workload->units, VARIANT_CAPTURED);
    add_sizes(planner, add_batches, workload->units, true);
    add_pipelines(planner, get_advised_size(planner), VARIANT_OTHER);
    return true;
}

static bool plan_long_pipeline(const struct planner *planner)
{
    struct workload *workload = planner->workload;
    workload->one_slot = planner->plan->in_transactions =
        step_has_command(planner->finding->steps, COMMAND_MULTI);
    if (!planner_add_steps_without_transaction(planner) ||
        !planner_generate_workload(
            planner, divide_rounded(planner->finding->largest, workload->step_count), 1))
        return false;
    planner->experiment->workload =
        arena_copy_string(planner->arena, format_quantity(workload->list.count, "command").text);
    add_pipelines(planner, (double)workload->list.count, VARIANT_CAPTURED);
    add_sizes(planner, add_pipelines, workload->list.count, true);
    return true;
}

static bool plan_churn(const struct planner *planner)
{
    const struct finding *finding = planner->finding;
    struct prove_plan *plan = planner->plan;
    const struct url *url = &planner->target->nodes.connections->url;
    const uint64_t own_setup = 1U + url->tls + (url->password != NULL) + (url->database != 0);
    const uint64_t setup = divide_rounded(finding->round_trips, finding->occurrences);
    plan->setup_count = setup - MIN(own_setup, setup);
    plan->calls_per_connection = divide_rounded(finding->commands, finding->occurrences);
    plan->workload.one_slot = plan->calls_per_connection > 1; /* a connection goes to one node */
    if (!planner_add_step(planner, finding->steps, false) ||
        !planner_generate_workload(
            planner, MIN(finding->occurrences, MAX_CONNECTIONS) * plan->calls_per_connection, 1))
        return false;
    const uint64_t connections = plan->workload.units / plan->calls_per_connection;
    planner->experiment->workload =
        arena_copy_string(planner->arena, format_quantity(connections, "connection").text);
    planner_predict_saving(planner, finding->commands * connections / finding->occurrences);
    if (plan->setup_count)
        experiment_add_note(planner->experiment, SETUP_NOTE);
    add_variant(planner, (struct prove_variant){METHOD_RECONNECT, 1}, VARIANT_CAPTURED,
                "new connections");
    add_variant(planner, (struct prove_variant){METHOD_PIPELINE, 1}, VARIANT_ADVISED,
                "one connection");
    return true;
}

enum { DEFAULT_PAGE_SIZE = 10 };

static void add_scan(const struct planner *planner, uint64_t page, enum variant_role role)
{
    add_variant(planner, (struct prove_variant){METHOD_SCAN, (double)page}, role, "%s COUNT %s",
                planner->plan->scan->name, format_count(page).text);
}

static bool plan_full_scan(const struct planner *planner)
{
    enum { NANOS_PER_KEY = 100, MIN_KEYS = 10000 };
    const struct finding *finding = planner->finding;
    const struct exchange *call = finding->steps->raw;
    if (!safety_allows_command(planner->target->access, command_get_by_id(COMMAND_KEYS),
                               planner->error))
        return false;
    const uint64_t matches = call ? call->reply_elements : 0;
    const nanos busy =
        call ? MAX(call->reply_started_at - call->sent_at - MAX(finding->rtt, 0), 0) : 0;
    const uint64_t keys = MAX(MAX((uint64_t)busy / NANOS_PER_KEY, matches), MIN_KEYS);
    if (!planner_generate_keyspace(planner, keys))
        return false;
    /* Keys are numbered: each further digit that must match keeps a tenth of them. */
    const int digits = (int)lround(log10((double)keys / (double)MAX(matches, 1)));
    planner->plan->match = arena_printf(planner->arena, "*%.*s:0:", digits, "1234567890");
    experiment_add_note(planner->experiment, "the capture does not show how many keys the server "
                                             "holds, so that is estimated from the time of KEYS");
    add_variant(planner, (struct prove_variant){METHOD_KEYS, 1}, VARIANT_CAPTURED, "KEYS");
    add_scan(planner, (uint64_t)get_advised_size(planner), VARIANT_ADVISED);
    return true;
}

static uint64_t get_page_size(const struct exchange *call)
{
    struct arguments arguments;
    exchange_get_arguments(call, &arguments);
    const size_t option_index =
        command_find_option(call->command, arguments.values, arguments.count, "COUNT");
    const uint32_t page = option_index && option_index + 1 < arguments.count
                              ? command_parse_count(arguments.values[option_index + 1])
                              : 0;
    return page ? page : DEFAULT_PAGE_SIZE;
}

static bool plan_small_scan(const struct planner *planner)
{
    const struct finding *finding = planner->finding;
    const struct exchange *call = finding->steps->raw;
    if (!call)
        return error_set(planner->error, "none of its calls was stored");
    const uint64_t page = get_page_size(call);
    const uint64_t covered = page * divide_rounded(finding->commands, finding->occurrences);
    if (call->command->id == COMMAND_SCAN ? !planner_generate_keyspace(planner, covered)
                                          : !planner_generate_collection(planner, covered))
        return false;
    planner_predict_saving(planner, planner->plan->scan_size / page);
    add_scan(planner, page, VARIANT_CAPTURED);
    add_scan(planner, 100, VARIANT_OTHER);
    add_scan(planner, (uint64_t)get_advised_size(planner), VARIANT_ADVISED);
    return true;
}

bool plan_create(struct prove_plan *plan, struct experiment *experiment,
                 const struct target_server *target, struct arena *arena, struct error *error)
{
    static bool (*const plan_functions[])(const struct planner *) = {
        [PROOF_LOOP] = plan_loop,
        [PROOF_SEQUENCE] = plan_sequence,
        [PROOF_TRANSACTION] = plan_transaction,
        [PROOF_BATCH] = plan_batch,
        [PROOF_PIPELINE] = plan_long_pipeline,
        [PROOF_CHURN] = plan_churn,
        [PROOF_FULL_SCAN] = plan_full_scan,
        [PROOF_SMALL_SCAN] = plan_small_scan,
    };
    const struct finding *finding = experiment->finding;
    const struct rule_info *rule = finding->rule;
    if (finding->inferred)
        return error_set(error, "its commands are encrypted; --keylog decrypts them");
    if (rule->proof_kind == PROOF_NONE || finding->step_count == 0)
        return error_set(error, "%s",
                         rule->no_proof_reason
                             ? rule->no_proof_reason
                             : "its fix is not another way to send the same commands");
    const struct planner planner = {plan,   &plan->workload, experiment, finding,
                                    target, arena,           error};
    return plan_functions[rule->proof_kind](&planner);
}
