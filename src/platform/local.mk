src_librespscope_a_SOURCES += \
	src/platform/file.c \
	src/platform/file.h \
	src/platform/idle_scheduler.h \
	src/platform/interrupt.c \
	src/platform/interrupt.h \
	src/platform/pages.c \
	src/platform/pages.h \
	src/platform/privileges.c \
	src/platform/privileges.h \
	src/platform/procfs.c \
	src/platform/procfs.h \
	src/platform/thread.c \
	src/platform/thread.h

if HAVE_LIBCAP_NG
src_librespscope_a_SOURCES += \
	src/platform/child_process.c \
	src/platform/child_process.h \
	src/platform/helper_process.c \
	src/platform/helper_process.h \
	src/platform/idle_scheduler.c
endif

# To embed NAME.bpf.c, list NAME.bpf.o in BPF_OBJECTS and include NAME.bpf.o.bytes.
BPF_INCLUDES = src/platform/bpf_types.h src/platform/kernel.bpf.h
BPF_OBJECTS =
EXTRA_DIST += $(BPF_INCLUDES)

if HAVE_LIBBPF
src_librespscope_a_SOURCES += src/platform/bpf_loader.c src/platform/bpf_loader.h
BUILT_SOURCES += $(BPF_OBJECTS:=.bytes)
CLEANFILES += $(BPF_OBJECTS) $(BPF_OBJECTS:=.bytes)

# -g gives the BTF that libbpf relocates with. Debian keeps asm/ in a multiarch directory.
$(BPF_OBJECTS): %.o: %.c $(BPF_INCLUDES)
	$(AM_V_CC)$(MKDIR_P) $(@D) && \
	$(BPF_CC) -target bpf -mcpu=v3 -O2 -g -Wall -fdebug-compilation-dir=. \
		-D__TARGET_ARCH_$(BPF_ARCH) -I$(top_srcdir)/src $(LIBBPF_CFLAGS) \
		-idirafter /usr/include/$$($(CC) -print-multiarch) -c $< -o $@
endif
