#include "base/glob.h"

bool glob_matches(const char *pattern, struct bytes text)
{
    const char *after_star = NULL;
    size_t star_end = 0;
    for (size_t index = 0; index < text.size;) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = index;
        } else if (*pattern && (uint8_t)*pattern == text.data[index]) {
            pattern++;
            index++;
        } else if (after_star) {
            pattern = after_star;
            index = ++star_end;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}
