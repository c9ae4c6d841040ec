EXTRA_DIST += tests/analyze/incident_clients.py
check_PROGRAMS += tests/analyze/analyze_tests
tests_analyze_analyze_tests_LDADD = $(TEST_LIBS)
tests_analyze_analyze_tests_SOURCES = \
	tests/analyze/aging_test.c \
	tests/analyze/alternatives_test.c \
	tests/analyze/analysis.c \
	tests/analyze/analysis.h \
	tests/analyze/clients_test.c \
	tests/analyze/concurrency_test.c \
	tests/analyze/detector_test.c \
	tests/analyze/evidence_test.c \
	tests/analyze/habit_scenarios.c \
	tests/analyze/incident_captures_test.c \
	tests/analyze/incidents_test.c \
	tests/analyze/loop_scenarios.c \
	tests/analyze/loops.c \
	tests/analyze/loops.h \
	tests/analyze/loops_test.c \
	tests/analyze/race_scenarios.c \
	tests/analyze/rules_test.c \
	tests/analyze/scenarios.h \
	tests/analyze/server_scenarios.c \
	tests/analyze/shop.c \
	tests/analyze/shop.h \
	tests/analyze/shop_test.c \
	tests/analyze/simulator.c \
	tests/analyze/simulator.h \
	tests/analyze/statistics_test.c
