if HAVE_HIREDIS
check_PROGRAMS += tests/server/server_tests
tests_server_server_tests_LDADD = $(TEST_LIBS)
tests_server_server_tests_SOURCES = \
	tests/server/cluster_test.c \
	tests/server/connection_test.c \
	tests/server/fixtures.c \
	tests/server/fixtures.h \
	tests/server/info_query_test.c \
	tests/server/monitor_test.c \
	tests/server/tls_test.c \
	tests/server/url_test.c
endif
