#!/usr/bin/env bats
# Each check of "stepfence doctor", against a set-up that is broken for it.
bats_require_minimum_version 1.5.0
load helpers

slurm_conf() { g "sed -i '/^${1%%=*}=/d; 1a$1' /etc/slurm/slurm.conf"; }

# bats test_tags=bookworm-v1
@test "doctor passes a sound node, and names each thing that is then broken" {
    doctor_sees timeouts warn 'UnkillableStepTimeout=8 is under 5 x MessageTimeout'
    slurm_conf UnkillableStepTimeout=60
    slurm_conf KillWait=50
    doctor_sees timeouts warn 'UnkillableStepTimeout=60 leaves stepfence no time to finish a kill after KillWait slurm.conf: UnkillableStepTimeout=70'
    slurm_conf KillWait=2
    prints_nothing g stepfence doctor --quiet --local
    doctor_sees memory warn 'jobs may take 8,192 MB'

    g "echo 'PidsBase=lots NotifyProgram=/work/notify ReportDir=/work' >/etc/slurm/stepfence.conf; touch /work/notify"
    g 'lab adopt; echo "session optional pam_systemd.so" >>/etc/pam.d/common-session; lab no_pids; chmod o+w /usr/sbin/stepfence-unkillable'
    slurm_conf ProctrackType=proctrack/linuxproc
    slurm_conf PrologFlags=Alloc
    slurm_conf UnkillableStepTimeout=62
    slurm_conf ReturnToService=2
    g 'pkill -STOP stepfence-; pkill -KILL stepfence-'
    run g stepfence doctor
    equals "$status" 1
    for line in 'FAIL +config +[^ ]*:1: PidsBase=lots' 'FAIL +programs +/work/notify will not be run' 'FAIL +watcher +no watcher' \
        'FAIL +hook .*can be written by others' 'FAIL +proctrack' 'warn +contain' 'warn +timeouts .*UnkillableStepTimeout=65' \
        'warn +return' 'FAIL +pids' 'FAIL +reportdir +/work can be written' 'FAIL +pam_systemd .*/etc/pam.d/common-session:[0-9]+'; do
        matches "$output" "$line"
    done
    g /usr/share/stepfence/stepfence.nhc
    wait_for 60 syslog_has 'warn  return'
    contains "$(g journalctl -q -t stepfence -p err)" 'FAIL  proctrack'
    doctor_sees stacks warn 'cannot read /proc/PID/stack' 'setpriv --bounding-set=-sys_admin'
    g 'mount -o bind,ro /etc/hostname /proc/sysrq-trigger'
    doctor_sees sysrq warn 'cannot write to /proc/sysrq-trigger'

    g "rm /run/stepfence/slurmd; echo 'optional /nowhere/stepfence.so' >/etc/slurm/plugstack.conf"
    doctor_sees plugstack fail 'the plugin is in /etc/slurm/plugstack.conf, but no running slurmd has loaded it'
    doctor_sees build fail 'there is no /nowhere/stepfence.so'
    g 'truncate -s 20G /etc/slurm/plugstack.conf'
    doctor_sees plugstack warn 'not checked: /etc/slurm/plugstack.conf is larger than the limit of 1,048,576 bytes'
    g 'echo SlurmConf=/nowhere >/etc/slurm/stepfence.conf'
    doctor_sees slurm.conf fail libslurm
}

@test "doctor knows a plugin of another series, a node with neither line, PAM as sites write it, and the storm" {
    g "echo 'const unsigned plugin_version = 0x150802;' | gcc -shared -x c -o /usr/lib/old-stepfence.so -
        echo 'optional /usr/lib/old-stepfence.so' >/etc/slurm/plugstack.conf"
    doctor_sees build fail '/usr/lib/old-stepfence.so was built for Slurm 21.08.x'
    g 'chgrp users /usr/lib/old-stepfence.so; chmod g+w /usr/lib/old-stepfence.so'
    doctor_sees build fail 'Slurm loads /usr/lib/old-stepfence.so as root, but'

    g "rm /etc/slurm/plugstack.conf; sed -i /^UnkillableStepProgram/d /etc/slurm/slurm.conf
        pkill -STOP stepfence-; pkill -KILL stepfence-; rm -r /run/stepfence"
    doctor_sees plugstack fail 'neither the plugin nor the hook'
    g test ! -e /run/stepfence

    g "lab adopt; echo 'session optional pam_systemd.so' >/etc/pam.d/other-auth; echo 'auth substack other-auth' >>/etc/pam.d/sshd"
    doctor_sees pam_systemd pass 'adopted sessions stay'
    g "printf '%s\n' 'session [default=1 success=ignore] pam_listfile.so item=group' '-Session optional pam_systemd.so' >>/etc/pam.d/sshd"
    doctor_sees pam_systemd warn 'pam_systemd runs for some logins'

    slurm_is_before 25.05 || doctor_sees storm pass 'this set-up has no'
    slurm_conf JobAcctGatherType=jobacct_gather/none
    doctor_sees storm warn 'on Slurm'
    g lab subreaper
    doctor_sees storm pass 'sshd starts through'
}

# This guest has no SELinux policy. The labels are real extended attributes, and the file "enforce" is a stand-in.
@test "doctor gives the label that SELinux needs before it offers sshd's drop-in, and fails a drop-in without that label" {
    label() { g "python3 -c 'import os; os.setxattr(\"$1\", \"security.selinux\", b\"system_u:object_r:$2:s0\")'"; }
    enforcing="unshare -m sh -c 'mount -t tmpfs none /sys/fs && mkdir /sys/fs/selinux && echo 1 >/sys/fs/selinux/enforce && \"\$@\"' sh"
    g lab adopt
    slurm_conf JobAcctGatherType=jobacct_gather/none
    label /usr/sbin/sshd sshd_exec_t
    label /usr/libexec/stepfence-subreaper bin_t
    matches "$(g stepfence doctor)" 'fix: first run .semanage fcontext -a -t sshd_exec_t /usr/libexec/stepfence-subreaper'
    doctor_sees selinux pass 'no label' "$enforcing"
    g lab subreaper
    doctor_sees selinux warn 'sshd starts through'
    doctor_sees selinux fail 'sshd starts through /usr/libexec/stepfence-subreaper, which is not labelled sshd_exec_t' "$enforcing"
    label /usr/libexec/stepfence-subreaper sshd_exec_t
    doctor_sees selinux pass 'no label' "$enforcing"
}

# bats test_tags=trixie-v2,bookworm-v1
@test "selftest proves both lines and drains nothing, and says which line is missing" {
    run -0 g srun --max-pids=50 stepfence selftest
    measured "$(sed '2,$s/^/# /' <<<"$output")"
    for line in 'plugin .*cap of 50' 'cap .*refused after 4[0-9]' 'watcher ' 'slurmstepd .*/usr/sbin/stepfence-unkillable' 'hook .*node lab'; do
        matches "$output" "pass +$line"
    done
    wait_for 30 node_is IDLE
    incidents_are 0
    configure CapMode=observe
    run -0 as alice 'srun --max-pids=50 stepfence selftest'
    measured "$(sed '2,$s/^/# /' <<<"$output")"
    matches "$output" 'pass +cap +started 60 threads.*warn +hook +not tested'
    g lab set UnkillableStepProgram=
    run -1 g srun stepfence selftest
    matches "$output" 'warn +cap .*FAIL +slurmstepd .*has no UnkillableStepProgram'
    g lab unplug
    run -1 g srun stepfence selftest
    matches "$output" 'FAIL +plugin .*pass +hook'
}

@test "selftest harms no job and no node, and does not take another limit for the cap" {
    job=$(submit 'srun --max-pids=50 stepfence selftest')
    wait_for 60 output_has "$job" 'run it outside an allocation'
    matches "$(as alice 'srun --max-pids=50 prlimit --nproc=20 stepfence selftest')" 'warn +cap +a thread was refused after'
    configure ReportDir=/mnt/frozen/reports
    g lab freeze
    run -1 g srun --max-pids=50 stepfence selftest
    matches "$output" 'FAIL +hook .*writing reports did not end'
    wait_for 30 node_is IDLE
}
