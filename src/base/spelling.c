#include "base/spelling.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/macros.h"

enum { MAX_LENGTH = 40 };

/* Counts insertions, deletions, substitutions and transpositions of adjacent letters. */
static size_t compute_edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t cost[MAX_LENGTH + 1][MAX_LENGTH + 1];
    for (size_t i = 0; i <= a_size; i++)
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const bool differ = to_lower(a[i - 1]) != to_lower(b[j - 1]);
            const size_t gap = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            cost[i][j] = MIN(gap, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[a_size][b_size];
}

static bool contains_ignore_case(const char *string, const char *part)
{
    for (; *string; string++)
        if (strncasecmp(string, part, strlen(part)) == 0)
            return true;
    return false;
}

void spelling_add_candidate(struct spelling *spelling, const char *candidate)
{
    const size_t input_size = strlen(spelling->input);
    const size_t candidate_size = strlen(candidate);
    if (input_size > MAX_LENGTH || candidate_size > MAX_LENGTH)
        return;
    const size_t distance =
        compute_edit_distance(spelling->input, input_size, candidate, candidate_size);
    const bool is_close = distance <= (input_size + 1) / 3 ||
                          (input_size >= 3 && contains_ignore_case(candidate, spelling->input));
    if (is_close && (!spelling->nearest || distance < spelling->distance)) {
        spelling->nearest = candidate;
        spelling->distance = distance;
    }
}

struct label spelling_format_hint(const struct spelling *spelling, const char *prefix)
{
    struct label hint = {""};
    if (spelling->nearest)
        snprintf(hint.text, sizeof hint.text, "; did you mean %s%s?", prefix, spelling->nearest);
    return hint;
}
