#include "redis/command.h"

#include "base/macros.h"

/* The flags under their names in the .def files. */
enum {
    READS = COMMAND_READS,
    WRITES = COMMAND_WRITES,
    BLOCKS = COMMAND_MAY_BLOCK,
    ADMIN = COMMAND_IS_ADMIN,
    CONTAINER = COMMAND_HAS_SUBCOMMANDS,
    MOVABLE = COMMAND_HAS_MOVABLE_KEYS,
    SCRIPT = COMMAND_RUNS_SCRIPT,
    PUBSUB = COMMAND_IS_PUBSUB,
    SECRETS = COMMAND_MAY_HOLD_SECRETS,
};

static const struct command commands[COMMAND_KNOWN_COUNT] = {
#define COMMAND(id, name, flags, arity, first_key, last_key, key_step, key_count_index,            \
                first_element, element_step, type, syntax)                                         \
    {name,     COMMAND_##id,    flags,         arity,        first_key,   last_key,                \
     key_step, key_count_index, first_element, element_step, DATA_##type, syntax},
#include "redis/commands.def"
#include "redis/modules.def"
#undef COMMAND
    {.name = "(encrypted)", .id = COMMAND_ENCRYPTED},
};

enum { INDEX_BITS = 11, INDEX_SIZE = 1 << INDEX_BITS, NO_PARENT = COMMAND_KNOWN_COUNT };
_Static_assert(COMMAND_KNOWN_COUNT < INDEX_SIZE / 2, "probes stay short in a sparse index");

/* An open-addressed index, filled before main() and only read from then on. */
static struct command_slot {
    uint64_t prefix;
    uint16_t id, parent;
    uint8_t size;        /* of the name's last word; 0 in an empty slot */
    uint8_t word_offset; /* of that word in the name */
} slots[INDEX_SIZE];

static inline uint64_t to_upper_packed(uint64_t letters)
{
    const uint64_t every_byte = UINT64_C(0x0101010101010101);
    const uint64_t low_bits = letters & 0x7f * every_byte;
    const uint64_t from_a = low_bits + (0x80 - 'a') * every_byte;
    const uint64_t past_z = low_bits + (0x7f - 'z') * every_byte;
    return letters ^ (from_a & ~past_z & ~letters & 0x80 * every_byte) >> 2;
}

/* Packs up to the first eight bytes of `word` in upper case, without reading past its end. */
static inline uint64_t get_prefix(struct bytes word)
{
    if (word.size < 4)
        return to_upper_packed((uint64_t)word.data[0] << 16 |
                               (uint64_t)word.data[word.size / 2] << 8 | word.data[word.size - 1]);
    uint32_t first;
    uint32_t last;
    memcpy(&first, word.data, 4);
    memcpy(&last, word.data + MIN(word.size, 8) - 4, 4);
    return to_upper_packed((uint64_t)first << 32 | last);
}

static inline size_t get_first_slot(uint64_t prefix, size_t size, unsigned parent)
{
    return (size_t)((prefix + (size << 8) + parent) * UINT64_C(0x9e3779b97f4a7c15) >>
                    (64 - INDEX_BITS));
}

static inline const struct command *find_in_index(unsigned parent, struct bytes word)
{
    if (UNLIKELY(word.size == 0))
        return NULL;
    const uint64_t prefix = get_prefix(word);
    for (size_t index = get_first_slot(prefix, word.size, parent); slots[index].size;
         index = (index + 1) % INDEX_SIZE) {
        const struct command_slot *slot = &slots[index];
        const struct command *command = &commands[slot->id];
        if (slot->prefix == prefix && slot->size == word.size && slot->parent == parent &&
            (word.size <= sizeof prefix ||
             bytes_equal_ignore_case(word, command->name + slot->word_offset)))
            return command;
    }
    return NULL;
}

/* The table is sorted, so a container comes just before its subcommands. */
__attribute__((constructor)) static void build_index(void)
{
    uint16_t container = NO_PARENT;
    for (uint16_t id = 0; id < (uint16_t)COMMAND_ENCRYPTED; id++) {
        const char *name = commands[id].name;
        const char *space = strchr(name, ' ');
        const uint8_t word_offset = space ? (uint8_t)(space + 1 - name) : 0;
        const struct bytes word = bytes_from_string(name + word_offset);
        const struct command_slot slot = {get_prefix(word), id, space ? container : NO_PARENT,
                                          (uint8_t)word.size, word_offset};
        size_t index = get_first_slot(slot.prefix, slot.size, slot.parent);
        while (slots[index].size)
            index = (index + 1) % INDEX_SIZE;
        slots[index] = slot;
        if (!space)
            container = id;
    }
}

const struct command *command_get_by_id(enum command_id id)
{
    return &commands[id];
}

const struct command *command_find(struct bytes name)
{
    return find_in_index(NO_PARENT, name);
}

const struct command *command_find_subcommand(const struct command *parent, struct bytes name)
{
    return parent->flags & COMMAND_HAS_SUBCOMMANDS ? find_in_index(parent->id, name) : NULL;
}
