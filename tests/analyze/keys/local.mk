check_PROGRAMS += tests/analyze/keys/keys_tests
tests_analyze_keys_keys_tests_LDADD = $(TEST_LIBS)
tests_analyze_keys_keys_tests_SOURCES = \
	tests/analyze/keys/capture_test.c \
	tests/analyze/keys/conventions_test.c \
	tests/analyze/keys/key_fixture.c \
	tests/analyze/keys/key_fixture.h \
	tests/analyze/keys/key_template_test.c \
	tests/analyze/keys/learning_test.c \
	tests/analyze/keys/shapes_test.c
