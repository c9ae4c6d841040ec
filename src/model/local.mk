src_librespscope_a_SOURCES += \
	src/model/arguments.c \
	src/model/arguments.h \
	src/model/batch.h \
	src/model/byte_stream.h \
	src/model/call_site.h \
	src/model/capture_status.c \
	src/model/capture_status.h \
	src/model/connection.h \
	src/model/exchange.c \
	src/model/exchange.h \
	src/model/finding.c \
	src/model/finding.h \
	src/model/rule_info.h \
	src/model/segment.h \
	src/model/server_info.h \
	src/model/settings.c \
	src/model/settings.h \
	src/model/snapshot.h
