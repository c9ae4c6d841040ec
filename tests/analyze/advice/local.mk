check_PROGRAMS += tests/analyze/advice/advice_tests
tests_analyze_advice_advice_tests_LDADD = $(TEST_LIBS)
tests_analyze_advice_advice_tests_SOURCES = \
	tests/analyze/advice/cases.c \
	tests/analyze/advice/cases.h \
	tests/analyze/advice/code_test.c \
	tests/analyze/advice/example.c \
	tests/analyze/advice/example.h \
	tests/analyze/advice/framework_test.c \
	tests/analyze/advice/harness.c \
	tests/analyze/advice/harness.h \
	tests/analyze/advice/run_test.c \
	tests/analyze/advice/syntax_test.c \
	tests/analyze/advice/template_test.c
EXTRA_DIST += \
	tests/analyze/advice/harness/Main.csproj \
	tests/analyze/advice/harness/Variables.java \
	tests/analyze/advice/harness/csharp.cs.in \
	tests/analyze/advice/harness/go.go.in \
	tests/analyze/advice/harness/hiredis.c.in \
	tests/analyze/advice/harness/jedis.java.in \
	tests/analyze/advice/harness/lettuce.java.in \
	tests/analyze/advice/harness/node.js \
	tests/analyze/advice/harness/php.php \
	tests/analyze/advice/harness/python.py \
	tests/analyze/advice/harness/ruby.rb \
	tests/analyze/advice/harness/spring.java.in
