/* A shell in a private tmux server, in the test's temporary directory, with TZ=UTC. The directory
 * links to the samples, and respscope is in PATH. */
#pragma once

#include "support/process.h"

struct pane {
    const char *socket;
};

const char *require_tmux(void);
const char *require_tmux_and_live_redis(void);

struct pane pane_open(int columns, int rows);
/* Types `command` and Enter. */
void pane_run_command(const struct pane *pane, const char *command);
/* Opens a pane, runs `command`, and waits until the TUI has read all its input. */
struct pane pane_start_tui(int columns, int rows, const char *command);

/* Keys have tmux's names: "Enter", "C-z", "q". */
#define PRESS(pane, ...) pane_press_keys(pane, ARGV(__VA_ARGS__))
void pane_press_keys(const struct pane *pane, const char *const *keys);
void pane_type_text(const struct pane *pane, const char *text);

enum mouse_button { MOUSE_LEFT = 0, MOUSE_WHEEL_UP = 64, MOUSE_WHEEL_DOWN = 65 };

/* Sends `button` at the first occurrence of `text` on the screen. */
void pane_send_mouse(const struct pane *pane, enum mouse_button button, const char *text);
void pane_resize(const struct pane *pane, int columns, int rows);

const char *pane_get_screen(const struct pane *pane);
/* Includes the escape sequences of colors and attributes. */
const char *pane_get_styled_screen(const struct pane *pane);
/* Expands a tmux `format`, such as "#{alternate_on}". */
const char *pane_get_variable(const struct pane *pane, const char *format);

/* Each returns the screen. */
const char *pane_wait_for_text(const struct pane *pane, const char *text);
/* Waits until all previous keys are handled and drawn. No prompt may be open. */
const char *pane_wait_until_idle(const struct pane *pane);

/* Returns the selected row once the TUI is idle, or "" if there is none. */
const char *pane_get_selection(const struct pane *pane);

/* Compares the idle screen with tests/tui/screens/`name`.txt, which `make screens` regenerates. */
void assert_screen(const struct pane *pane, const char *name);

/* Asserts that the command exited with `status` and restored the terminal modes. */
void assert_restored(const struct pane *pane, int status);
