/* Compares every view of the running program with the expected screens. */
#include "support/temp_directory.h"
#include "support/test.h"
#include "tui/pane.h"

#define SHOP "respscope -r shop.pcap.gz"

TEST_IF(findings_open_to_their_fix_and_traces, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    assert_screen(&pane, "findings");
    PRESS(&pane, "Enter");
    assert_screen(&pane, "finding");
    PRESS(&pane, "NPage");
    assert_screen(&pane, "finding-traces");
    PRESS(&pane, "Right");
    pane_wait_for_text(&pane, "Findings ▸ 2 of");
    PRESS(&pane, "Left", "Left", "q");
    assert_screen(&pane, "findings");
}

TEST_IF(commands_open_to_histograms, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    PRESS(&pane, "2");
    assert_screen(&pane, "commands");
    pane_type_text(&pane, "/mget\r\r");
    assert_screen(&pane, "command");
    assert_contains(pane_get_screen(&pane), "Calls by batch size");
}

TEST_IF(patterns_open_to_hot_and_big_keys, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    PRESS(&pane, "3");
    assert_screen(&pane, "keys");
    PRESS(&pane, "Enter");
    assert_screen(&pane, "pattern");
}

TEST_IF(clients_open_to_connections_and_their_traces, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    PRESS(&pane, "4");
    assert_screen(&pane, "clients");
    PRESS(&pane, "Enter");
    assert_screen(&pane, "client");
    PRESS(&pane, "Enter");
    assert_screen(&pane, "connection");
    PRESS(&pane, "Escape", "q", "End", "Enter");
    assert_screen(&pane, "server");
}

TEST_IF(log_marks_round_trips_and_opens_the_connection, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    PRESS(&pane, "5");
    assert_screen(&pane, "log");
    PRESS(&pane, "Enter");
    pane_wait_for_text(&pane, "Clients ▸ 192.0.2.");
}

TEST_IF(timeline_starts_on_the_stall, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    PRESS(&pane, "6");
    assert_screen(&pane, "timeline");
    assert_contains(pane_get_screen(&pane), "KEYS");
    PRESS(&pane, "Left", "Left", "Left", "End");
    assert_screen(&pane, "timeline-moved");
    PRESS(&pane, "Enter");
    pane_wait_for_text(&pane, "Findings ▸ ");
}

TEST_IF(capture_and_help_fit_a_small_screen, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    PRESS(&pane, "BTab");
    assert_screen(&pane, "capture");
    PRESS(&pane, "?");
    assert_screen(&pane, "help");
    PRESS(&pane, "?", "Tab");
    assert_screen(&pane, "findings");
}

TEST_IF(a_wide_screen_shows_more, require_tmux)
{
    const struct pane pane = pane_start_tui(140, 40, SHOP);
    assert_screen(&pane, "wide-findings");
    PRESS(&pane, "6");
    assert_screen(&pane, "wide-timeline");
}

TEST_IF(healthy_traffic_shows_all_clear, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, "respscope -r loop-fixed.pcap.gz");
    assert_screen(&pane, "all-clear");
}

TEST_IF(a_file_without_redis_says_so, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP " -f 'port 1'");
    PRESS(&pane, "2", "Down", "Enter", "/", ">", "6", "Left");
    assert_contains(pane_wait_until_idle(&pane), "No Redis traffic in shop.pcap.gz");
}

TEST_IF(a_truncated_file_shows_the_incomplete_badge, require_tmux)
{
    const struct pane pane = pane_start_tui(
        80, 24, "zcat shop.pcap.gz | head -c 100001 >cut.pcap; respscope -r cut.pcap");
    pane_send_mouse(&pane, MOUSE_LEFT, "INCOMPLETE");
    assert_contains(pane_wait_until_idle(&pane), "\n warning ");
}

static const char unsafe_keys[] =
    "1700000000.000000 [0 192.0.2.1:5000] \"GET\" \"\\xe5\\x90\\x8d\\xe5\\x89\\x8d\"\n"
    "1700000001.000000 [0 192.0.2.1:5000] \"GET\" \"caf\\xc3\\x89\"\n"
    "1700000002.000000 [0 192.0.2.1:5000] \"GET\" \"\\xc2\\x9b[J\\x7f\"\n"
    "1700000003.000000 [0 192.0.2.1:5000] \"GET\" \"\\xf0\\x9f\\x8d\\x95e\\xcc\\x81\"\n";

TEST_IF(wide_characters_line_up_and_control_bytes_are_escaped, require_tmux)
{
    temp_write_file("keys.log", unsafe_keys);
    const struct pane pane = pane_start_tui(80, 24, "respscope -r keys.log");
    PRESS(&pane, "3");
    assert_screen(&pane, "unsafe-keys");
    assert_contains(pane_get_screen(&pane), "\\xc2\\x9b[J\\x7f");
    pane_type_text(&pane, "/名字\177前\r");
    assert_contains(pane_get_selection(&pane), "名前");
    PRESS(&pane, "/", "C-u");
    pane_type_text(&pane, "CAFé\r");
    assert_contains(pane_get_selection(&pane), "cafÉ");
}

TEST_IF(the_c_locale_gets_ascii, require_tmux)
{
    temp_write_file("keys.log", unsafe_keys);
    const struct pane pane =
        pane_start_tui(80, 24, "LC_ALL=C " SHOP "; LC_ALL=C respscope -r keys.log");
    PRESS(&pane, "Enter", "NPage");
    assert_screen(&pane, "ascii-traces");
    PRESS(&pane, "Q");
    pane_wait_for_text(&pane, "keys.log  4 commands");
    PRESS(&pane, "3");
    assert_screen(&pane, "ascii-unsafe-keys");
}

TEST_IF(no_color_changes_only_the_attributes, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, "NO_COLOR=1 " SHOP);
    assert_screen(&pane, "findings");
    const char *styled = pane_get_styled_screen(&pane);
    assert_contains(styled, "7m"); /* the selection, in reverse video */
    assert_not_contains(styled, "38;5;");
    assert_not_contains(styled, "48;5;");
}

TEST_IF(colors_keep_the_terminal_background, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    PRESS(&pane, "7");
    pane_wait_until_idle(&pane);
    char *body = strstr(test_printf("%s", pane_get_styled_screen(&pane)), "Input");
    *strstr(body, "Complete") = '\0';
    assert_contains(body, "38;5;");
    assert_not_contains(body, "48;5;");
    assert_not_contains(body, "[40m");
}
