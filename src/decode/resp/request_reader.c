#include "decode/resp/request_reader.h"

#include "base/macros.h"
#include "decode/resp/tokenizer.h"

enum {
    MAX_INLINE_SIZE = 1 << 20, /* servers reject an unterminated line of 64 KiB */
    MAX_SCRIPT_SIZE = 4 << 20,
    MAX_TOTAL_LONG_TEXT_SIZE = 16 << 20,
};

_Static_assert(sizeof(struct saved_request) <= POOL_BUFFER_SIZE,
               "a saved request fits in a pool buffer");

static bool start_saving(struct request_reader *reader, struct request_buffers *buffers)
{
    if (reader->saved)
        return true;
    struct saved_request *saved = reader->saved = buffer_pool_acquire(&buffers->pool);
    if (!saved)
        return false;
    const struct request *request = &buffers->request;
    saved->request.count = request->count;
    saved->request.known_count = request->known_count;
    memcpy(saved->request.arguments, request->arguments,
           request->known_count * sizeof(struct bytes));
    memcpy(saved->request.lengths, request->lengths, request->known_count * sizeof(uint32_t));
    saved->long_text = (struct text){0};
    saved->has_script = false;
    saved->used_size = saved->copied_count = 0;
    return true;
}

static bool add_long_text(struct saved_request *saved, struct request_buffers *buffers,
                          struct bytes bytes, size_t max_size)
{
    if (saved->long_text.size + bytes.size > max_size ||
        buffers->long_text_bytes > MAX_TOTAL_LONG_TEXT_SIZE)
        return false;
    text_add_bytes(&saved->long_text, bytes.data, bytes.size);
    buffers->long_text_bytes += bytes.size;
    return true;
}

/* Appends `bytes` to the argument that was copied last. */
static void extend_argument(struct saved_request *saved, struct request_buffers *buffers,
                            struct bytes bytes)
{
    struct bytes *argument = &saved->request.arguments[saved->copied_count - 1];
    if (saved->has_script && saved->copied_count == 2) {
        add_long_text(saved, buffers, bytes, MAX_SCRIPT_SIZE);
        *argument = (struct bytes){(const uint8_t *)text_get_string(&saved->long_text),
                                   saved->long_text.size};
        return;
    }
    const size_t size = MIN(MIN(bytes.size, STORED_ARGUMENT_BYTES - argument->size),
                            sizeof saved->bytes - saved->used_size);
    memcpy(saved->bytes + saved->used_size, bytes.data, size);
    saved->used_size += size;
    argument->size += size;
}

/* Copies the arguments out of the chunk, which has ended. */
static NEVER_INLINE bool save_arguments(struct request_reader *reader,
                                        struct request_buffers *buffers)
{
    if (!start_saving(reader, buffers))
        return false;
    struct saved_request *saved = reader->saved;
    while (saved->copied_count < saved->request.known_count) {
        if (saved->copied_count == 1) {
            const struct command *command = command_find(saved->request.arguments[0]);
            saved->has_script = command && command_takes_script(command);
        }
        struct bytes *argument = &saved->request.arguments[saved->copied_count++];
        const struct bytes in_chunk = *argument;
        *argument = (struct bytes){saved->bytes + saved->used_size, 0};
        extend_argument(saved, buffers, in_chunk);
    }
    return true;
}

/* Continues an argument that began in an earlier chunk. */
static NEVER_INLINE enum resp_status resume_argument(struct request_reader *reader,
                                                     struct request_buffers *buffers,
                                                     struct cursor *cursor)
{
    const struct request *request = &reader->saved->request;
    const uint32_t argument_index = reader->argument_index;
    if (argument_index < request->known_count && reader->remaining_body_size > 2) {
        const uint64_t missing = reader->remaining_body_size - 2;
        if (request->arguments[argument_index].size + missing == request->lengths[argument_index])
            extend_argument(
                reader->saved, buffers,
                (struct bytes){cursor->position, MIN(missing, cursor_get_remaining(cursor))});
    }
    const enum resp_status status = resp_skip_body(&reader->remaining_body_size, cursor);
    reader->argument_index += status == RESP_OK;
    return status;
}

static inline enum resp_status read_arguments(struct request_reader *reader,
                                              struct request *request, struct cursor *cursor)
{
    const uint32_t count = request->count;
    uint32_t argument_index = reader->argument_index;
    enum resp_status status = RESP_OK;
    for (; argument_index < count; argument_index++) {
        struct resp_header header;
        status = cursor->position < cursor->end
                     ? resp_read_header(&reader->partial_header, cursor, &header)
                     : RESP_INCOMPLETE;
        if (UNLIKELY(status != RESP_OK))
            break;
        if (UNLIKELY(header.type != '$' || (uint64_t)header.number > UINT32_MAX))
            return RESP_INVALID;
        uint64_t remaining = (uint64_t)header.number + 2;
        if (argument_index < STORED_ARGUMENTS) {
            request->arguments[argument_index] =
                (struct bytes){cursor->position, MIN(remaining - 2, cursor_get_remaining(cursor))};
            request->lengths[argument_index] = (uint32_t)header.number;
            request->known_count = argument_index + 1;
        }
        status = resp_skip_body(&remaining, cursor);
        if (UNLIKELY(status != RESP_OK)) {
            reader->remaining_body_size = remaining;
            break;
        }
    }
    reader->argument_index = argument_index;
    return status;
}

static inline enum resp_status read_count(struct request_reader *reader, struct request *request,
                                          struct cursor *cursor)
{
    struct resp_header header;
    const enum resp_status status = resp_read_header(&reader->partial_header, cursor, &header);
    request->count = request->known_count = 0;
    reader->state = REQUEST_IN_COUNT;
    if (UNLIKELY(status != RESP_OK))
        return status;
    if (UNLIKELY(header.number > INT32_MAX))
        return RESP_INVALID;
    request->count = (uint32_t)MAX(header.number, 0);
    reader->state = REQUEST_IN_ARGUMENTS;
    return RESP_OK;
}

static NEVER_INLINE enum resp_status
read_line(struct request_reader *reader, struct request_buffers *buffers, struct cursor *cursor)
{
    reader->state = REQUEST_IN_LINE;
    buffers->request.count = buffers->request.known_count = 0;
    const uint8_t *newline = memchr(cursor->position, '\n', cursor_get_remaining(cursor));
    const struct bytes bytes = {cursor->position, newline ? (size_t)(newline + 1 - cursor->position)
                                                          : cursor_get_remaining(cursor)};
    if (!start_saving(reader, buffers) ||
        !add_long_text(reader->saved, buffers, bytes, MAX_INLINE_SIZE))
        return RESP_INVALID;
    cursor->position += bytes.size;
    if (!newline)
        return RESP_INCOMPLETE;
    uint8_t *line =
        (uint8_t *)text_reserve(&reader->saved->long_text, 0) - reader->saved->long_text.size;
    const struct bytes text = {line, reader->saved->long_text.size};
    /* A load balancer's PROXY header may or may not reach the server and get a reply. */
    if (bytes_has_prefix(text, "PROXY ") || (!reader->was_inline && !*line))
        return RESP_INVALID;
    if (!tokenizer_split_line(line, text.size, &reader->saved->request))
        return RESP_INVALID;
    reader->was_inline |= reader->saved->request.count > 0;
    return RESP_OK;
}

static inline enum resp_status read_array(struct request_reader *reader,
                                          struct request_buffers *buffers, struct cursor *cursor)
{
    enum resp_status status = RESP_OK;
    if (LIKELY(reader->state != REQUEST_IN_ARGUMENTS)) {
        status = read_count(reader, &buffers->request, cursor);
        if (UNLIKELY(status != RESP_OK))
            return status;
    } else if (reader->remaining_body_size) {
        struct cursor rest = *cursor;
        status = resume_argument(reader, buffers, &rest);
        cursor->position = rest.position;
    }
    if (LIKELY(status == RESP_OK))
        status = read_arguments(reader, reader->saved ? &reader->saved->request : &buffers->request,
                                cursor);
    if (UNLIKELY(status == RESP_INCOMPLETE) && !save_arguments(reader, buffers))
        return RESP_INVALID;
    return status;
}

enum resp_status request_reader_read(struct request_reader *reader, struct request_buffers *buffers,
                                     struct cursor *cursor)
{
    const uint8_t *start = cursor->position;
    enum resp_status status;
    if (UNLIKELY(reader->state == REQUEST_IDLE ? *start != '*'
                                               : reader->state == REQUEST_IN_LINE)) {
        status = read_line(reader, buffers, cursor);
    } else {
        struct cursor local = *cursor; /* stays in registers */
        status = read_array(reader, buffers, &local);
        cursor->position = local.position;
    }
    reader->size += (size_t)(cursor->position - start);
    return status;
}

enum resp_status request_reader_skip_gap(struct request_reader *reader, uint64_t *size)
{
    if (!reader->remaining_body_size || !reader->argument_index)
        return RESP_INVALID;
    const uint64_t skipped = MIN(*size, reader->remaining_body_size);
    *size -= skipped;
    reader->size += skipped;
    reader->remaining_body_size -= skipped;
    if (!reader->remaining_body_size && ++reader->argument_index == reader->saved->request.count)
        return RESP_OK;
    return *size ? RESP_INVALID : RESP_INCOMPLETE;
}

const struct request *request_reader_get_partial(const struct request_reader *reader)
{
    return reader->saved && reader->argument_index ? &reader->saved->request : NULL;
}

void request_reader_release_saved(struct request_reader *reader, struct request_buffers *buffers)
{
    buffers->long_text_bytes -= reader->saved->long_text.size;
    text_free(&reader->saved->long_text);
    buffer_pool_release(&buffers->pool, reader->saved);
    reader->saved = NULL;
}
