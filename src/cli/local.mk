src_librespscope_a_SOURCES += \
	src/cli/capture.c \
	src/cli/capture.h \
	src/cli/command_line.c \
	src/cli/command_line.h \
	src/cli/config_file.c \
	src/cli/config_file.h \
	src/cli/diff.c \
	src/cli/dump.c \
	src/cli/help.c \
	src/cli/help.h \
	src/cli/option_table.c \
	src/cli/option_table.h \
	src/cli/option_values.c \
	src/cli/options.c \
	src/cli/options.h \
	src/cli/progress.c \
	src/cli/progress.h \
	src/cli/report.c \
	src/cli/subcommand.c \
	src/cli/subcommand.h

if HAVE_NCURSES
src_librespscope_a_SOURCES += src/cli/watch.c
endif
if HAVE_HIREDIS
src_librespscope_a_SOURCES += src/cli/prove.c
endif
if HAVE_LIBCAP_NG
src_librespscope_a_SOURCES += src/cli/run.c
endif
if HAVE_LIBMICROHTTPD
src_librespscope_a_SOURCES += src/cli/export.c
endif

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completion/respscope
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completion/_respscope
