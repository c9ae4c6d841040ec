AC_PREREQ([2.71])
AC_INIT([respscope], [0.1.0])
AC_CONFIG_SRCDIR([src/base/clock.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_SUBST([ARFLAGS], [cr])
AC_PROG_RANLIB

PKG_CHECK_MODULES([DEPS], [libpcap jansson libcrypto inih libutf8proc libxxhash zlib])

dnl RESPSCOPE_OPTIONAL_LIBRARY(OPTION, VARIABLE, MODULES, FEATURE): adds --without-OPTION, and defines
dnl the macro and the conditional HAVE_VARIABLE if pkg-config finds MODULES.
AC_DEFUN([RESPSCOPE_OPTIONAL_LIBRARY], [
    AC_ARG_WITH([$1], AS_HELP_STRING([--without-$1], [build without $4]),
        [with_library=$withval], [with_library=check])
    have_$2=no
    AS_IF([test "$with_library" != no], [PKG_CHECK_MODULES([$2], [$3], [have_$2=yes],
        [AS_IF([test "$with_library" = yes], [AC_MSG_ERROR([--with-$1 needs $3])],
            [AC_MSG_WARN([$3 not found; building without $4])])])])
    AS_IF([test "$have_$2" = yes], [
        AC_DEFINE([HAVE_$2], [1], [Define to build with $4.])
        DEPS_CFLAGS="$DEPS_CFLAGS $$2_CFLAGS"
        DEPS_LIBS="$DEPS_LIBS $$2_LIBS"])
    AM_CONDITIONAL([HAVE_$2], [test "$have_$2" = yes])])
RESPSCOPE_OPTIONAL_LIBRARY([ncurses], [NCURSES], [ncursesw], [the TUI])
RESPSCOPE_OPTIONAL_LIBRARY([hiredis], [HIREDIS], [hiredis libssl], [--server, --monitor and prove])
RESPSCOPE_OPTIONAL_LIBRARY([libmicrohttpd], [LIBMICROHTTPD], [libmicrohttpd], [export])
RESPSCOPE_OPTIONAL_LIBRARY([libarchive], [LIBARCHIVE], [libarchive], [compressed input])
RESPSCOPE_OPTIONAL_LIBRARY([libcap-ng], [LIBCAP_NG], [libcap-ng], [live capture])

dnl Tracing also needs libcap-ng, and clang to compile the BPF programs.
AC_ARG_VAR([BPF_CC], [clang, for the BPF programs])
AC_CHECK_PROGS([BPF_CC], [clang clang-19 clang-18 clang-17 clang-16 clang-15 clang-14])
AS_CASE([$($CC -dumpmachine)], [x86_64-*linux*], [BPF_ARCH=x86], [aarch64-*linux*], [BPF_ARCH=arm64])
AC_SUBST([BPF_ARCH])
bpf_requirements='clang, libcap-ng, and Linux on x86-64 or arm64'
AS_IF([test -z "$BPF_CC" || test -z "$BPF_ARCH" || test "$have_LIBCAP_NG" != yes], [
    AS_CASE([$with_libbpf], [yes], [AC_MSG_ERROR([--with-libbpf needs $bpf_requirements])],
        [no], [], [AC_MSG_WARN([building without tracing, which needs $bpf_requirements])])
    with_libbpf=no])
RESPSCOPE_OPTIONAL_LIBRARY([libbpf], [LIBBPF], [libbpf >= 1.0 libelf],
    [--pid, --cgroup and run --trace])

dnl Only some distributions build inih with options that can be set at run time.
AC_CHECK_DECL([ini_allow_multiline],
    [AC_DEFINE([HAVE_INIH_OPTIONS], [1], [Define if inih has run-time options.])], [],
    [[#include <stdbool.h>
      #include <ini.h>]])

PKG_CHECK_MODULES([PCAP], [libpcap])
dnl The tests drive real servers through hiredis, also in a build --without-hiredis.
PKG_CHECK_MODULES([CHECK], [check >= 0.15 hiredis libssl], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

dnl systemd searches lib/systemd/system under both /usr and /usr/local, whatever libdir is.
AC_ARG_WITH([systemdsystemunitdir],
    AS_HELP_STRING([--with-systemdsystemunitdir=DIR],
        [install the systemd unit in DIR @<:@PREFIX/lib/systemd/system@:>@]),
    [], [with_systemdsystemunitdir=yes])
AS_IF([test "$with_systemdsystemunitdir" = yes],
    [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])
AM_CONDITIONAL([HAVE_SYSTEMD], [test "$with_systemdsystemunitdir" != no])

AC_ARG_ENABLE([werror],
    AS_HELP_STRING([--enable-werror], [turn on strict warnings, and treat them as errors]))
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WARNING_FLAGS], ['$(STRICT_WARNINGS) -Werror'])])

AC_ARG_ENABLE([sanitizers], AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan]))
AS_IF([test "$enable_sanitizers" = yes],
    [AC_SUBST([SANITIZER_FLAGS], ["-fsanitize=address,undefined -fno-sanitize-recover=all"])])

dnl The stages call each other for every packet, so inlining across files saves CPU time. The probe
dnl links from an archive, which also needs an ar that understands the compiler's LTO objects.
AC_ARG_ENABLE([lto], AS_HELP_STRING([--enable-lto], [optimize at link time]))
AS_IF([test "$enable_lto" = yes], [
    AC_MSG_CHECKING([whether $CC and $AR support -flto=auto])
    echo 'int main(void) { return 0; }' >conftest.c
    AS_IF([{ $CC $CFLAGS -flto=auto -c conftest.c && $AR cr conftest.a conftest.$OBJEXT &&
             $CC $CFLAGS $LDFLAGS -flto=auto -o conftest conftest.a; } >&AS_MESSAGE_LOG_FD 2>&1],
        [AC_MSG_RESULT([yes]); AC_SUBST([LTO_FLAGS], [-flto=auto])],
        [AC_MSG_RESULT([no]); AC_MSG_WARN([building without link-time optimization])])
    rm -f conftest*])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
