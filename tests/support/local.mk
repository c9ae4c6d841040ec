tests_libsupport_a_CPPFLAGS = $(AM_CPPFLAGS) $(TEST_PATHS)
tests_libsupport_a_SOURCES = \
	tests/support/capture_builder.c \
	tests/support/capture_builder.h \
	tests/support/json.c \
	tests/support/json.h \
	tests/support/loopback.c \
	tests/support/loopback.h \
	tests/support/main.c \
	tests/support/monitor_log.c \
	tests/support/monitor_log.h \
	tests/support/process.c \
	tests/support/process.h \
	tests/support/redis.c \
	tests/support/redis.h \
	tests/support/requirements.c \
	tests/support/requirements.h \
	tests/support/temp_directory.c \
	tests/support/temp_directory.h \
	tests/support/test.h \
	tests/support/unsafe_input.c \
	tests/support/unsafe_input.h
