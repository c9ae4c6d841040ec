if HAVE_LIBMICROHTTPD
check_PROGRAMS += tests/report/metrics/metrics_tests
tests_report_metrics_metrics_tests_LDADD = $(TEST_LIBS)
tests_report_metrics_metrics_tests_SOURCES = \
	tests/report/metrics/counters_test.c \
	tests/report/metrics/export_test.c \
	tests/report/metrics/samples.c \
	tests/report/metrics/samples.h
endif
EXTRA_DIST += tests/report/metrics/alerts.yml
