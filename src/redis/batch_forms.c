#include "redis/batch_forms.h"

/* SETNX is absent because MSETNX sets all keys or none. */
static const struct batch_form forms[] = {
    {COMMAND_GET, COMMAND_MGET, "key", 0},
    {COMMAND_SET, COMMAND_MSET, "key", BATCH_HAS_OPTIONS},
    {COMMAND_DEL, COMMAND_DEL, "key", 0},
    {COMMAND_UNLINK, COMMAND_UNLINK, "key", 0},
    {COMMAND_EXISTS, COMMAND_EXISTS, "key", BATCH_RETURNS_TOTAL},
    {COMMAND_TOUCH, COMMAND_TOUCH, "key", BATCH_RETURNS_TOTAL},
    {COMMAND_HGET, COMMAND_HMGET, "field", BATCH_ON_ONE_KEY | BATCH_LOOKS_UP_MEMBERS},
    {COMMAND_HSET, COMMAND_HSET, "field", BATCH_ON_ONE_KEY},
    {COMMAND_HMSET, COMMAND_HSET, "field", BATCH_ON_ONE_KEY},
    {COMMAND_HDEL, COMMAND_HDEL, "field", BATCH_ON_ONE_KEY | BATCH_LOOKS_UP_MEMBERS},
    {COMMAND_SADD, COMMAND_SADD, "member", BATCH_ON_ONE_KEY},
    {COMMAND_SREM, COMMAND_SREM, "member", BATCH_ON_ONE_KEY | BATCH_LOOKS_UP_MEMBERS},
    {COMMAND_SISMEMBER, COMMAND_SMISMEMBER, "member", BATCH_ON_ONE_KEY | BATCH_LOOKS_UP_MEMBERS},
    {COMMAND_ZADD, COMMAND_ZADD, "member", BATCH_ON_ONE_KEY | BATCH_HAS_OPTIONS},
    {COMMAND_ZREM, COMMAND_ZREM, "member", BATCH_ON_ONE_KEY | BATCH_LOOKS_UP_MEMBERS},
    {COMMAND_ZSCORE, COMMAND_ZMSCORE, "member", BATCH_ON_ONE_KEY | BATCH_LOOKS_UP_MEMBERS},
    {COMMAND_LPUSH, COMMAND_LPUSH, "element", BATCH_ON_ONE_KEY},
    {COMMAND_RPUSH, COMMAND_RPUSH, "element", BATCH_ON_ONE_KEY},
    {COMMAND_PFADD, COMMAND_PFADD, "element", BATCH_ON_ONE_KEY},
    {COMMAND_GEOADD, COMMAND_GEOADD, "member", BATCH_ON_ONE_KEY | BATCH_HAS_OPTIONS},
    {COMMAND_XACK, COMMAND_XACK, "id", BATCH_ON_ONE_KEY},
    {COMMAND_XDEL, COMMAND_XDEL, "id", BATCH_ON_ONE_KEY},
    {COMMAND_LPOP, COMMAND_LPOP, "element", BATCH_ON_ONE_KEY | BATCH_TAKES_COUNT},
    {COMMAND_RPOP, COMMAND_RPOP, "element", BATCH_ON_ONE_KEY | BATCH_TAKES_COUNT},
    {COMMAND_SPOP, COMMAND_SPOP, "member", BATCH_ON_ONE_KEY | BATCH_TAKES_COUNT},
};

const struct batch_form batch_form_msetex = {COMMAND_SET, COMMAND_MSETEX, "key", BATCH_HAS_OPTIONS};

/* Returns the first form that has `command` on either side, unless it has an `excluded` flag. */
static const struct batch_form *find_form(const struct command *command, unsigned excluded)
{
    for (const struct batch_form *form = forms; form < forms + COUNT_OF(forms); form++)
        if (form->single == command->id || form->batch == command->id)
            return form->flags & excluded ? NULL : form;
    return NULL;
}

const struct batch_form *batch_form_find_for_loop(const struct command *command)
{
    return find_form(command, BATCH_RETURNS_TOTAL);
}

const struct batch_form *batch_form_find_variadic(const struct command *command)
{
    return find_form(command, BATCH_TAKES_COUNT);
}

const char *batch_form_get_element_name(const struct command *command)
{
    const struct batch_form *form = find_form(command, 0);
    if (form)
        return form->element_name;
    return (int)command->first_element == (int)command->first_key ? "key" : "element";
}

size_t batch_form_find_first_element(const struct batch_form *form, const struct bytes *arguments,
                                     size_t count)
{
    const struct command *batch = command_get_by_id(form->batch);
    const uint64_t options = command_find_options(batch, arguments, MIN(count, MAX_OPTION_INDEX));
    size_t index = batch->first_element;
    while (index < MAX_OPTION_INDEX && options >> index & 1)
        index++;
    return index;
}

size_t batch_form_get_element_step(const struct batch_form *form)
{
    return command_get_by_id(form->batch)->element_step;
}
