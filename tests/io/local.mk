check_PROGRAMS += tests/io/io_tests
tests_io_io_tests_LDADD = $(TEST_LIBS)
tests_io_io_tests_SOURCES = tests/io/input_test.c
