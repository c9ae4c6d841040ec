#include "analyze/sequence/value_change.h"

#include <math.h>
#include <stdlib.h>

#include "base/macros.h"

enum {
    MIN_DOCUMENT_SIZE = 12,
    MIN_APPENDED_TO_SIZE = 4,
    MAX_COUNTER_STEP = 1000,
    MAX_DATE_SIZE = 35
};

static bool parse_number(struct bytes bytes, double *number)
{
    char digits[VALUE_PREFIX_SIZE];
    if (bytes.size == 0 || bytes.size >= sizeof digits)
        return false;
    *(char *)mempcpy(digits, bytes.data, bytes.size) = '\0';
    char *end = NULL;
    *number = strtod(digits, &end);
    return strspn(digits, "-.0123456789") == bytes.size && *end == '\0';
}

static bool is_timestamp(double number, nanos now)
{
    for (nanos unit = SECOND; unit > 0; unit /= 1000)
        if (fabs(number * (double)unit / (double)now - 1) < 0.1)
            return true;
    return false;
}

/* Returns whether `value` is a timestamp such as 2025-03-01T14:05:00Z. */
static bool is_date(struct value_prefix value)
{
    static const char format[] = "0000-00-00";
    const size_t quote = bytes_has_prefix(value.bytes, "\"");
    if (value.length > MAX_DATE_SIZE || value.bytes.size < quote + strlen(format))
        return false;
    for (size_t i = 0; format[i]; i++)
        if (format[i] == '0' ? !is_digit(value.bytes.data[quote + i])
                             : value.bytes.data[quote + i] != '-')
            return false;
    return true;
}

/* Serializers put a length near the start, so a longer list differs only there and at its end. */
static bool differs_only_in_length(struct value_prefix old, struct value_prefix written)
{
    if (old.length == written.length || MIN(old.bytes.size, written.bytes.size) < VALUE_PREFIX_SIZE)
        return false;
    size_t differences = 0;
    for (size_t i = 0; i < VALUE_PREFIX_SIZE; i++)
        differences += old.bytes.data[i] != written.bytes.data[i];
    return differences <= 2;
}

static bool is_edited(struct value_prefix old, struct value_prefix written)
{
    const size_t comparable = MIN(old.bytes.size, written.bytes.size);
    size_t equal_count = 0;
    while (equal_count < comparable &&
           old.bytes.data[equal_count] == written.bytes.data[equal_count])
        equal_count++;
    const bool are_complete =
        written.length <= VALUE_PREFIX_SIZE && old.length <= VALUE_PREFIX_SIZE;
    if (equal_count == comparable && are_complete && written.length == old.length)
        return false;
    for (size_t end = 1;
         are_complete && equal_count < comparable &&
         old.bytes.data[old.bytes.size - end] == written.bytes.data[written.bytes.size - end];
         end++)
        equal_count++;
    const bool extended = equal_count == old.bytes.size && equal_count >= MIN_APPENDED_TO_SIZE &&
                          written.length > old.length;
    return extended ||
           (old.length >= MIN_DOCUMENT_SIZE && equal_count * 10 >= old.bytes.size * 6) ||
           differs_only_in_length(old, written);
}

struct value_change value_change_classify(struct value_prefix old, struct value_prefix written,
                                          nanos now)
{
    old.bytes.size = MIN(old.bytes.size, VALUE_PREFIX_SIZE);
    struct value_change change = {0};
    if (!parse_number(old.bytes, &change.from) || !parse_number(written.bytes, &change.to)) {
        change.kind =
            is_edited(old, written) && !is_date(written) ? VALUE_EDITED_DOCUMENT : VALUE_UNRELATED;
        return change;
    }
    const double step = fabs(change.to - change.from);
    if (step != 0 && step <= MAX(MAX_COUNTER_STEP, fabs(change.from) / 10) &&
        !is_timestamp(change.to, now))
        change.kind = memchr(written.bytes.data, '.', written.bytes.size) ? VALUE_NEW_DECIMAL
                                                                          : VALUE_NEW_INTEGER;
    return change;
}

bool value_changes_are_counter_steps(struct value_change earlier, struct value_change later)
{
    const double first = earlier.to - earlier.from;
    const double second = later.to - later.from;
    return first * second > 0 && (first == second || fabs(later.from) >= 10 * fabs(second));
}
