check_PROGRAMS += tests/source/source_tests
tests_source_source_tests_LDADD = $(TEST_LIBS)
tests_source_source_tests_SOURCES = \
	tests/source/clock_estimator_test.c \
	tests/source/dissector_test.c \
	tests/source/file/file_source_test.c \
	tests/source/packet_builder.c \
	tests/source/packet_builder.h \
	tests/source/pcap_writer_test.c \
	tests/source/source_reader.c \
	tests/source/source_reader.h \
	tests/source/time_range_test.c

if HAVE_LIBCAP_NG
tests_source_source_tests_SOURCES += tests/source/live/live_source_test.c
endif

EXTRA_DIST += \
	tests/fuzz/file.dict \
	tests/fuzz/file_fuzz.c \
	tests/fuzz/packet.dict \
	tests/fuzz/packet_fuzz.c \
	tests/fuzz/run

include tests/io/local.mk
include tests/engine/local.mk

EXTRA_DIST += \
	tests/source/ebpf/client.cjs \
	tests/source/ebpf/client.go \
	tests/source/ebpf/client.java \
	tests/source/ebpf/client.php \
	tests/source/ebpf/client.py \
	tests/source/ebpf/client.rb

if HAVE_LIBBPF
check_PROGRAMS += tests/source/ebpf/ebpf_tests
tests_source_ebpf_ebpf_tests_LDADD = $(TEST_LIBS)
tests_source_ebpf_ebpf_tests_SOURCES = tests/source/ebpf/ebpf_source_test.c
endif
