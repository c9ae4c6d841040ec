check_PROGRAMS += tests/redis/redis_tests
tests_redis_redis_tests_LDADD = $(TEST_LIBS)
tests_redis_redis_tests_SOURCES = \
	tests/redis/keys_test.c \
	tests/redis/command_line.c \
	tests/redis/command_line.h \
	tests/redis/options_test.c \
	tests/redis/slot_test.c \
	tests/redis/command_test.c
