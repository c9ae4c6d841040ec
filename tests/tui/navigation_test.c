/* Navigation and layout, without a terminal. */
#include <stdlib.h>

#include "analyze/rules/settings_parser.h"
#include "base/random.h"
#include "engine/session.h"
#include "support/temp_directory.h"
#include "support/test.h"
#include "tui/screen.h"

static struct snapshot *analyze_sample(const char *sample)
{
    const char *path = test_printf("%s/%s", get_source_path("samples"), sample);
    struct session_options options = {.source = {.files = &path, .file_count = 1}};
    settings_init(&options.settings);
    struct error error;
    options.settings.interactive = true;
    struct snapshot *snapshot = session_analyze(&options, &error);
    ck_assert_msg(snapshot, "%s", error.message);
    settings_free(&options.settings);
    return snapshot;
}

static bool fits_width(const struct text_buffer *buffer)
{
    for (size_t i = 0; i < buffer->span_count; i++) {
        const size_t width = text_get_width(buffer->spans[i].text);
        if (width && buffer->spans[i].column + width > buffer->width)
            return false;
    }
    return true;
}

static void apply_random_input(struct navigation *navigation, struct random *random)
{
    static const char *const filters[] = {"", "", "e", "*:", "nothing at all"};
    const enum tui_action action = (enum tui_action)random_next_below(random, ACTION_QUIT);
    switch (random_next_below(random, 10)) {
    case 0:
        navigation_resize(navigation, random_next_below(random, 160),
                          random_next_below(random, 50));
        break;
    case 1:
        navigation_handle_click(navigation, random_next_below(random, 30),
                                random_next_below(random, 90));
        break;
    case 2:
        navigation_scroll(navigation, random_next_below(random, 2) ? 3 : -3);
        break;
    case 3:
        navigation_set_filter(navigation, filters[random_next_below(random, COUNT_OF(filters))]);
        break;
    case 4:
        navigation_handle_request(navigation, (struct tui_request){.action = ACTION_OPEN});
        break;
    default:
        navigation_handle_request(
            navigation,
            (struct tui_request){action, (int64_t)random_next_below(random, TAB_COUNT)});
    }
}

TEST_EACH(random_input_at_any_size_keeps_the_buffer_in_bounds, 4)
{
    struct snapshot *snapshots[] = {analyze_sample("shop.pcap.gz"),
                                    analyze_sample("loop-fixed.pcap.gz")};
    struct random random = {.seed = (uint64_t)_i};
    struct navigation navigation;
    navigation_init(&navigation);
    navigation_set_snapshot(&navigation, snapshots[0]);
    for (int step = 0; step < 1000; step++) {
        if (random_next_below(&random, 50) == 0)
            navigation_set_snapshot(&navigation, snapshots[random_next_below(&random, 4) == 0]);
        apply_random_input(&navigation, &random);
        const struct text_buffer *buffer = navigation_get_buffer(&navigation);
        const struct viewport *viewport = &navigation_get_state(&navigation)->viewport;
        ck_assert(fits_width(buffer));
        ck_assert_uint_le(viewport->height, navigation.height);
        ck_assert_uint_le(viewport->top, subtract_saturated(buffer->line_count, viewport->height));
        ck_assert(!viewport->row_id ||
                  buffer->lines[viewport->selected].link.row_id == viewport->row_id);
    }
    navigation_free(&navigation);
    snapshot_free(snapshots[0]);
    snapshot_free(snapshots[1]);
}

TEST(the_selection_persists_across_snapshots)
{
    struct snapshot *snapshot = analyze_sample("shop.pcap.gz");
    struct navigation navigation;
    navigation_init(&navigation);
    navigation_set_snapshot(&navigation, snapshot);
    navigation_resize(&navigation, 78, 10);
    navigation_handle_request(&navigation, (struct tui_request){ACTION_SHOW_TAB, 1});
    navigation_handle_request(&navigation, (struct tui_request){.action = ACTION_DOWN});
    const struct command_row selected = snapshot->commands[1];
    ck_assert_str_eq(navigation_get_selection(&navigation)->subject, selected.name);

    snapshot->commands[1] = snapshot->commands[snapshot->command_count - 1];
    snapshot->commands[snapshot->command_count - 1] = selected;
    navigation_set_snapshot(&navigation, snapshot);
    ck_assert_str_eq(navigation_get_selection(&navigation)->subject, selected.name);
    navigation_free(&navigation);
    snapshot_free(snapshot);
}

/* Returns the text of all spans, and frees `buffer`. */
static const char *join_spans(struct text_buffer *buffer)
{
    const char *text = "";
    for (size_t i = 0; i < buffer->span_count; i++)
        text = test_printf("%s%s", text, buffer->spans[i].text);
    buffer_free(buffer);
    return text;
}

static const char *render_header(const struct snapshot *snapshot, size_t width)
{
    struct text_buffer buffer = {.width = width, .height = 24};
    header_write(&buffer, snapshot, false, 0);
    return join_spans(&buffer);
}

TEST(progress_and_drops_take_precedence_over_a_long_name)
{
    struct snapshot *snapshot = analyze_sample("loop-slow.pcap.gz");
    memset(snapshot->capture_status.source, 'x', sizeof snapshot->capture_status.source - 1);
    snapshot->capture_status.finished = false;
    snapshot->capture_status.progress = 0.5;
    snapshot->capture_status.dropped = 1234;
    for (size_t width = 40; width < 200; width += 19) {
        assert_contains(render_header(snapshot, width), "loading 50% █████░░░░░");
        assert_contains(render_header(snapshot, width), "1,234 DROPPED");
    }
    snapshot_free(snapshot);
}

TEST_EACH(inconclusive_shapes_are_listed_with_and_without_findings, 2)
{
    struct snapshot *snapshot = analyze_sample(_i ? "loop-slow.pcap.gz" : "loop-fixed.pcap.gz");
    snapshot->inconclusive =
        &(struct inconclusive_shape){.shape = "GET cart:*", .calls = 4209, .reason = "too few ids"};
    snapshot->inconclusive_count = 1;
    struct text_buffer buffer = {.width = 78, .height = 19};
    findings_view.write(&buffer, &(struct view_query){snapshot, .filter = ""});
    const char *text = join_spans(&buffer);
    assert_not_contains(text, "All clear");
    assert_contains(text, "GET cart:*4,209 calls; too few idsNext stepCapture for longer");
    assert_contains(render_header(snapshot, 120), "1 inconclusive");
    assert_not_contains(render_header(snapshot, 120), "none");
    snapshot_free(snapshot);
}

TEST(no_key_is_bound_twice_and_the_manual_names_each)
{
    const char *manual = file_read(get_source_path("doc/tui.md"), NULL);
    for (size_t i = 0; binding_get(i); i++) {
        const struct key_binding *binding = binding_get(i);
        for (size_t k = 0; k < BINDING_MAX_KEYS && binding->keys[k]; k++) {
            ck_assert_int_eq(binding_find_request(binding->keys[k]).action, binding->action);
            assert_contains(manual, test_printf("`%s`", keystroke_get_name(binding->keys[k]).text));
        }
    }
}

static bool shows_text(struct navigation *navigation, const char *text)
{
    const struct text_buffer *buffer = navigation_get_buffer(navigation);
    for (size_t i = 0; i < buffer->span_count; i++)
        if (strstr(buffer->spans[i].text, text))
            return true;
    return false;
}

TEST(a_process_selects_its_client_and_its_findings)
{
    struct snapshot *snapshot = analyze_sample("loop-slow.pcap.gz");
    struct peer_row clients[] = {snapshot->clients[0], snapshot->clients[0]};
    clients[0].process = (struct process_info){41, "web", ""};
    clients[1].process = (struct process_info){42, "worker", "3f2a9c1b7d10"};
    snapshot->clients = clients;
    snapshot->client_count = COUNT_OF(clients);
    snapshot->findings[0].processes = &(struct process_info){43, "worker", "3f2a9c1b7d10"};
    snapshot->findings[0].process_count = 1;
    struct navigation navigation;
    navigation_init(&navigation);
    navigation_resize(&navigation, 160, 50);
    navigation_set_snapshot(&navigation, snapshot);
    navigation_set_filter(&navigation, "web");
    ck_assert(shows_text(&navigation, "No row matches"));
    navigation_set_filter(&navigation, "3f2a");
    ck_assert(!shows_text(&navigation, "No row matches"));

    for (size_t i = 0; i < TAB_COUNT && !shows_text(&navigation, "web[41]"); i++)
        navigation_handle_request(&navigation, (struct tui_request){ACTION_SHOW_TAB, (int64_t)i});
    navigation_set_filter(&navigation, "worker");
    navigation_get_buffer(&navigation);
    navigation_handle_request(&navigation, (struct tui_request){.action = ACTION_OPEN});
    ck_assert(shows_text(&navigation, "worker[42] in 3f2a9c1b7d10"));
    ck_assert(shows_text(&navigation, "round-trip-loop"));
    ck_assert(!shows_text(&navigation, "web[41]"));
    navigation_free(&navigation);
    snapshot_free(snapshot);
}
