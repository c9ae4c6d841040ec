src_librespscope_a_SOURCES += \
	src/report/dump/dump.c \
	src/report/dump/dump.h \
	src/report/dump/filter.c \
	src/report/dump/filter.h \
	src/report/dump/line.h \
	src/report/dump/record_line.c \
	src/report/dump/text_line.c \
	src/report/html/charts.c \
	src/report/html/findings.c \
	src/report/html/markup.c \
	src/report/html/markup.h \
	src/report/html/page.c \
	src/report/json.c \
	src/report/json.h \
	src/report/json_diff.c \
	src/report/json_values.c \
	src/report/json_values.h \
	src/report/layout.c \
	src/report/layout.h \
	src/report/markdown.c \
	src/report/reporter.c \
	src/report/reporter.h \
	src/report/sarif.c \
	src/report/summary.c \
	src/report/summary.h \
	src/report/table.c \
	src/report/table.h \
	src/report/table_layout.c \
	src/report/text/diff.c \
	src/report/text/findings.c \
	src/report/text/page.c \
	src/report/text/page.h \
	src/report/text/report.c \
	src/report/text/trace.c \
	src/report/timestamp.c \
	src/report/timestamp.h
EMBEDDED_FILES += src/report/html/page.css

if HAVE_LIBMICROHTTPD
src_librespscope_a_SOURCES += \
	src/report/metrics/counter_deltas.c \
	src/report/metrics/counter_deltas.h \
	src/report/metrics/exporter.c \
	src/report/metrics/exporter.h \
	src/report/metrics/exposition.c \
	src/report/metrics/exposition.h \
	src/report/metrics/findings.c \
	src/report/metrics/findings.h \
	src/report/metrics/metrics.c \
	src/report/metrics/metrics.h
pkgdata_DATA = deploy/respscope.rules.yml
if HAVE_SYSTEMD
systemdsystemunit_DATA = deploy/respscope-export.service
endif
endif
EXTRA_DIST += deploy
