src_librespscope_a_SOURCES += src/server/url.c src/server/url.h
if HAVE_HIREDIS
src_librespscope_a_SOURCES += \
	src/server/connection.c \
	src/server/connection.h \
	src/server/info_query.c \
	src/server/info_query.h \
	src/server/node_set.c \
	src/server/node_set.h \
	src/server/reply.c \
	src/server/reply.h \
	src/server/temporary_server.c \
	src/server/temporary_server.h \
	src/server/tls.c \
	src/server/tls.h
endif
