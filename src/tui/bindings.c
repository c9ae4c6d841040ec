#include "tui/bindings.h"

#include <curses.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"

#define KEY(name) FUNCTION_KEY(KEY_##name)

/* clang-format off */
static const struct key_binding bindings[] = {
    {"Move", ACTION_UP,           {KEY(UP), 'k'},             "up a line", NULL, 0},
    {NULL, ACTION_DOWN,           {KEY(DOWN), 'j'},           "down a line", NULL, 0},
    {NULL, ACTION_PAGE_UP,        {KEY(PPAGE), 'b'},          "up a page", NULL, 0},
    {NULL, ACTION_PAGE_DOWN,      {KEY(NPAGE), ' '},          "down a page", NULL, 0},
    {NULL, ACTION_HALF_PAGE_UP,   {CONTROL('U')},             "up half a page", NULL, 0},
    {NULL, ACTION_HALF_PAGE_DOWN, {CONTROL('D')},             "down half a page", NULL, 0},
    {NULL, ACTION_FIRST,          {KEY(HOME), 'g'},           "to the top", NULL, 0},
    {NULL, ACTION_LAST,           {KEY(END), 'G'},            "to the end; follow the log", NULL, 0},
    {NULL, ACTION_LEFT,           {KEY(LEFT)},                "previous item, or earlier", "", 4},
    {NULL, ACTION_RIGHT,          {KEY(RIGHT)},               "next item, or later", "Step", 4},

    {"Views", ACTION_OPEN,        {'\r'},                     "open the selected row", "Open", 7},
    {NULL, ACTION_NEXT_TAB,       {'\t'},                     "next view", "View", 1},
    {NULL, ACTION_PREVIOUS_TAB,   {KEY(BTAB)},                "previous view", NULL, 0},
    {NULL, ACTION_SHOW_TAB,       {'1', '2', '3', '4', '5', '6', '7'}, "that view", NULL, 0},

    {"Rows", ACTION_FILTER,       {'/', '\\', KEY(F(4))},     "filter; * matches anything", "Filter", 6},
    {NULL, ACTION_SORT_LEFT,      {'<', ','},                 "sort by the column before", "", 3},
    {NULL, ACTION_SORT_RIGHT,     {'>', '.', KEY(F(6))},      "sort by the column after", "Sort", 3},
    {NULL, ACTION_REVERSE,        {'I'},                      "reverse the order", NULL, 0},

    {"Capture", ACTION_PAUSE,     {'p', 'Z'},                 "pause the screen only", "Pause", 5},
    {NULL, ACTION_SCOPE,          {'t'},                      "totals, or last seconds", "Recent", 2},
    {NULL, ACTION_SAVE,           {'s'},                      "save as text, JSON or HTML", "Save", 5},

    {"General", ACTION_HELP,      {'?', 'h', KEY(F(1))},      "this help", "Help", 9},
    {NULL, ACTION_REDRAW,         {CONTROL('L')},             "redraw the screen", NULL, 0},
    {NULL, ACTION_CANCEL,         {ASCII_ESCAPE},                   "clear filter, or go back", NULL, 0},
    {NULL, ACTION_BACK,           {'q'},                      "go back; at the top, quit", "Back", 8},
    {NULL, ACTION_QUIT,           {'Q', KEY(F(10))},          "quit", NULL, 0},
};
/* clang-format on */

const struct key_binding *binding_get(size_t index)
{
    return index < COUNT_OF(bindings) ? &bindings[index] : NULL;
}

static size_t count_keys(const struct key_binding *binding)
{
    size_t count = 0;
    while (count < BINDING_MAX_KEYS && binding->keys[count])
        count++;
    return count;
}

struct tui_request binding_find_request(keystroke key)
{
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        for (size_t k = 0; k < count_keys(&bindings[i]); k++)
            if (bindings[i].keys[k] == key)
                return (struct tui_request){bindings[i].action, (int64_t)k};
    return (struct tui_request){0};
}

struct label keystroke_get_name(keystroke key)
{
    static const struct {
        keystroke key;
        struct label name;
    } names[] = {
        {KEY(UP), {"↑"}},        {KEY(DOWN), {"↓"}},     {KEY(LEFT), {"←"}},
        {KEY(RIGHT), {"→"}},     {KEY(PPAGE), {"PgUp"}}, {KEY(NPAGE), {"PgDn"}},
        {KEY(HOME), {"Home"}},   {KEY(END), {"End"}},    {KEY(BTAB), {"Shift-Tab"}},
        {'\t', {"Tab"}},         {'\r', {"Enter"}},      {' ', {"Space"}},
        {ASCII_ESCAPE, {"Esc"}},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].key == key)
            return names[i].name;
    struct label name;
    if (key < 0)
        snprintf(name.text, sizeof name.text, "F%d", -key - KEY_F0);
    else if (key < ' ')
        snprintf(name.text, sizeof name.text, "Ctrl-%c", key + '@');
    else
        snprintf(name.text, sizeof name.text, "%c", key);
    return name;
}

struct label binding_format_keys(const struct key_binding *binding)
{
    const size_t count = count_keys(binding);
    struct label keys = keystroke_get_name(binding->keys[0]);
    const bool is_range = binding->action == ACTION_SHOW_TAB;
    for (size_t i = is_range ? count - 1 : 1; i < count; i++) {
        const size_t used = strlen(keys.text);
        snprintf(keys.text + used, sizeof keys.text - used, "%c%.9s", is_range ? '-' : ' ',
                 keystroke_get_name(binding->keys[i]).text);
    }
    return keys;
}
