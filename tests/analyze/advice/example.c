#include "analyze/advice/example.h"

#include "analyze/findings/advice/advice.h"
#include "base/ascii.h"
#include "base/text.h"
#include "decode/resp/tokenizer.h"
#include "support/test.h"

enum { MAX_EXAMPLE_STEPS = 8 };

static struct arena arena;

/* Returns what the decoder stores of an inline command. Unquotes `line` in place. */
static const struct exchange *parse_exchange(char *line)
{
    static struct catalog catalog;
    if (!catalog.next_id)
        catalog_init(&catalog, NULL, 0);
    struct request request = {0};
    ck_assert(tokenizer_split_line((uint8_t *)line, strlen(line), &request));
    struct exchange *exchange = arena_allocate(&arena, 1, sizeof *exchange);
    uint8_t *stored = arena_allocate(&arena, 2, STORED_REQUEST_BYTES);
    request_keep(&request, &catalog, exchange, stored);
    exchange->stored = stored;
    return exchange;
}

static const char *build_pattern(struct bytes key)
{
    const bool has_version = bytes_has_prefix(key, ":") || bytes_has_prefix(key, "shop:");
    const uint8_t *version = has_version ? memmem(key.data, key.size, ":1:", strlen(":1:")) : NULL;
    struct text pattern = {0};
    for (size_t i = 0; i < key.size; i++) {
        if (!is_digit(key.data[i]) || (version && key.data + i == version + 1))
            text_add_char(&pattern, (char)key.data[i]);
        else if (i == 0 || !is_digit(key.data[i - 1]))
            text_add_char(&pattern, '*');
    }
    struct text escaped = {0};
    text_add_escaped(&escaped, text_get_bytes(&pattern));
    text_free(&pattern);
    return arena_move_text(&arena, &escaped);
}

struct finding example_build_finding(struct example example)
{
    struct rule_info *rule = arena_allocate(&arena, 1, sizeof *rule);
    struct step *steps = arena_allocate(&arena, MAX_EXAMPLE_STEPS, sizeof *steps);
    struct finding finding = {
        .rule = rule,
        .steps = steps,
        .fix = {.use = example.use, .text = "the rule's text", .batch_size = EXAMPLE_BATCH_SIZE},
    };
    rule->name = example.rule;
    char *input = arena_copy_string(&arena, example.steps);
    for (char *line; (line = strtok_r(input, ";", &input));) {
        const struct exchange *exchange = parse_exchange(line);
        steps[finding.step_count++] = (struct step){
            .command = exchange->command->name,
            .pattern = exchange->key_count ? build_pattern(exchange_get_key(exchange)) : NULL,
            .raw = exchange,
        };
    }
    return finding;
}

void example_set_reply(struct finding *finding, struct bytes reply)
{
    struct exchange *exchange = (struct exchange *)finding->steps[0].raw;
    exchange->reply_type = REPLY_STRING;
    exchange->stored_reply_size = (uint16_t)MIN(reply.size, STORED_ARGUMENT_BYTES);
    memcpy((uint8_t *)exchange->stored + exchange->stored_request_size, reply.data,
           exchange->stored_reply_size);
}

struct fix example_generate_fix(struct finding finding, const char *library)
{
    advice_generate_fix(&finding, library, &arena);
    return finding.fix;
}
