EXTRA_DIST += tests/tui/screens tests/tui/screenshot.py

if HAVE_NCURSES
check_PROGRAMS += tests/tui/tui_tests
tests_tui_tui_tests_LDADD = $(TEST_LIBS)
tests_tui_tui_tests_SOURCES = \
	tests/tui/navigation_test.c \
	tests/tui/keys_test.c \
	tests/tui/pane.c \
	tests/tui/pane.h \
	tests/tui/terminal_test.c \
	tests/tui/views_test.c

# Regenerates the expected screens. Review the result with `git diff`.
screens: src/respscope$(EXEEXT) tests/tui/tui_tests$(EXEEXT)
	UPDATE_SCREENS=1 tests/tui/tui_tests

screenshot: src/respscope$(EXEEXT)
	python3 $(top_srcdir)/tests/tui/screenshot.py src/respscope$(EXEEXT) \
		$(top_srcdir)/samples/shop.pcap.gz $(top_srcdir)/doc/tui.png
endif
