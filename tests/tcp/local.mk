check_PROGRAMS += tests/tcp/tcp_tests
tests_tcp_tcp_tests_LDADD = $(TEST_LIBS)
tests_tcp_tcp_tests_SOURCES = tests/tcp/flow_table_test.c
