src_librespscope_a_SOURCES += \
	src/privacy/error.c \
	src/privacy/exchange.c \
	src/privacy/key.c \
	src/privacy/key_spans.c \
	src/privacy/key_spans.h \
	src/privacy/privacy.h \
	src/privacy/words.c \
	src/privacy/words.h
