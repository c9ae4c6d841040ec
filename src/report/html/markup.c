#include "report/html/markup.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static void write_escaped(FILE *out, const char *text)
{
    while (*text) {
        const size_t plain = strcspn(text, "<>&\"'");
        fwrite(text, 1, plain, out);
        text += plain;
        if (*text)
            fprintf(out, "&#%d;", *text++);
    }
}

void markup_printf(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *conversion; (conversion = strchr(format, '%'));) {
        fwrite(format, 1, (size_t)(conversion - format), out);
        format = conversion + 2;
        switch (conversion[1]) {
        case 's':
            write_escaped(out, va_arg(arguments, const char *));
            break;
        case 'z':
            fprintf(out, "%zu", va_arg(arguments, size_t));
            format++;
            break;
        case 'g':
            fprintf(out, "%g", round(va_arg(arguments, double) * 1000) / 1000);
            break;
        case '%':
            fputc('%', out);
            break;
        default:
            abort();
        }
    }
    fputs(format, out);
    va_end(arguments);
}

double markup_get_percent(double part, double total)
{
    return part > 0 && total > 0 ? MIN(part / total, 1) * 100 : 0;
}
