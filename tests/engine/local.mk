check_PROGRAMS += tests/engine/engine_tests
tests_engine_engine_tests_LDADD = $(TEST_LIBS)
tests_engine_engine_tests_SOURCES = tests/engine/batch_queue_test.c tests/engine/gate_test.c

if HAVE_LIBCAP_NG
tests_engine_engine_tests_SOURCES += tests/engine/session_test.c
endif
