#include "prove/dataset.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "prove/safety.h"
#include "redis/batch_forms.h"
#include "server/reply.h"

#define TTL_SECONDS "600"

enum { MAX_FILL_BYTES = 1024 * 1024 };

struct dataset_writer {
    struct dataset *dataset;
    const struct workload *workload;
    bool scratch;
    struct map seen, created; /* keys, by their hashes */
    uint64_t members;
};

static void split_into_round_trips(struct call_list *list)
{
    size_t calls = 0;
    size_t bytes = 0;
    for (struct prove_call *call = list->calls; call < list->calls + list->count; call++) {
        for (size_t i = 0; i < call->count; i++)
            bytes += call->arguments[i].size;
        call->ends_round_trip = ++calls == MAX_BATCH_ELEMENTS || bytes > MAX_FILL_BYTES;
        if (call->ends_round_trip)
            calls = bytes = 0;
    }
}

static struct bytes get_value(const struct dataset_writer *writer, const struct step_model *model)
{
    return (struct bytes){writer->workload->padding.data, model->value_size};
}

static struct bytes create_member(struct dataset_writer *writer, const struct step_model *model)
{
    return bytes_from_string(arena_printf(&writer->dataset->fill.arena, "m%0*zu",
                                          (int)(model->value_size - 1), (size_t)writer->members++));
}

static void add_member(struct dataset_writer *writer, const struct step_model *model,
                       struct bytes key, struct bytes member)
{
    struct call_list *fill = &writer->dataset->fill;
    struct arena *arena = &fill->arena;
    const struct bytes value = get_value(writer, model);
    switch (model->type) {
    case DATA_HASH:
        call_list_add(fill, PROVE_CALL(arena, COMMAND_HSET, key, member, value));
        break;
    case DATA_LIST:
        call_list_add(fill, PROVE_CALL(arena, COMMAND_RPUSH, key, value));
        break;
    case DATA_SET:
        call_list_add(fill, PROVE_CALL(arena, COMMAND_SADD, key, member));
        break;
    case DATA_SORTED_SET:
        call_list_add(fill, PROVE_CALL(arena, COMMAND_ZADD, key, bytes_from_string("1"), member));
        break;
    case DATA_STREAM:
        call_list_add(fill, PROVE_CALL(arena, COMMAND_XADD, key, bytes_from_string("*"),
                                       bytes_from_string("f"), value));
        break;
    default:
        call_list_add(fill, PROVE_CALL(arena, COMMAND_PFADD, key, member));
    }
}

/* A scratch key is created atomically with its TTL. */
static void create_key(struct dataset_writer *writer, const struct step_model *model,
                       struct bytes key)
{
    struct call_list *fill = &writer->dataset->fill;
    const struct bytes ttl = bytes_from_string(TTL_SECONDS);
    if (model->type == DATA_STRING && strncmp(model->command->name, "PF", 2) != 0) {
        struct prove_call set = PROVE_CALL(&fill->arena, COMMAND_SET, key, get_value(writer, model),
                                           bytes_from_string("EX"), ttl);
        set.count -= writer->scratch ? 0 : 2;
        call_list_add(fill, set);
        return;
    }
    if (writer->scratch)
        call_list_add(fill, prove_call_create(COMMAND_MULTI, 1, &fill->arena));
    add_member(writer, model, key, create_member(writer, model));
    if (writer->scratch) {
        call_list_add(fill, PROVE_CALL(&fill->arena, COMMAND_EXPIRE, key, ttl));
        call_list_add(fill, prove_call_create(COMMAND_EXEC, 1, &fill->arena));
    }
    for (size_t i = 1; i < model->element_count; i++)
        add_member(writer, model, key, create_member(writer, model));
}

/* Returns false if `keys` already contains `key`. */
static bool insert_key(struct map *keys, struct bytes key)
{
    const uint64_t hash = hash_bytes(key.data, key.size);
    const bool absent = !map_get(keys, hash);
    map_put(keys, hash, keys);
    return absent;
}

static void prepare_key(struct dataset_writer *writer, const struct step_model *model,
                        struct bytes key, bool hit)
{
    struct dataset *dataset = writer->dataset;
    if (insert_key(&writer->seen, key)) {
        /* UNLINK does not block a named server, but its thread adds to the next run's CPU time. */
        call_list_add(&dataset->removal,
                      PROVE_CALL(&dataset->removal.arena,
                                 writer->scratch ? COMMAND_UNLINK : COMMAND_DEL, key));
        if (writer->scratch && workload_writes_keys(writer->workload))
            call_list_add(&dataset->expiry, PROVE_CALL(&dataset->expiry.arena, COMMAND_EXPIRE, key,
                                                       bytes_from_string(TTL_SECONDS)));
    }
    if (hit && insert_key(&writer->created, key))
        create_key(writer, model, key);
}

static void prepare_call(struct dataset_writer *writer, size_t index)
{
    const struct prove_call *call = &writer->workload->list.calls[index];
    const struct step_model *model = workload_get_model(writer->workload, index);
    const size_t pass = index / writer->workload->step_count;
    /* Spreads the captured hit rate evenly over the passes. */
    const bool hit =
        floor((double)(pass + 1) * model->hit_rate) > floor((double)pass * model->hit_rate);
    for (struct key_iterator iterator = prove_call_iterate_keys(call);
         key_iterator_next(&iterator);)
        prepare_key(writer, model, call->arguments[iterator.index], hit);

    const struct batch_form *form = batch_form_find_variadic(call->command);
    if (hit && form && form->flags & BATCH_LOOKS_UP_MEMBERS)
        for (size_t i = 2; i < call->count; i++)
            add_member(writer, model, call->arguments[1], call->arguments[i]);
    if (hit && strstr(call->command->name, "POP"))
        add_member(writer, model, call->arguments[1], create_member(writer, model));
    writer->dataset->needs_refill |= call->command->flags & COMMAND_WRITES &&
                                     call->command->id != COMMAND_SET &&
                                     call->command->id != COMMAND_MSET;
}

/* Refuses if `needed` more bytes could make the server evict its own keys. */
static enum run_status check_free_memory(struct server_connection *connection, uint64_t needed,
                                         struct error *error)
{
    redisReply *info = server_run_command(connection, "INFO memory", error);
    const char *limit = reply_find_info_field(info, "maxmemory");
    const char *used = reply_find_info_field(info, "used_memory");
    const bool full = limit && used && strtod(limit, NULL) > 0 &&
                      strtod(used, NULL) + (double)needed > strtod(limit, NULL);
    freeReplyObject(info);
    if (full)
        error_set(error, "%s is too near its maxmemory for %s of scratch keys", connection->name,
                  format_size(needed).text);
    return !connection->context ? RUN_FAILED : full ? RUN_REFUSED : RUN_DONE;
}

static enum run_status send_all(struct target_server *target, const struct call_list *list,
                                struct error *error)
{
    struct run_result run;
    return target_server_run_calls(target, list, NO_TIME_LIMIT, &run, error);
}

static enum run_status check_scratch(const struct dataset *dataset, const struct workload *workload,
                                     struct target_server *target, struct error *error)
{
    enum { OVERHEAD_FACTOR = 2 };
    const uint64_t needed = OVERHEAD_FACTOR * workload_estimate_unit_size(workload) *
                            workload->units * workload->occurrences;
    enum run_status status = RUN_DONE;
    for (size_t i = 0; i < target->nodes.count && status == RUN_DONE; i++)
        status = check_free_memory(&target->nodes.connections[i], needed, error);
    if (status != RUN_DONE || dataset->removal.count == 0)
        return status;

    struct call_list permission_test = {0};
    const struct prove_call removal = dataset->removal.calls[0];
    call_list_add(&permission_test, removal);
    call_list_add(&permission_test, prove_call_create(COMMAND_MULTI, 1, &permission_test.arena));
    call_list_add(&permission_test,
                  PROVE_CALL(&permission_test.arena, COMMAND_EXPIRE, removal.arguments[1],
                             bytes_from_string(TTL_SECONDS)));
    call_list_add(&permission_test, prove_call_create(COMMAND_EXEC, 1, &permission_test.arena));
    status = send_all(target, &permission_test, error);
    call_list_free(&permission_test);
    return status;
}

enum run_status dataset_create(struct dataset *dataset, const struct workload *workload,
                               struct target_server *target, struct error *error)
{
    if (target->access == ACCESS_READ_ONLY)
        return RUN_DONE;
    struct dataset_writer writer = {dataset, workload, .scratch = target->access == ACCESS_SCRATCH};
    for (size_t i = 0; i < workload->list.count; i++)
        prepare_call(&writer, i);
    map_free(&writer.seen, NULL);
    map_free(&writer.created, NULL);
    split_into_round_trips(&dataset->fill);
    split_into_round_trips(&dataset->expiry);
    split_into_round_trips(&dataset->removal);

    const enum run_status status =
        writer.scratch ? check_scratch(dataset, workload, target, error) : RUN_DONE;
    dataset->is_filled = status == RUN_DONE;
    return dataset->is_filled ? send_all(target, &dataset->fill, error) : status;
}

enum run_status dataset_restore(struct dataset *dataset, struct target_server *target,
                                struct error *error)
{
    if (!dataset->needs_refill)
        return send_all(target, &dataset->expiry, error);
    const enum run_status status = send_all(target, &dataset->removal, error);
    return status == RUN_DONE ? send_all(target, &dataset->fill, error) : status;
}

static bool is_never_interrupted(void)
{
    return false;
}

/* After a failure, replies may still be pending on the old connections. */
static bool remove_on_new_connections(const struct dataset *dataset, struct target_server *target,
                                      struct error *error)
{
    for (size_t i = 0; i < target->nodes.count; i++)
        server_close_connection(&target->nodes.connections[i]);
    struct error cause;
    return (node_set_reconnect(&target->nodes, &cause) &&
            send_all(target, &dataset->removal, &cause) == RUN_DONE) ||
           error_set(error, "keys under %s may be left, to expire within %s seconds: %.800s",
                     target->prefix, TTL_SECONDS, cause.message);
}

bool dataset_remove(struct dataset *dataset, struct target_server *target, struct error *error)
{
    bool (*const is_interrupted)(void) = target->is_interrupted;
    const bool needs_removal =
        dataset->is_filled && !(target->access == ACCESS_PRIVATE && is_interrupted());
    target->is_interrupted = is_never_interrupted;
    const bool removed = !needs_removal || remove_on_new_connections(dataset, target, error);
    target->is_interrupted = is_interrupted;
    call_list_free(&dataset->fill);
    call_list_free(&dataset->expiry);
    call_list_free(&dataset->removal);
    return removed;
}
