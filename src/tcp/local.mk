src_librespscope_a_SOURCES += \
	src/tcp/flow.h \
	src/tcp/flow_table.c \
	src/tcp/flow_table.h \
	src/tcp/nat_duplicates.c \
	src/tcp/nat_duplicates.h \
	src/tcp/reassembly.c \
	src/tcp/reassembly.h \
	src/tcp/timing.c \
	src/tcp/timing.h
