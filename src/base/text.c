#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/memory.h"

enum { INITIAL_CAPACITY = 128 };

void text_grow(struct text *text, size_t extra_size)
{
    text->capacity = MAX(text->size + extra_size + INITIAL_CAPACITY, text->capacity * 2);
    text->data = memory_resize(text->data, text->capacity, 1);
}

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
    va_list arguments_copy;
    va_copy(arguments_copy, arguments);
    char *end = text_reserve(text, 0);
    const size_t available = text->capacity - text->size;
    const int length = vsnprintf(end, available, format, arguments);
    const size_t size = length > 0 ? (size_t)length : 0;
    if (size >= available)
        vsnprintf(text_reserve(text, size), size + 1, format, arguments_copy);
    text->size += size;
    va_end(arguments_copy);
}

void text_printf(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

/* Returns the bytes in the first character of `raw` if it is printable, else 0. */
static size_t get_printable_size(const uint8_t *raw, size_t size)
{
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t used = utf8proc_iterate(raw, (utf8proc_ssize_t)size, &character);
    if (used <= 0)
        return 0;
    switch (utf8proc_category(character)) {
    case UTF8PROC_CATEGORY_CC:
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_CN:
    case UTF8PROC_CATEGORY_CO:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
        return 0;
    default:
        return (size_t)used;
    }
}

void text_add_escaped(struct text *text, struct bytes raw)
{
    static const char digits[] = "0123456789abcdef";
    char *out = text_reserve(text, raw.size * 4);
    for (size_t offset = 0; offset < raw.size;) {
        const uint8_t byte = raw.data[offset];
        if (byte >= ' ' && byte <= '~') {
            if (byte == '\\')
                *out++ = '\\';
            *out++ = (char)byte;
            offset++;
            continue;
        }
        const size_t size = get_printable_size(raw.data + offset, raw.size - offset);
        const char escape[] = {'\\', 'x', digits[byte >> 4], digits[byte & 15]};
        const size_t output_size = size ? size : sizeof escape;
        memcpy(out, size ? (const void *)(raw.data + offset) : escape, output_size);
        out += output_size;
        offset += MAX(size, 1);
    }
    text->size = (size_t)(out - text->data);
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}

/* Returns the bytes in the longest prefix of `string` within `limit` columns, and sets `columns`.
 */
static size_t measure_prefix(const char *string, size_t limit, size_t *columns)
{
    size_t offset = 0;
    *columns = 0;
    while (string[offset]) {
        utf8proc_int32_t character = 0;
        const utf8proc_ssize_t used =
            utf8proc_iterate((const uint8_t *)string + offset, -1, &character);
        const size_t width = used > 0 ? (size_t)utf8proc_charwidth(character) : 1;
        if (*columns + width > limit)
            break;
        *columns += width;
        offset += used > 0 ? (size_t)used : 1;
    }
    return offset;
}

size_t text_get_width(const char *string)
{
    size_t columns = 0;
    measure_prefix(string, SIZE_MAX, &columns);
    return columns;
}

size_t text_fit_columns(const char *string, size_t columns)
{
    size_t used = 0;
    return measure_prefix(string, columns, &used);
}
