#include <stdlib.h>
#include <unistd.h>

#include "report/html/markup.h"
#include "support/capture_builder.h"
#include "support/process.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

static const char *require_chromium(void)
{
    return require_program("chromium");
}

static const char *write_page(const char *capture)
{
    const char *path = temp_get_path("report.html");
    const struct process_result result =
        RESPSCOPE("report", "-r", capture, "--format", "html", "-o", path);
    assert_status(result, 0);
    return path;
}

/* Returns the output of inspector.html for `page`, after asserting what holds for every page. */
static const char *inspect_in_browser(const char *page)
{
    const struct process_result result = shell_run(
        "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync "
        "--disable-background-networking --disable-component-update %s --user-data-dir='%s' "
        "--allow-file-access-from-files --dump-dom 'file://%s#file://%s'",
        geteuid() == 0 ? "--no-sandbox" : "", temp_get_path("profile"),
        get_source_path("tests/report/html/inspector.html"), page);
    assert_status(result, 0);
    assert_contains(result.out, "desktop: light, overflow 0\nphone: dark, overflow 0\n");
    assert_contains(result.out, "foreign elements: 0\nforeign attributes: 0\n");
    assert_contains(result.out, "stray links: 0\nloads: 0\n");
    assert_contains(result.out, "scripts: blocked\n");
    return result.out;
}

TEST(markup_escapes_every_string)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    markup_printf(out, "<a x='%s' y=%g%%>%zu%s</a>", "'\"><&é", 100.0 / 3, (size_t)7, "%s");
    fclose(out);
    ck_assert_str_eq(text, "<a x='&#39;&#34;&#62;&#60;&#38;é' y=33.333%>7%s</a>");
    free(text);
}

TEST(the_page_has_every_section)
{
    const char *page = file_read(write_page(get_sample_path("shop")), NULL);
    static const char *const parts[] = {"of waiting in all",
                                        "<h3>round-trip-loop</h3>",
                                        "What to write instead",
                                        "<pre>",
                                        "As captured",
                                        "As advised",
                                        "id=timeline",
                                        "id=latency",
                                        "id=batches",
                                        "<h2>Commands",
                                        "<h2>Key patterns",
                                        "<h2>Clients",
                                        "</html>"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(page, parts[i]);
    assert_not_contains(page, "(null)");
    assert_not_contains(page, "=nan");
    assert_not_contains(page, "url(");
}

TEST(a_capture_without_redis_has_no_charts_or_tables)
{
    builder_save_pcap(&(struct capture_builder){0}, temp_get_path("empty.pcap"));
    const char *page = file_read(write_page(temp_get_path("empty.pcap")), NULL);
    assert_contains(page, "<h1>No Redis traffic");
    assert_not_contains(page, "<svg");
    assert_not_contains(page, "<table");
}

TEST(values_and_credentials_are_omitted)
{
    struct test_connection *app = builder_begin_capture();
    builder_add_call(app, "+OK\r\n", "AUTH hunter2");
    for (int i = 0; i < 300; i++)
        builder_add_call(app, "+OK\r\n", "SET card:%d fourscore", i);
    const char *page = file_read(write_page(builder_finish_capture(app)), NULL);
    assert_contains(page, "SET card:*");
    assert_not_contains(page, "hunter2");
    assert_not_contains(page, "fourscore");
}

TEST_IF(a_full_page_fits_desktop_and_phone_widths, require_chromium)
{
    assert_contains(inspect_in_browser(write_page(get_sample_path("shop"))),
                    "bar: long\nbar: short\n");
}

TEST_IF(markup_in_keys_is_rendered_as_text, require_chromium)
{
    const char *const prefixes[] = {
        "<script>alert()</script>",
        "'\\\"><img/src=x/onerror=alert()>",
        "</title></svg></style><iframe>",
        "'onclick='alert()",
        "<!--&amp;\xff\xe2\x80\xae\xe2\x80\xac",
        "WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW",
    };
    struct test_connection *app = builder_begin_capture();
    builder_add_call(app, "+OK\r\n", "CLIENT SETNAME <form>");
    builder_add_call(app, "+OK\r\n", "CLIENT SETINFO LIB-NAME <object>");
    builder_add_call(app, "-ERR <link> unknown\r\n", "<img> x");
    for (size_t loop = 0; loop < COUNT_OF(prefixes); loop++) {
        for (int i = 0; i < 200; i++)
            builder_add_call(app, "$1\r\nx\r\n", "GET \"%s:%d\"", prefixes[loop], i);
        builder_advance_time(app->builder, 500 * MILLISECOND);
    }
    const char *capture = temp_get_path("<script>.pcap");
    ck_assert_int_eq(rename(builder_finish_capture(app), capture), 0);
    const char *lines = inspect_in_browser(write_page(capture));
    assert_contains(lines, "step: GET%20%3Cscript%3Ealert()%3C/script%3E:*\n");
    assert_contains(lines, "step: GET%20'onclick='alert():*\n");
}
