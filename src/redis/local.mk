src_librespscope_a_SOURCES += \
	src/redis/batch_forms.c \
	src/redis/batch_forms.h \
	src/redis/command.c \
	src/redis/command.h \
	src/redis/command_ids.h \
	src/redis/commands.def \
	src/redis/keys.c \
	src/redis/modules.def \
	src/redis/options.c \
	src/redis/resp.c \
	src/redis/resp.h \
	src/redis/secrets.c \
	src/redis/secrets.h \
	src/redis/slot.c \
	src/redis/slot.h
EXTRA_DIST += src/redis/generate.py
