/* End-to-end tests of terminal handling and of streaming input. */
#include <signal.h>
#include <stdlib.h>

#include "support/redis.h"
#include "support/temp_directory.h"
#include "support/test.h"
#include "tui/pane.h"

#define SHOP "respscope -r shop.pcap.gz"

static const char *const exit_keys[][3] = {{"q"}, {"Enter", "q", "q"}, {"Enter", "Q"}, {"C-c"}};

TEST_EACH_IF(quitting_restores_the_terminal, COUNT_OF(exit_keys), require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    PRESS(&pane, "Escape"); /* must not quit */
    pane_wait_until_idle(&pane);
    PRESS(&pane, exit_keys[_i][0], exit_keys[_i][1], exit_keys[_i][2]);
    assert_restored(&pane, 0);
}

static const struct {
    int signal, status;
} signal_cases[] = {{SIGTERM, 0}, {SIGHUP, 0}, {SIGQUIT, 128 + SIGQUIT}, {SIGABRT, 128 + SIGABRT}};

TEST_EACH_IF(a_signal_restores_the_terminal, COUNT_OF(signal_cases), require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, "sh -c 'echo $$ >pid; exec " SHOP "'");
    kill((pid_t)strtol(file_read(temp_get_path("pid"), NULL), NULL, 10), signal_cases[_i].signal);
    assert_restored(&pane, signal_cases[_i].status);
}

TEST_IF(ctrl_z_restores_the_terminal_until_fg, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    PRESS(&pane, "C-z");
    assert_restored(&pane, 128 + SIGTSTP);
    pane_resize(&pane, 140, 40);
    pane_run_command(&pane, "fg");
    pane_wait_for_text(&pane, "Help");
    assert_screen(&pane, "wide-findings");
    ck_assert_str_eq(pane_get_variable(&pane, "#{mouse_any_flag} #{cursor_flag}"), "1 0");
    PRESS(&pane, "Down", "q");
    assert_restored(&pane, 0);
}

TEST_IF(any_terminal_size_is_handled, require_tmux)
{
    const struct pane pane = pane_start_tui(80, 24, SHOP);
    pane_resize(&pane, 50, 12);
    assert_screen(&pane, "small");
    pane_resize(&pane, 2, 2);
    PRESS(&pane, "6", "2", "3", "4", "5", "7", "?", "1");
    pane_resize(&pane, 140, 40);
    assert_screen(&pane, "wide-findings");
    pane_resize(&pane, 80, 24);
    assert_screen(&pane, "findings");
}

TEST_IF(a_terminal_without_a_cursor_gets_the_text_report, require_tmux)
{
    const struct pane pane = pane_open(80, 400);
    pane_run_command(&pane, "TERM=dumb respscope -r loop-slow.pcap.gz");
    assert_contains(pane_wait_for_text(&pane, "round-trip-loop"), "cannot show a full screen");
    assert_restored(&pane, 0);
}

TEST_IF(a_capture_on_stdin_can_be_browsed_while_it_arrives, require_tmux)
{
    const struct pane pane = pane_open(80, 24);
    pane_run_command(&pane, "zcat shop.pcap.gz >all; mkfifo gate; "
                            "(head -c 300000 all; cat gate; tail -c +300001 all) | respscope -r -");
    pane_wait_for_text(&pane, "round-trip-loop");
    PRESS(&pane, "2");
    assert_contains(pane_wait_for_text(&pane, "HGETALL"), " reading ");
    PRESS(&pane, "p");
    const char *paused = pane_wait_for_text(&pane, "Resume");
    assert_status(shell_run(": >'%s'", temp_get_path("gate")), 0);
    ck_assert_str_eq(pane_wait_until_idle(&pane), paused);
    PRESS(&pane, "p");
    WAIT_UNTIL(!strstr(pane_get_screen(&pane), " reading "));
    const char *expected = file_read(get_source_path("tests/tui/screens/commands.txt"), NULL);
    ck_assert_str_eq(strchr(pane_wait_until_idle(&pane), '\n'), strchr(expected, '\n'));
    PRESS(&pane, "q");
    assert_restored(&pane, 0);
}

TEST_IF(the_source_of_a_pipe_can_ask_for_a_password_first, require_tmux)
{
    const struct pane pane = pane_open(80, 24);
    pane_run_command(
        &pane, "(read -r word && [ \"$word\" = sesame ] && cat shop.pcap.gz) | respscope -r -");
    pane_wait_for_text(&pane, "waiting for a capture on standard input");
    pane_run_command(&pane, "sesame");
    pane_wait_for_text(&pane, "round-trip-loop");
}

static void get_one_by_one(const struct test_server *server, int count)
{
    for (int i = 0; i < count; i++)
        redis_call(server->control, "GET user:%d:profile", i);
}

TEST_IF(a_live_capture_continues_while_the_screen_is_paused_or_blocked, require_tmux_and_live_redis)
{
    struct test_server server = test_server_start(NULL, NULL);
    const struct pane pane =
        pane_start_tui(80, 100, test_printf("respscope -i lo --port %s", server.port_text));
    pane_wait_for_text(&pane, "Waiting for Redis traffic on lo");
    get_one_by_one(&server, 500);
    pane_wait_for_text(&pane, "500 commands in");
    pane_wait_for_text(&pane, "GET user:*:profile");

    PRESS(&pane, "p");
    pane_wait_for_text(&pane, "PAUSED");
    get_one_by_one(&server, 200);
    assert_contains(pane_wait_until_idle(&pane), "500 commands in");
    PRESS(&pane, "p");
    pane_wait_for_text(&pane, "700 commands in");

    PRESS(&pane, "C-s", "5");
    get_one_by_one(&server, 5000);
    PRESS(&pane, "C-q");
    assert_contains(pane_wait_for_text(&pane, "5,700 commands in"), "no drops");
    pane_wait_for_text(&pane, "GET user:4999:profile");

    PRESS(&pane, "C-c");
    assert_restored(&pane, 0);
    assert_contains(pane_get_screen(&pane), "round-trip-loop");
    test_server_stop(&server);
}
