if HAVE_HIREDIS
check_PROGRAMS += tests/prove/prove_tests
tests_prove_prove_tests_LDADD = $(TEST_LIBS)
tests_prove_prove_tests_SOURCES = \
	tests/prove/prove_test.c \
	tests/prove/safety_test.c
endif
