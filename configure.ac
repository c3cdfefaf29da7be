AC_PREREQ([2.69])
AC_INIT([stepfence], [0.4.0])
AC_CONFIG_SRCDIR([spank/dispatch.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AM_MAINTAINER_MODE([enable])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static pic-only])
PKG_PROG_PKG_CONFIG

SF_WARNINGS
SF_SLURM
SF_LIBCGROUP
SF_LIBBPF
SF_LIBDW
SF_INSTALL_DIRS
AC_CHECK_HEADER([security/pam_ext.h], [], [AC_MSG_ERROR([PAM not found; install libpam0g-dev or pam-devel])])
PKG_CHECK_MODULES([JSON], [json-c >= 0.13])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.1])
PKG_CHECK_MODULES([CRITERION], [criterion], [have_criterion=yes], [have_criterion=no])
AM_CONDITIONAL([HAVE_CRITERION], [test "$have_criterion" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
