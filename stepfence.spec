# Build with "rpmbuild -tb". Enterprise Linux 9 has no libcgroup, so only 8 gets the cap on cgroup v1.
%if 0%{?rhel} >= 9
%bcond_with libcgroup
%else
%bcond_without libcgroup
%endif

# Slurm loads only plugins of its own series, such as 24.11. Define slurm_series where no package holds the headers.
# It is 0 until they are installed, so that "dnf builddep" and mock can read this file.
%{!?slurm_series:%global slurm_series %(rpm -q --qf '%%{VERSION}\\n' slurm-devel slurm-devel-ohpc 2>/dev/null | grep -m1 -oE '^[0-9]+[.][0-9]+' || echo 0)}
# The plugin's Slurm symbols come from whichever program loads it.
%undefine _hardened_build
%undefine _strict_symbol_defs_build

Name:           stepfence
Version:        0.4.0
Release:        1.slurm%{slurm_series}%{?dist}
Summary:        Keeps one job from taking down a Slurm node
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make pkgconfig hwloc-devel json-c-devel libbpf-devel elfutils-devel libstdc++ pam-devel
BuildRequires:  (slurm-devel or slurm-devel-ohpc)
%if %{with libcgroup}
BuildRequires:  libcgroup-devel
%endif
# OpenHPC's packages do not provide "slurm".
Requires:       ((slurm >= %{slurm_series} with slurm < %{slurm_series}.999) or (slurm-ohpc >= %{slurm_series} with slurm-ohpc < %{slurm_series}.999))

%description
Caps and watches each job's processes and ssh sessions, and explains and
fences a job that will not die. Installing it enables nothing.

%prep
%autosetup

%build
if [ %{slurm_series} = 0 ]; then
    echo 'Install slurm-devel or slurm-devel-ohpc, or give rpmbuild --define "slurm_series 24.11".' >&2
    exit 1
fi
%configure --docdir=%{_docdir}/%{name} %{!?with_libcgroup:--without-libcgroup}
%make_build

%install
%make_install

%files
%license COPYING
%{_bindir}/stepfence
%{_bindir}/stepfence-jobacct
%{_sbindir}/stepfence-unkillable
%{_libexecdir}/stepfence-subreaper
%{_libexecdir}/stepfence-unwind
%{_libdir}/slurm/stepfence.so
%{_libdir}/security/pam_stepfence.so
%{_datadir}/stepfence/
%{_datadir}/bash-completion/completions/stepfence*
%{_docdir}/%{name}/
%{_mandir}/man[158]/*stepfence*
