check_PROGRAMS += tests/privacy/privacy_tests
tests_privacy_privacy_tests_LDADD = $(TEST_LIBS)
tests_privacy_privacy_tests_SOURCES = \
	tests/privacy/masking_test.c \
	tests/privacy/outputs_test.c
