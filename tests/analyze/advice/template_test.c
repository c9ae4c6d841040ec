#include "analyze/findings/advice/line_wrap.h"
#include "analyze/findings/advice/template.h"
#include "support/test.h"

static const char library[] = "## a comment\n"
                              "[greeting]  hello @name\n";
static const char common[] = "\n[greeting] hidden\n"
                             "[method command=hGet|\n"
                             "    hSet size!=0] @matched\n"
                             "[method command=] none\n"
                             "## another comment\n"
                             "[method] other\n"
                             "[lines]\n"
                             "begin\n"
                             "  <@items>\n"
                             "  @empty\n"
                             "(@,items) (@+items) (@;items@name) (@.items)\n"
                             "\n"
                             "[empty]\n"
                             "[broken] @missing\n";

static const char *render_section(const char *section, const char *parameter, const char *value)
{
    static struct arena arena;
    const struct template_context *context =
        template_create_context(&arena, (const char *const[]){library, common, NULL});
    return template_render(template_bind(template_bind(context, "name", "z"), parameter, value),
                           section);
}

TEST(the_first_section_whose_conditions_hold_is_selected)
{
    ck_assert_str_eq(render_section("greeting", "x", ""), " hello z");
    ck_assert_str_eq(render_section("method", "command", "HSET"), "hSet");
    ck_assert_str_eq(render_section("method", "command", "GET\nHGET"), "hGet");
    ck_assert_str_eq(render_section("method", "command", "HGETALL"), "other");
    ck_assert_str_eq(render_section("method", "size", "1"), "none");
}
END_TEST

TEST(a_list_repeats_its_line_or_is_joined)
{
    ck_assert_str_eq(render_section("lines", "items", "a\nb"),
                     "begin\n  <a>\n  <b>\n(a, b) (a b) (a, b, z) (ab)");
}
END_TEST

TEST(a_parameter_is_never_expanded)
{
    ck_assert_str_eq(render_section("greeting", "name", "@lines"), " hello @lines");
}
END_TEST

TEST(an_undefined_placeholder_gives_null)
{
    ck_assert_ptr_null(render_section("broken", "x", ""));
    ck_assert_ptr_null(render_section("absent", "x", ""));
}
END_TEST

#define FILLER "123456789_123456789_123456789_123456789_123456789_123456789_"

TEST(a_long_line_breaks_after_a_comma_or_at_a_marker_but_not_in_a_literal)
{
    struct arena arena = {0};
    ck_assert_str_eq(line_wrap_code("  f(a, b, " FILLER "xyz)\ng(a, b)", &arena),
                     "  f(a, b,\n      " FILLER "xyz)\ng(a, b)");
    ck_assert_str_eq(line_wrap_code(FILLER LINE_WRAP_SOFT_BREAK ".add(long_name)", &arena),
                     FILLER "\n    .add(long_name)");
    ck_assert_str_eq(line_wrap_code("'" FILLER "," LINE_WRAP_HARD_SPACE FILLER "'", &arena),
                     "'" FILLER ", " FILLER "'");
    arena_free(&arena);
}
END_TEST
