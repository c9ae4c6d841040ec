src_librespscope_a_SOURCES += \
	src/analyze/findings/advice/advice.c \
	src/analyze/findings/advice/advice.h \
	src/analyze/findings/advice/argument.c \
	src/analyze/findings/advice/argument.h \
	src/analyze/findings/advice/call.c \
	src/analyze/findings/advice/call.h \
	src/analyze/findings/advice/framework.c \
	src/analyze/findings/advice/framework.h \
	src/analyze/findings/advice/library.c \
	src/analyze/findings/advice/library.h \
	src/analyze/findings/advice/line_wrap.c \
	src/analyze/findings/advice/line_wrap.h \
	src/analyze/findings/advice/synopsis.c \
	src/analyze/findings/advice/synopsis.h \
	src/analyze/findings/advice/template.c \
	src/analyze/findings/advice/template.h
EMBEDDED_FILES += \
	src/analyze/findings/advice/templates/caveats.txt \
	src/analyze/findings/advice/templates/commands.txt \
	src/analyze/findings/advice/templates/django.txt \
	src/analyze/findings/advice/templates/framework.txt \
	src/analyze/findings/advice/templates/go-redis.txt \
	src/analyze/findings/advice/templates/hiredis.txt \
	src/analyze/findings/advice/templates/ioredis.txt \
	src/analyze/findings/advice/templates/java.txt \
	src/analyze/findings/advice/templates/javascript.txt \
	src/analyze/findings/advice/templates/jedis.txt \
	src/analyze/findings/advice/templates/laravel.txt \
	src/analyze/findings/advice/templates/lettuce.txt \
	src/analyze/findings/advice/templates/node-redis.txt \
	src/analyze/findings/advice/templates/php.txt \
	src/analyze/findings/advice/templates/phpredis.txt \
	src/analyze/findings/advice/templates/plain.txt \
	src/analyze/findings/advice/templates/predis.txt \
	src/analyze/findings/advice/templates/python.txt \
	src/analyze/findings/advice/templates/rails.txt \
	src/analyze/findings/advice/templates/redis-py.txt \
	src/analyze/findings/advice/templates/redis-rb.txt \
	src/analyze/findings/advice/templates/ruby.txt \
	src/analyze/findings/advice/templates/spring.txt \
	src/analyze/findings/advice/templates/stackexchange.txt \
	src/analyze/findings/advice/templates/strategies.txt
