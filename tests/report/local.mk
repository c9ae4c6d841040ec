check_PROGRAMS += tests/report/report_tests
tests_report_report_tests_LDADD = $(TEST_LIBS)
tests_report_report_tests_SOURCES = \
	tests/report/random_snapshot_test.c \
	tests/report/call_sites_test.c \
	tests/report/dump_test.c \
	tests/report/json_test.c \
	tests/report/layout_test.c \
	tests/report/summary_test.c \
	tests/report/text_test.c
EXTRA_DIST += \
	tests/report/compare_dumps.py \
	tests/report/schema-1.json \
	tests/report/validate.py
