/* Finds the calls whose ids an earlier reply supplied: a list of objects, or a job. */
#include "analyze/keys/key_template.h"
#include "analyze/sequence/stages.h"

/* A shape whose replies list nothing that is used has only one in this many replies examined. */
enum { REPLY_SAMPLING_INTERVAL = 64 };
/* The shortest array with one element. */
enum { MIN_LIST_BYTES = 8 };
/* The time in seconds for which a job's id marks calls as the worker's own bookkeeping. */
enum { JOB_ID_LIFETIME = 10 };

static bool is_element_byte(uint8_t byte)
{
    static const bool is_delimiter[UINT8_MAX + 1] = {
        ['"'] = true, ['\''] = true, [','] = true, ['['] = true, [']'] = true,
        ['{'] = true, ['}'] = true,  ['('] = true, [')'] = true};
    return byte > ' ' && !is_delimiter[byte];
}

/* Returns the next word of `text` from `*offset` on that is not part of RESP's framing. */
static struct bytes find_element(struct bytes text, size_t *offset)
{
    for (size_t start = *offset, end; start < text.size; start = end + 1) {
        for (end = start; end < text.size && is_element_byte(text.data[end]);)
            end++;
        const uint8_t first = text.data[start];
        /* A type byte of RESP, or the colon after a name in JSON. */
        start += first == '+' || first == ':';
        if (end > start && first != '$' && first != '*' && first != '%' && first != '~') {
            *offset = end + 1;
            return bytes_slice(text, start, end);
        }
    }
    *offset = text.size;
    return (struct bytes){0};
}

static struct job_id *get_job_slot(struct detector_state *state, uint32_t hash)
{
    return &state->job_ids[hash % RECENT_ID_SLOTS];
}

void lists_add_job_id(struct detector_state *state, const struct call_summary *call)
{
    const uint32_t hash = mix_hashes(call->id_hash, call->client);
    *get_job_slot(state, hash) = (struct job_id){hash, (uint32_t)(call->sent_at / SECOND)};
}

void lists_prefetch_job_id(struct detector_state *state, const struct call_summary *call)
{
    if (call->flags & SUMMARY_ON_WORKER_HOST)
        prefetch_line(get_job_slot(state, mix_hashes(call->id_hash, call->client)));
}

bool lists_has_job_id(const struct detector_state *state, const struct call_summary *call)
{
    const uint32_t hash = mix_hashes(call->id_hash, call->client);
    const struct job_id *job = &state->job_ids[hash % RECENT_ID_SLOTS];
    return job->hash == hash && (uint32_t)(call->sent_at / SECOND) - job->time <= JOB_ID_LIFETIME;
}

static void record_elements(struct detector_state *state, struct client_history *client,
                            const struct call_summary *call)
{
    const struct bytes reply = exchange_get_reply(call->exchange);
    uint32_t hashes[STORED_REPLY_BYTES / 2];
    uint16_t count = 0;
    size_t offset = 0;
    for (struct bytes element;
         count < COUNT_OF(hashes) && (element = find_element(reply, &offset)).size;)
        hashes[count++] = mix_hashes(hash_id(element), call->client);
    if (count < state->thresholds->loop_repeats && !exchange_reply_is_aggregate(call->exchange))
        return;
    for (uint16_t i = 0; i < count; i++)
        state->recent_elements[hashes[i] % RECENT_ID_SLOTS] =
            (struct recent_element){hashes[i], call->position, i, count, 0};
    client->elements_expire_at = call->ready_at + state->thresholds->loop_gap;
}

/* A reply that is a job's id alone, or the name of its queue and then the id. */
static void record_job(struct detector_state *state, const struct call_summary *call)
{
    const struct bytes reply = exchange_get_reply(call->exchange);
    size_t offset = 0;
    struct call_summary job = {.client = call->client, .sent_at = call->replied_at};
    for (size_t i = 0; i < 2; i++) {
        const struct bytes element = find_element(reply, &offset);
        job.id_hash = hash_id(element);
        if (element.size)
            lists_add_job_id(state, &job);
    }
}

static struct recent_element *get_element_slot(struct detector_state *state, uint32_t hash)
{
    return &state->recent_elements[hash % RECENT_ID_SLOTS];
}

void lists_prefetch_listings(struct detector_state *state, const struct call_summary *call)
{
    prefetch_line(get_element_slot(state, mix_hashes(call->id_hash, call->client)));
    prefetch_line(get_element_slot(state, mix_hashes(call->key_hash, call->client)));
}

static struct recent_element *find_listing(struct detector_state *state, uint32_t value_hash,
                                           const struct call_summary *call)
{
    const uint32_t hash = mix_hashes(value_hash, call->client);
    struct recent_element *element = get_element_slot(state, hash);
    return value_hash && element->hash == hash ? element : NULL;
}

static void extend_list(struct detector_state *state, struct call_summary *previous,
                        struct call_summary *call, const struct recent_element *element)
{
    struct call_summary *head = state_get_call(state, previous->list_head);
    if (!head)
        head = previous;
    call->list_head = head->position;
    call->previous_in_list = previous->position;
    previous->next_in_list = call->position;
    head->list_length = (uint16_t)MIN(head->list_length + 1, UINT16_MAX);
    if (call->sent_at < previous->ready_at || element->used_by == call->link_shape)
        head->flags |= SUMMARY_LIST_INVALID;
    if (element->index < previous->list_element_index)
        head->flags |= SUMMARY_LIST_UNORDERED;
    /* Calls in no order may be independent requests for popular ids, until they cover the list. */
    if (2 * head->list_length >= element->element_count)
        head->flags &= ~(uint32_t)SUMMARY_LIST_UNORDERED;
}

/* Returns 0 unless the key has several ids, as "user:7:order:12" has. */
static uint32_t hash_last_id(const struct detector_state *state, const struct call_summary *call)
{
    const struct shape *shape = shape_table_get_shape(state->shapes, call->shape);
    const struct pattern *pattern = shape ? shape->pattern : NULL;
    return pattern && pattern->has_wildcard &&
                   pattern->prefix + pattern->suffix + 1U < pattern_get_bytes(pattern).size
               ? hash_id(pattern_find_id(pattern, exchange_get_key(call->exchange)))
               : 0;
}

static void link_source(struct detector_state *state, struct client_history *client,
                        struct call_summary *call)
{
    struct recent_element *element = find_listing(state, call->id_hash, call);
    element = element ? element : find_listing(state, call->key_hash, call);
    element = element ? element : find_listing(state, hash_last_id(state, call), call);
    const struct call_summary *source = element ? state_get_call(state, element->source) : NULL;
    if (!source || source->ready_at > call->sent_at || source->link_shape == call->link_shape)
        return;
    const uint32_t hash = mix_hashes(source->position, call->link_shape);
    struct recent_id *list = &state->recent_lists[hash % RECENT_ID_SLOTS];
    struct call_summary *previous = list->hash == hash ? state_get_call(state, list->call) : NULL;
    if (previous && state_is_within_gap(state, previous->ready_at, call)) {
        extend_list(state, previous, call, element);
    } else if (call->sent_at - source->ready_at <= state->thresholds->loop_gap) {
        call->list_head = call->position;
        call->list_length = 1;
    } else {
        return;
    }
    call->source = source->position;
    call->list_element_index = element->index;
    element->used_by = call->link_shape;
    *list = (struct recent_id){hash, call->position};
    client->elements_expire_at =
        MAX(client->elements_expire_at, call->ready_at + state->thresholds->loop_gap);

    struct call_summary *head = state_get_call(state, call->list_head);
    if (head->list_length == source->exchange->reply_elements &&
        exchange_reply_is_aggregate(source->exchange))
        head->flags |= SUMMARY_LIST_COMPLETE;
    struct shape_history *history = head->list_length == state->thresholds->loop_repeats
                                        ? state_find_shape(state, source->link_shape)
                                        : NULL;
    if (history)
        history->unused_reply_count = 0;
}

void lists_add_call(struct detector_state *state, struct client_history *client,
                    struct shape_history *history, struct call_summary *call)
{
    if (call->sent_at <= client->elements_expire_at && !(call->flags & SUMMARY_BARRIER))
        link_source(state, client, call);
    if (call->call_flags & (CALL_EMPTY | CALL_ERROR))
        return;
    if (UNLIKELY(call->flags & SUMMARY_TAKES_JOB))
        record_job(state, call);
    if (call->reply_bytes < MIN_LIST_BYTES)
        return;
    const uint32_t unused_count = history->unused_reply_count++;
    if (unused_count < REPLY_SAMPLING_INTERVAL || unused_count % REPLY_SAMPLING_INTERVAL == 0)
        record_elements(state, client, call);
}

const struct call_summary *lists_get_valid_head(struct detector_state *state,
                                                const struct call_summary *call)
{
    const struct call_summary *head = state_get_call(state, call->list_head);
    return head &&
                   (head->list_length >= state->thresholds->loop_repeats ||
                    head->flags & SUMMARY_LIST_COMPLETE) &&
                   !(head->flags & (SUMMARY_LIST_INVALID | SUMMARY_LIST_UNORDERED))
               ? head
               : NULL;
}
