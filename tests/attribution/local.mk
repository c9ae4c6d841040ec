check_PROGRAMS += tests/attribution/call_site_tests
tests_attribution_call_site_tests_LDADD = $(TEST_LIBS)
tests_attribution_call_site_tests_SOURCES = tests/attribution/call_site_join_test.c

if HAVE_LIBCAP_NG
tests_attribution_call_site_tests_SOURCES += tests/attribution/hooks_test.c
endif

EXTRA_DIST += tests/attribution/projects

if HAVE_LIBCAP_NG
check_PROGRAMS += tests/attribution/process_tests
tests_attribution_process_tests_LDADD = $(TEST_LIBS)
tests_attribution_process_tests_SOURCES = tests/attribution/process_test.c
endif
