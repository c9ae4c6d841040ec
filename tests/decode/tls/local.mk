check_PROGRAMS += tests/decode/tls/tls_tests
tests_decode_tls_tls_tests_LDADD = $(TEST_LIBS) -lssl
tests_decode_tls_tls_tests_SOURCES = \
	tests/decode/decode_result.c \
	tests/decode/tls/client.c \
	tests/decode/tls/client.h \
	tests/decode/tls/key_log_test.c \
	tests/decode/tls/replay.c \
	tests/decode/tls/replay.h \
	tests/decode/tls/tls_test.c

EXTRA_DIST += tests/fuzz/tls.dict tests/fuzz/tls_fuzz.c
