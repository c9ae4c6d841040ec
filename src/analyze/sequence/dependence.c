#include "analyze/sequence/dependence.h"

#include "analyze/keys/key_template.h"

/* A shorter reply would appear in a later request by chance. A counter's value is rarely reused. */
enum { MIN_VALUE_SIZE = 4, MIN_COUNTER_SIZE = 2 };

/* Returns whether `word` is a whole word of `text`, other than one of RESP's lengths. */
static bool contains_word(struct bytes text, struct bytes word)
{
    const uint8_t *end = text.data + text.size;
    for (const uint8_t *start = text.data; word.size && (size_t)(end - start) >= word.size;
         start++) {
        /* For texts this short, memmem() takes longer to build its table. */
        start = memchr(start, word.data[0], (size_t)(end - start) - word.size + 1);
        if (!start)
            return false;
        if (start[word.size - 1] != word.data[word.size - 1] ||
            memcmp(start, word.data, word.size) != 0)
            continue;
        const uint8_t before = start > text.data ? start[-1] : ' ';
        const uint8_t after = start + word.size < end ? start[word.size] : ' ';
        const bool is_length = before && strchr("$*%~", before) && after == '\r';
        if (!is_word_byte(before) && !is_word_byte(after) && !is_length)
            return true;
    }
    return false;
}

static struct bytes get_key_id(const struct shape_table *shapes, const struct call_summary *call)
{
    const struct shape *shape = shape_table_get_shape(shapes, call->shape);
    return shape && shape->pattern
               ? pattern_find_id(shape->pattern, exchange_get_key(call->exchange))
               : (struct bytes){0};
}

static struct bytes get_request(const struct call_summary *call)
{
    return (struct bytes){call->exchange->stored, call->exchange->stored_request_size};
}

static bool has_command(const struct call_summary *call, enum command_id id)
{
    return call->exchange->command->id == id;
}

static bool has_data(const struct call_summary *call)
{
    return call->exchange->stored_reply_size && call->exchange->reply_type != REPLY_STATUS &&
           !(call->call_flags & CALL_ERROR);
}

static bool is_counter(const struct call_summary *call)
{
    return has_command(call, COMMAND_INCR) || has_command(call, COMMAND_INCRBY) ||
           has_command(call, COMMAND_HINCRBY) || has_command(call, COMMAND_DECR);
}

bool call_supplies_key(const struct shape_table *shapes, const struct call_summary *earlier,
                       const struct call_summary *later)
{
    /* Other integers are counts, which match a small id by chance. */
    if ((later->id_hash && later->id_hash == earlier->id_hash) || !has_data(earlier) ||
        (earlier->exchange->reply_type == REPLY_INTEGER && !is_counter(earlier)))
        return false;
    const struct bytes id = get_key_id(shapes, later);
    return contains_word(exchange_get_reply(earlier->exchange), id) &&
           !bytes_equal(id, get_key_id(shapes, earlier));
}

static bool supplies_value(const struct call_summary *earlier, const struct call_summary *later)
{
    const struct bytes reply = exchange_get_reply(earlier->exchange);
    return has_data(earlier) && earlier->shape != later->shape &&
           reply.size >= (is_counter(earlier) ? MIN_COUNTER_SIZE : MIN_VALUE_SIZE) &&
           contains_word(get_request(later), reply) && !contains_word(get_request(earlier), reply);
}

static bool decides_write(const struct call_summary *earlier, const struct call_summary *later)
{
    return later->key_hash && later->key_hash == earlier->key_hash &&
           earlier->flags & SUMMARY_READ && later->exchange->command->flags & COMMAND_WRITES &&
           !has_command(later, COMMAND_EXPIRE) && !has_command(later, COMMAND_PEXPIRE);
}

bool call_depends_on(const struct shape_table *shapes, const struct call_summary *earlier,
                     const struct call_summary *later)
{
    /* An id that an earlier step used was known before the reply to `earlier`. */
    const bool has_new_id = !later->previous_with_id || later->previous_with_id < later->root;
    return decides_write(earlier, later) || supplies_value(earlier, later) ||
           (has_new_id && call_supplies_key(shapes, earlier, later));
}

bool calls_are_identical(const struct call_summary *first, const struct call_summary *second)
{
    return first->key_hash && first->key_hash == second->key_hash &&
           first->shape == second->shape && first->request_bytes == second->request_bytes &&
           first->exchange->database == second->exchange->database &&
           bytes_equal(get_request(first), get_request(second));
}

bool calls_have_consecutive_ids(const struct shape_table *shapes,
                                const struct call_summary *earlier,
                                const struct call_summary *later)
{
    int64_t first = 0;
    int64_t second = 0;
    return bytes_parse_integer(get_key_id(shapes, earlier), &first) &&
           bytes_parse_integer(get_key_id(shapes, later), &second) &&
           (uint64_t)MAX(first, second) - (uint64_t)MIN(first, second) == 1;
}
