src_librespscope_a_SOURCES += \
	src/engine/batch_queue.c \
	src/engine/batch_queue.h \
	src/engine/capture_loop.c \
	src/engine/capture_loop.h \
	src/engine/gate.c \
	src/engine/gate.h \
	src/engine/report_loader.c \
	src/engine/report_loader.h \
	src/engine/server_poller.h \
	src/engine/session.c \
	src/engine/session.h

if HAVE_HIREDIS
src_librespscope_a_SOURCES += src/engine/server_poller.c
endif
