src_librespscope_a_SOURCES += \
	src/io/decompressor.c \
	src/io/decompressor.h \
	src/io/input.c \
	src/io/input.h \
	src/io/output.c \
	src/io/output.h
