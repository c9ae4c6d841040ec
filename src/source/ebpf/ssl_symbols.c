#include "source/ebpf/ssl_symbols.h"

#include <gelf.h>
#include <string.h>
#include <unistd.h>

static const char *const function_names[SSL_FUNCTION_COUNT] = {
    "SSL_read", "SSL_write", "SSL_read_ex", "SSL_write_ex", "SSL_free"};

static uint64_t get_file_offset(Elf *elf, const GElf_Sym *symbol)
{
    GElf_Shdr section;
    if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
        !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section))
        return 0;
    return symbol->st_value - section.sh_addr + section.sh_offset;
}

static void search_symbol_table(Elf *elf, Elf_Data *table, size_t string_section, uint64_t *offsets)
{
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(table, index, &symbol); index++) {
        const char *name = elf_strptr(elf, string_section, symbol.st_name);
        for (size_t i = 0; name && name[0] == 'S' && i < SSL_FUNCTION_COUNT; i++)
            if (!offsets[i] && strcmp(name, function_names[i]) == 0)
                offsets[i] = get_file_offset(elf, &symbol);
    }
}

#ifdef __x86_64__

enum {
    CALL_OPCODE = 0xe8,
    CALL_SIZE = 5,
    PUSH_OPCODE = 0x50,
    REX_B_PREFIX = 0x41,
    REGISTER_MASK = 7
};

/* `code` is at the file offset `offset`. Returns the offset that it calls, or 0 if it is no call.
 */
static uint64_t decode_call(const uint8_t code[CALL_SIZE], uint64_t offset)
{
    int32_t displacement = 0;
    memcpy(&displacement, code + 1, sizeof displacement);
    return code[0] == CALL_OPCODE ? offset + CALL_SIZE + (uint64_t)(int64_t)displacement : 0;
}

/* The kernel emulates a probed push, but single-steps most other instructions, which takes several
 * times as long in a virtual machine. If the _ex function at `*extended` only passes its arguments
 * to one that begins with a push, this moves its probe there. The plain function at `*plain` then
 * needs none if it calls that one too. */
static void move_probe_to_callee(int descriptor, uint64_t *extended, uint64_t *plain)
{
    static const uint8_t align_stack[] = {0x48, 0x83, 0xec, 0x08}; /* sub $8, %rsp */
    uint8_t code[64];
    if (!*extended || pread(descriptor, code, sizeof code, (off_t)*extended) != sizeof code ||
        memcmp(code, align_stack, sizeof align_stack) != 0)
        return;
    const uint64_t callee = decode_call(code + sizeof align_stack, *extended + sizeof align_stack);
    if (!callee || pread(descriptor, code, sizeof code, (off_t)callee) != sizeof code ||
        (code[code[0] == REX_B_PREFIX] & ~REGISTER_MASK) != PUSH_OPCODE ||
        pread(descriptor, code, sizeof code, (off_t)*plain) != sizeof code)
        return;
    *extended = callee;
    for (size_t i = 0; *plain && i + CALL_SIZE <= sizeof code; i++)
        if (decode_call(code + i, *plain + i) == callee)
            *plain = 0;
}

#endif

bool ssl_symbols_find_offsets(int descriptor, uint64_t offsets[SSL_FUNCTION_COUNT])
{
    memset(offsets, 0, SSL_FUNCTION_COUNT * sizeof *offsets);
    elf_version(EV_CURRENT);
    /* Not mapped, since the file's owner could truncate it meanwhile. */
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!offsets[SSL_FUNCTION_READ] && gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB))
            search_symbol_table(elf, elf_getdata(section, NULL), header.sh_link, offsets);
    }
    elf_end(elf);
    if (!offsets[SSL_FUNCTION_READ] || !offsets[SSL_FUNCTION_WRITE])
        return false;
#ifdef __x86_64__
    move_probe_to_callee(descriptor, &offsets[SSL_FUNCTION_READ_EX], &offsets[SSL_FUNCTION_READ]);
    move_probe_to_callee(descriptor, &offsets[SSL_FUNCTION_WRITE_EX], &offsets[SSL_FUNCTION_WRITE]);
#endif
    return true;
}
