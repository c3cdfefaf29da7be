ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(top_srcdir) -DSF_SYSCONFDIR='"$(sysconfdir)"' \
	-DSF_BINDIR='"$(bindir)"' -DSF_SBINDIR='"$(sbindir)"' -DSF_SLURM_BINDIR='"$(SLURM_BINDIR)"' \
	-DSF_SLURM_LIBRARY='"$(SLURM_LIBRARY)"' -DSF_LIBEXECDIR='"$(libexecdir)"' \
	$(SLURM_CFLAGS) $(JSON_CFLAGS) $(HWLOC_CFLAGS) $(CGROUP_CFLAGS) $(BPF_CFLAGS) $(DW_CFLAGS)
AM_CFLAGS = -std=gnu11 $(WARNING_CFLAGS) -fstack-protector-strong -ffunction-sections -fdata-sections
AM_LDFLAGS = -Wl,--as-needed -Wl,--gc-sections

bin_PROGRAMS =
libexec_PROGRAMS =
noinst_LTLIBRARIES =
EXTRA_DIST = autogen.sh README.md debian stepfence.spec scripts tests .clang-format .clang-tidy .shellcheckrc

include lib/module.am
include spank/module.am
include unkillable/module.am
include watch/module.am
include cli/module.am
include adopt/module.am
include jobacct_helper/module.am
include docs/module.am
include man/module.am
include etc/module.am
include tests/module.am

# Nothing links against our modules, so libtool's notes about them are only litter.
install-data-hook:
	rm -f $(DESTDIR)$(spankdir)/stepfence.la $(DESTDIR)$(pamdir)/pam_stepfence.la

uninstall-hook:
	rm -f $(DESTDIR)$(spankdir)/stepfence.so $(DESTDIR)$(pamdir)/pam_stepfence.so

# The compiler's flags, for clang-tidy.
print-flags:
	@printf '%s\n' $(DEFS) $(AM_CPPFLAGS) -std=gnu11 -DNVML_DOUBLE='""' -DFIXTURES='""' -DBUILD='""'
# What the simulator and the machines' unit tests are linked from, for scripts/mutate.
CORE_FILES = .libs/libcore.a $(JSON_LIBS) $(HWLOC_LIBS) $(BPF_LIBS) -ldl -lpthread -lm
print-simulator:
	@printf '%s\n' $(simulate_OBJECTS) $(simulate_LDFLAGS) $(CORE_FILES)
print-machine-tests:
	@printf '%s\n' tests/unit/unit-fence_*.o $(CORE_FILES) $(CRITERION_LIBS)
.PHONY: print-flags print-simulator print-machine-tests
