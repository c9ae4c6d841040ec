src_librespscope_a_SOURCES += \
	src/diff/classify.c \
	src/diff/classify.h \
	src/diff/compare.c \
	src/diff/diff.h \
	src/diff/input.c \
	src/diff/input.h \
	src/diff/report_file.c \
	src/diff/report_file.h \
	src/model/diff.c \
	src/model/diff.h
