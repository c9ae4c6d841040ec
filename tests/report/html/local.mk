check_PROGRAMS += tests/report/html/html_tests
tests_report_html_html_tests_LDADD = $(TEST_LIBS)
tests_report_html_html_tests_SOURCES = \
	tests/report/html/page_test.c
EXTRA_DIST += tests/report/html/inspector.html
