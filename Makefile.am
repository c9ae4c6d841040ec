STRICT_WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings

AM_CPPFLAGS = -include config.h -I$(top_srcdir)/src -I$(top_builddir)/src -I$(top_srcdir)/tests \
	$(DEPS_CFLAGS:-I%=-isystem %) $(CHECK_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNING_FLAGS) $(SANITIZER_FLAGS) $(LTO_FLAGS)
LDADD = src/librespscope.a $(DEPS_LIBS) -lm
TEST_LIBS = tests/libsupport.a $(LDADD) $(CHECK_LIBS)
TEST_PATHS = -DSOURCE_DIR=\"$(abs_top_srcdir)\" -DBUILD_DIR=\"$(abs_top_builddir)\"

bin_PROGRAMS = src/respscope
src_respscope_SOURCES = src/cli/main.c
noinst_LIBRARIES = src/librespscope.a
src_librespscope_a_SOURCES =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy CONTRIBUTING.md bootstrap
EXTRA_PROGRAMS =

include src/base/local.mk
include src/platform/local.mk
include src/io/local.mk
include src/redis/local.mk
include src/model/local.mk
include src/privacy/local.mk
include src/server/local.mk
include src/source/local.mk
include src/tcp/local.mk
include src/decode/local.mk
include src/attribution/local.mk
include src/analyze/local.mk
include src/analyze/keys/local.mk
include src/analyze/findings/advice/local.mk
include src/report/local.mk
include src/diff/local.mk
include src/prove/local.mk
include src/tui/local.mk
include src/engine/local.mk
include src/cli/local.mk
include doc/local.mk
include samples/local.mk
include tests/bench/local.mk

if HAVE_CHECK
check_LIBRARIES = tests/libsupport.a
check_PROGRAMS =
TESTS = $(check_PROGRAMS)
AM_TESTS_ENVIRONMENT = export RESPSCOPE=$(abs_top_builddir)/src/respscope \
	SOURCE_DIR=$(abs_top_srcdir);
include tests/support/local.mk
include tests/base/local.mk
include tests/source/local.mk
include tests/decode/local.mk
include tests/redis/local.mk
include tests/privacy/local.mk
include tests/analyze/local.mk
include tests/analyze/keys/local.mk
include tests/analyze/advice/local.mk
include tests/report/local.mk
include tests/diff/local.mk
include tests/report/html/local.mk
include tests/report/metrics/local.mk
include tests/tui/local.mk
include tests/server/local.mk
include tests/prove/local.mk
include tests/cli/local.mk
include tests/attribution/local.mk

# Adds up the test functions, and their iterations, of the last `make check`.
test-summary:
	@awk '/^skipped / { print } /^[0-9]+ iterations$$/ { iterations += $$1 } \
		/^[0-9]+ passed, / { passed += $$1; failed += $$3; skipped += $$5 } \
		END { printf "%d iterations\n%d passed, %d failed, %d skipped\n", \
			iterations, passed, failed, skipped }' $(TEST_LOGS)
else
check-local:
	@echo "The tests need Check, hiredis and libssl; install them and run configure again." >&2; exit 1
endif

# make tidy, or for some files: make tidy FILES='src/cli/*.c'
FILES = $$(find src tests -name '*.c' ! -name '*.bpf.c')
# The static analyzer's budget for each function. Its default, 225000, takes twice as long.
ANALYZER_NODES = 30000
tidy: $(BUILT_SOURCES)
	cd $(top_srcdir) && printf '%s\n' $(FILES) | xargs -I{} -P "$${JOBS:-1}" clang-tidy --quiet {} -- \
		-std=c11 -fno-caret-diagnostics -include $(abs_top_builddir)/config.h -Isrc -Itests \
		-I$(abs_top_builddir)/src -I$(abs_top_builddir) $(DEPS_CFLAGS:-I%=-isystem %) \
		$(CHECK_CFLAGS) $(TEST_PATHS) -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)

.PHONY: bench test-summary tidy
