/* End-to-end tests of movement, filtering, sorting, saving and the mouse. */
#include <unistd.h>

#include "support/temp_directory.h"
#include "support/test.h"
#include "tui/pane.h"

#define SHOP "respscope -r shop.pcap.gz"

TEST_IF(movement_keys_come_in_pairs, require_tmux)
{
    static const char *const pairs[][2] = {{"Up", "Down"}, {"k", "j"},      {"PPage", "NPage"},
                                           {"C-u", "C-d"}, {"Home", "End"}, {"g", "G"}};
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    PRESS(&pane, "5");
    const char *last = pane_get_selection(&pane);
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        PRESS(&pane, pairs[i][0]);
        ck_assert_str_ne(pane_get_selection(&pane), last);
        assert_contains(pane_get_screen(&pane), "time▲");
        PRESS(&pane, pairs[i][1]);
        ck_assert_str_eq(pane_get_selection(&pane), last);
    }
}

TEST_IF(home_and_end_work_with_a_mismatched_term, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, "TERM=xterm " SHOP);
    PRESS(&pane, "2");
    const char *first = pane_get_selection(&pane);
    PRESS(&pane, "End");
    ck_assert_str_ne(pane_get_selection(&pane), first);
    PRESS(&pane, "Home");
    ck_assert_str_eq(pane_get_selection(&pane), first);
}

TEST_IF(a_filter_acts_as_it_is_typed, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    pane_type_text(&pane, "2/h*all");
    const char *typing = pane_wait_for_text(&pane, "Filter: h*all");
    assert_contains(typing, "▸HGETALL");
    assert_not_contains(typing, " MGET");
    PRESS(&pane, "C-u", "g", "e", "t", "Enter");
    assert_screen(&pane, "filtered");
    pane_type_text(&pane, "/zzz");
    pane_wait_for_text(&pane, "No row matches");
    PRESS(&pane, "Escape");
    assert_contains(pane_wait_until_idle(&pane), "RPOP");
    pane_type_text(&pane, "/get\r");
    PRESS(&pane, "Escape");
    assert_contains(pane_wait_until_idle(&pane), "RPOP");
}

TEST_IF(the_selection_follows_its_row_through_sorting, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    PRESS(&pane, "2", "j", "j");
    const char *row = pane_get_selection(&pane);
    PRESS(&pane, "<");
    assert_screen(&pane, "sorted");
    assert_contains(pane_get_screen(&pane), "command▲");
    ck_assert_str_eq(pane_get_selection(&pane), row);
    PRESS(&pane, "I");
    ck_assert_str_eq(pane_get_selection(&pane), row);
    assert_contains(pane_get_screen(&pane), "command▼");
    PRESS(&pane, ">", ">", ">", "Enter");
    pane_wait_for_text(&pane, test_printf("Commands ▸ %.*s", (int)strcspn(row, " "), row));
}

TEST_IF(one_key_switches_between_totals_and_recent_traffic, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    PRESS(&pane, "2", "t");
    assert_screen(&pane, "recent");
    PRESS(&pane, "t", "Home");
    assert_screen(&pane, "commands");
}

/* These terminal types use different mouse encodings. */
static const char *const terminals[] = {"tmux-256color", "xterm-256color"};

TEST_EACH_IF(the_mouse_selects_opens_sorts_and_scrolls, COUNT_OF(terminals), require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, test_printf("TERM=%s " SHOP, terminals[_i]));
    pane_send_mouse(&pane, MOUSE_LEFT, "Commands");
    pane_send_mouse(&pane, MOUSE_LEFT, "RPOP ");
    assert_contains(pane_get_selection(&pane), "RPOP");
    pane_send_mouse(&pane, MOUSE_LEFT, "RPOP ");
    pane_wait_for_text(&pane, "Commands ▸ RPOP");
    pane_send_mouse(&pane, MOUSE_LEFT, "Back");
    pane_send_mouse(&pane, MOUSE_LEFT, "p99");
    pane_send_mouse(&pane, MOUSE_LEFT, "p99▼");
    pane_wait_for_text(&pane, "p99▲");

    PRESS(&pane, "5");
    const char *last = pane_get_selection(&pane);
    pane_send_mouse(&pane, MOUSE_WHEEL_UP, "request");
    assert_not_contains(pane_wait_until_idle(&pane), last);
    pane_send_mouse(&pane, MOUSE_WHEEL_DOWN, "request");
    assert_contains(pane_wait_until_idle(&pane), last);
}

TEST_IF(a_report_is_saved_in_the_format_of_its_name, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    pane_type_text(&pane, "s\r");
    pane_wait_for_text(&pane, "Saved respscope-report.txt");
    assert_contains(file_read(temp_get_path("respscope-report.txt"), NULL), "round-trip-loop");
    pane_type_text(&pane, "s~/page.HTML\r");
    pane_wait_for_text(&pane, "Saved ~/page.HTML");
    assert_contains(file_read(temp_get_path("page.HTML"), NULL), "</html>");
    pane_type_text(&pane, "sa b.json\r");
    pane_wait_for_text(&pane, "Saved a b.json");
    const struct process_result headless =
        shell_run("cd '%s' && TZ=UTC \"$RESPSCOPE\" report -r shop.pcap.gz --format json | "
                  "cmp - 'a b.json'",
                  temp_get_path(""));
    assert_status(headless, 0);
}

TEST_IF(saving_asks_before_it_overwrites, require_tmux)
{
    const char *path = temp_write_file("old.txt", "previous content");
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    pane_type_text(&pane, "sold.txt\r");
    pane_wait_for_text(&pane, "old.txt exists. Overwrite it?");
    PRESS(&pane, "Enter");
    pane_wait_for_text(&pane, "Save as: old.txt");
    ck_assert_str_eq(file_read(path, NULL), "previous content");
    PRESS(&pane, "Enter", "y");
    pane_wait_for_text(&pane, "Saved old.txt");
    assert_contains(file_read(path, NULL), "round-trip-loop");
}

TEST_IF(a_failed_save_shows_the_error, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    pane_type_text(&pane, "sabsent/report.txt\r");
    pane_wait_for_text(&pane, "Not saved: cannot write to absent/report.txt: No such file");
    pane_type_text(&pane, "sbin\r");
    pane_wait_for_text(&pane, "Not saved: bin is not a regular file");
    pane_type_text(&pane, "sreport.csv\r");
    pane_wait_for_text(&pane, "Not saved: end the name in");
    ck_assert_int_ne(access(temp_get_path("report.csv"), F_OK), 0);
}
