EXTRA_PROGRAMS += tests/bench/bare_read
tests_bench_bare_read_SOURCES = tests/bench/bare_read.c
tests_bench_bare_read_LDADD = $(PCAP_LIBS)
CLEANFILES += tests/bench/bare_read
EXTRA_DIST += \
	tests/bench/applications.py \
	tests/bench/bench.py \
	tests/bench/hooks.py \
	tests/bench/interactive.py \
	tests/bench/live.py \
	tests/bench/recorded.py \
	tests/bench/synthetic.py \
	tests/bench/tracing.py

# make bench BENCH='--help', or BENCH='single pipelined'
bench: src/respscope$(EXEEXT) tests/bench/bare_read$(EXEEXT)
	python3 -B $(top_srcdir)/tests/bench/bench.py --build . $(BENCH)
