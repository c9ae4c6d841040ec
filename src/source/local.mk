src_librespscope_a_SOURCES += \
	src/source/clock_estimator.c \
	src/source/clock_estimator.h \
	src/source/dissector.c \
	src/source/dissector.h \
	src/source/ebpf/ebpf_source.h \
	src/source/ebpf/events.h \
	src/source/file/file_format.h \
	src/source/file/file_reader.c \
	src/source/file/file_reader.h \
	src/source/file/file_set.c \
	src/source/file/file_set.h \
	src/source/file/file_source.c \
	src/source/file/file_source.h \
	src/source/file/monitor_format.c \
	src/source/file/pcap_format.c \
	src/source/file/pcapng.c \
	src/source/file/pcapng.h \
	src/source/file/pcapng_format.c \
	src/source/fragments.c \
	src/source/fragments.h \
	src/source/live/live_source.h \
	src/source/monitor/monitor_source.h \
	src/source/packet.h \
	src/source/packet_counters.c \
	src/source/packet_counters.h \
	src/source/packet_filter.c \
	src/source/packet_filter.h \
	src/source/packet_processor.c \
	src/source/packet_processor.h \
	src/source/pcap_header.h \
	src/source/pcap_writer.c \
	src/source/pcap_writer.h \
	src/source/source.c \
	src/source/source.h \
	src/source/time_range.c \
	src/source/time_range.h

if HAVE_LIBCAP_NG
src_librespscope_a_SOURCES += src/source/live/live_source.c
endif
if HAVE_HIREDIS
src_librespscope_a_SOURCES += src/source/monitor/monitor_source.c
endif

TRACER_FILES = \
	src/source/ebpf/tracer.bpf.c \
	src/source/ebpf/maps.bpf.h \
	src/source/ebpf/streams.bpf.h
EXTRA_DIST += $(TRACER_FILES)

if HAVE_LIBBPF
src_librespscope_a_SOURCES += \
	src/source/ebpf/ebpf_source.c \
	src/source/ebpf/process_monitor.c \
	src/source/ebpf/process_monitor.h \
	src/source/ebpf/process_set.c \
	src/source/ebpf/process_set.h \
	src/source/ebpf/ssl_probes.c \
	src/source/ebpf/ssl_probes.h \
	src/source/ebpf/ssl_symbols.c \
	src/source/ebpf/ssl_symbols.h \
	src/source/ebpf/stream_table.c \
	src/source/ebpf/stream_table.h
BPF_OBJECTS += src/source/ebpf/tracer.bpf.o
src/source/ebpf/tracer.bpf.o: $(TRACER_FILES) src/source/ebpf/events.h
endif
