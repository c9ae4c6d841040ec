src_librespscope_a_SOURCES += \
	src/attribution/call_site_hooks.h \
	src/attribution/call_site_join.c \
	src/attribution/call_site_join.h \
	src/attribution/call_site_source.c \
	src/attribution/call_site_source.h \
	src/attribution/call_site_table.c \
	src/attribution/call_site_table.h \
	src/attribution/connect_log.h \
	src/attribution/process_lookup.h \
	src/attribution/saved_owners.c \
	src/attribution/saved_owners.h

if HAVE_LIBCAP_NG
src_librespscope_a_SOURCES += \
	src/attribution/call_site_hooks.c \
	src/attribution/process_lookup.c \
	src/attribution/process_search.c \
	src/attribution/process_search.h
endif

EXTRA_DIST += src/attribution/connect_log.bpf.c
if HAVE_LIBBPF
src_librespscope_a_SOURCES += src/attribution/connect_log.c src/attribution/connect_record.h
BPF_OBJECTS += src/attribution/connect_log.bpf.o
src/attribution/connect_log.bpf.o: src/attribution/connect_record.h
endif

# The hooks are also embedded, so that `run` works from a build tree.
hooksdir = $(pkgdatadir)/hooks
pythonhookdir = $(hooksdir)/python
nodehookdir = $(hooksdir)/node
rubyhookdir = $(hooksdir)/ruby
pythonhook_DATA = hooks/python/respscope_hook.py hooks/python/sitecustomize.py
nodehook_DATA = hooks/node/respscope.cjs
rubyhook_DATA = hooks/ruby/respscope.rb
EMBEDDED_FILES += $(pythonhook_DATA) $(nodehook_DATA) $(rubyhook_DATA)

BUILT_SOURCES += hooks/directory.h
CLEANFILES += hooks/directory.h
hooks/directory.h: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && echo '#define HOOKS_DIRECTORY "$(hooksdir)"' > $@

uninstall-local:
	rm -rf "$(DESTDIR)$(pythonhookdir)/__pycache__"
