/* Builds styled text output in lines of at most PAGE_WIDTH columns. */
#pragma once

#include "model/snapshot.h"
#include "report/layout.h"
#include "report/reporter.h"

enum { PAGE_WIDTH = 80, PAGE_INDENT = 2 };

enum text_style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_GOOD,
    STYLE_INFO,
    STYLE_WARNING,
    STYLE_CRITICAL,
};

struct text_page {
    const struct snapshot *snapshot;
    struct report_options options;
    bool is_abridged; /* --all would show more */
    struct text text;
    struct arena arena; /* temporary strings */
};

enum text_style page_get_severity_style(enum severity severity);

/* These do not wrap: the caller keeps the line within PAGE_WIDTH. */
void page_add_text(struct text_page *page, enum text_style style, const char *string);
void page_add_padded(struct text_page *page, enum text_style style, const char *string,
                     size_t width, enum alignment alignment);
void page_add_spaces(struct text_page *page, size_t count);
void page_end_line(struct text_page *page);

/* Wraps `string` between column `indent` and PAGE_WIDTH. The current line must end at `indent`. */
void page_add_wrapped(struct text_page *page, size_t indent, enum text_style style,
                      const char *string);

/* Adds "label: string" with a hanging indent. `label` may be NULL. */
void page_add_item(struct text_page *page, size_t indent, enum text_style style, const char *label,
                   const char *string);

void page_add_call_sites(struct text_page *page, size_t indent, const struct finding *finding);

/* Each starts with a blank line unless it adds nothing. */
void page_add_findings(struct text_page *page);
bool page_add_traces(struct text_page *page,
                     const struct finding *finding); /* false if it added nothing */
