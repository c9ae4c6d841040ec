check_PROGRAMS += tests/decode/decode_tests
tests_decode_decode_tests_LDADD = $(TEST_LIBS)
tests_decode_decode_tests_SOURCES = \
	tests/decode/decode_result.c \
	tests/decode/decode_result.h \
	tests/decode/decoder_test.c \
	tests/decode/detect/detector_test.c \
	tests/decode/monitor/monitor_test.c \
	tests/decode/pairing/block_queue_test.c \
	tests/decode/pairing/connection_test.c \
	tests/decode/pairing/limits_test.c \
	tests/decode/pairing/loss_test.c \
	tests/decode/pairing/midstream_test.c \
	tests/decode/pairing/property_test.c \
	tests/decode/pairing/protocol_test.c

EXTRA_DIST += \
	tests/fuzz/monitor.dict \
	tests/fuzz/monitor_fuzz.c \
	tests/fuzz/resp.dict \
	tests/fuzz/resp_fuzz.c

include tests/decode/tls/local.mk
include tests/tcp/local.mk
