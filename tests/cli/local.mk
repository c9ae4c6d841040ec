check_PROGRAMS += tests/cli/cli_tests
tests_cli_cli_tests_LDADD = $(TEST_LIBS)
tests_cli_cli_tests_SOURCES = \
	tests/cli/config_file_test.c \
	tests/cli/fixtures.c \
	tests/cli/fixtures.h \
	tests/cli/help_test.c \
	tests/cli/options_test.c \
	tests/cli/output_test.c \
	tests/cli/report_test.c

if HAVE_LIBCAP_NG
tests_cli_cli_tests_SOURCES += tests/cli/capture_test.c tests/cli/run_test.c
endif

EXTRA_DIST += tests/cli/version-0.1.0.ini
