check_PROGRAMS += tests/diff/diff_tests
tests_diff_diff_tests_LDADD = $(TEST_LIBS)
tests_diff_diff_tests_SOURCES = \
	tests/diff/compare_test.c \
	tests/diff/command_test.c
EXTRA_DIST += tests/diff/saved
