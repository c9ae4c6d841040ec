check_PROGRAMS += tests/base/base_tests
tests_base_base_tests_LDADD = $(TEST_LIBS)
tests_base_base_tests_SOURCES = \
	tests/base/containers_test.c \
	tests/base/text_test.c \
	tests/model/capture_status_test.c
