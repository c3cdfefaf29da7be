# shellcheck shell=bash
# Prepares the namespaces for Slurm without emulation: a loopback, a slurm.conf and munged.
(($$ == 1)) || { echo "this runs only as the first process of its own namespaces" >&2; exit 1; }

hostname lab
ip link set lo up
ip address add 10.0.2.15/24 dev lo
for dir in /run /tmp /etc/slurm; do mount -t tmpfs none "$dir"; done
chmod 755 /run
mkdir /run/munge
sed -E '/^(Proctrack|TaskPlugin|PrologFlags|Unkillable|SlurmUser)/d; s,/var/(lib|log)/slurm,/tmp,' \
    /src/tests/lab/guest/slurm.conf >/etc/slurm/slurm.conf
printf 'ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\n' >>/etc/slurm/slurm.conf
echo CgroupPlugin=disabled >/etc/slurm/cgroup.conf
munged --force --log-file /tmp/munged.log --seed-file /tmp/munged.seed 2>/dev/null
