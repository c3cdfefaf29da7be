dnl One macro for each option of configure.

AC_DEFUN([SF_WARNINGS], [
  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
  WARNING_CFLAGS="-Wall -Wextra -Wconversion -Wshadow -Wformat-security"
  AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
  AC_SUBST([WARNING_CFLAGS])
])

AC_DEFUN([SF_SLURM], [
  AC_ARG_WITH([slurm], [AS_HELP_STRING([--with-slurm=PREFIX], [where Slurm is installed])])
  sf_slurm_libdir=
  AS_CASE([$with_slurm], [""|yes|/usr], [], [no], [AC_MSG_ERROR([stepfence cannot be built without Slurm])], [
    AS_IF([test ! -f "$with_slurm/include/slurm/spank.h"],
      [AC_MSG_ERROR([there is no $with_slurm/include/slurm/spank.h])])
    SLURM_BINDIR=$with_slurm/bin
    SLURM_CFLAGS="-isystem $with_slurm/include"
    for sf_dir in "$with_slurm/lib" "$with_slurm/lib64"; do
      AS_IF([test -e "$sf_dir/libslurm.so"], [sf_slurm_libdir=$sf_dir/])
    done
  ])
  sf_cppflags=$CPPFLAGS sf_libs=$LIBS
  CPPFLAGS="$SLURM_CFLAGS $CPPFLAGS" LIBS="${sf_slurm_libdir:+-L$sf_slurm_libdir} -lslurm $LIBS"
  AC_MSG_CHECKING([for Slurm 22.05 or later])
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[
      #include <slurm/slurm.h>
      #include <slurm/spank.h>
      #if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(22, 5, 0)
      #error too old
      #endif
    ]], [[slurm_init(0);]])],
    [sf_soname=`$OBJDUMP -p conftest$EXEEXT | sed -n 's/^ *NEEDED *\(libslurm\.so.*\)/\1/p'`
     AS_IF([test -z "$sf_soname"], [AC_MSG_ERROR([$OBJDUMP does not show the name of Slurm's shared library])])
     SLURM_LIBRARY=$sf_slurm_libdir$sf_soname
     AC_MSG_RESULT([$SLURM_LIBRARY])],
    [AC_MSG_ERROR([not found; install libslurm-dev or slurm-devel, or use --with-slurm=PREFIX])])
  CPPFLAGS=$sf_cppflags LIBS=$sf_libs
  AC_SUBST([SLURM_BINDIR])
  AC_SUBST([SLURM_CFLAGS])
  dnl The programs load this file at run time, and do not link it.
  AC_SUBST([SLURM_LIBRARY])
])

AC_DEFUN([SF_LIBCGROUP], [
  AC_ARG_WITH([libcgroup], [AS_HELP_STRING([--without-libcgroup], [cap jobs on cgroup v2 only])])
  AS_IF([test "$with_libcgroup" != no], [
    PKG_CHECK_MODULES([CGROUP], [libcgroup], [],
      [AC_MSG_ERROR([libcgroup not found; install it, or use --without-libcgroup if all nodes use cgroup v2])])
  ])
  AM_CONDITIONAL([WITH_LIBCGROUP], [test "$with_libcgroup" != no])
])

AC_DEFUN([SF_LIBBPF], [
  AC_ARG_WITH([libbpf], [AS_HELP_STRING([--without-libbpf], [do not read the kernel's structures for files and lock holders])])
  AS_IF([test "$with_libbpf" != no], [
    PKG_CHECK_MODULES([BPF], [libbpf >= 0.1], [],
      [AC_MSG_ERROR([libbpf not found; install libbpf-dev or libbpf-devel, or use --without-libbpf])])
  ])
  AM_CONDITIONAL([WITH_LIBBPF], [test "$with_libbpf" != no])
])

AC_DEFUN([SF_LIBDW], [
  AC_ARG_WITH([libdw], [AS_HELP_STRING([--without-libdw], [do not read the stacks of ranks for "stepfence why"])])
  AS_IF([test "$with_libdw" != no], [
    PKG_CHECK_MODULES([DW], [libdw >= 0.170 libelf], [],
      [AC_MSG_ERROR([libdw not found; install libdw-dev or elfutils-devel, or use --without-libdw])])
  ])
  AM_CONDITIONAL([WITH_LIBDW], [test "$with_libdw" != no])
])

AC_DEFUN([SF_INSTALL_DIRS], [
  AC_ARG_WITH([spank-dir], [AS_HELP_STRING([--with-spank-dir=DIR], [where stepfence.so goes @<:@LIBDIR/slurm@:>@])],
    [spankdir=$withval], [spankdir='${libdir}/slurm'])
  AC_ARG_WITH([pam-dir], [AS_HELP_STRING([--with-pam-dir=DIR], [where pam_stepfence.so goes @<:@LIBDIR/security@:>@])],
    [pamdir=$withval], [pamdir='${libdir}/security'])
  AC_SUBST([spankdir])
  AC_SUBST([pamdir])
])
