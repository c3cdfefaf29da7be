#!/usr/bin/env bats
# Each check of "stepfence doctor", against a set-up that is broken for it.
load helpers

# sees CHECK RESULT TEXT [COMMAND PREFIX]
sees() { contains "$(g "${4-} stepfence doctor --json" | jq -r ".checks[] | select(.name == \"$1\") | \"\(.result): \(.text) \(.fix)\"")" "$2: $3"; }
slurm_conf() { g "sed -i '/^${1%%=*}=/d; 1a$1' /etc/slurm/slurm.conf"; }

# bats test_tags=bookworm-v1
@test "doctor passes a sound node, and names each thing that is then broken" {
    sees timeouts warn 'UnkillableStepTimeout=8 is under 5 x MessageTimeout'
    slurm_conf UnkillableStepTimeout=60
    prints_nothing g stepfence doctor --quiet --local
    sees memory warn 'jobs may take 8,192 MB'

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
    sees stacks warn 'cannot read /proc/PID/stack' 'setpriv --bounding-set=-sys_admin'
    g 'mount -o bind,ro /etc/hostname /proc/sysrq-trigger'
    sees sysrq warn 'cannot write to /proc/sysrq-trigger'

    g "rm /run/stepfence/slurmd; echo 'optional /nowhere/stepfence.so' >/etc/slurm/plugstack.conf"
    sees plugstack fail 'the plugin is in /etc/slurm/plugstack.conf, but no running slurmd has loaded it'
    sees build fail 'there is no /nowhere/stepfence.so'
    g 'truncate -s 20G /etc/slurm/plugstack.conf'
    sees plugstack warn 'not checked: /etc/slurm/plugstack.conf is larger than the limit of 1,048,576 bytes'
    g 'echo SlurmConf=/nowhere >/etc/slurm/stepfence.conf'
    sees slurm.conf fail libslurm
}

@test "doctor knows a plugin of another series, a node with neither line, PAM as sites write it, and the storm" {
    g "echo 'const unsigned plugin_version = 0x150802;' | gcc -shared -x c -o /usr/lib/old-stepfence.so -
        echo 'optional /usr/lib/old-stepfence.so' >/etc/slurm/plugstack.conf"
    sees build fail '/usr/lib/old-stepfence.so was built for Slurm 21.08.x'
    g 'chgrp users /usr/lib/old-stepfence.so; chmod g+w /usr/lib/old-stepfence.so'
    sees build fail 'Slurm loads /usr/lib/old-stepfence.so as root, but'

    g "rm /etc/slurm/plugstack.conf; sed -i /^UnkillableStepProgram/d /etc/slurm/slurm.conf
        pkill -STOP stepfence-; pkill -KILL stepfence-; rm -r /run/stepfence"
    sees plugstack fail 'neither the plugin nor the hook'
    g test ! -e /run/stepfence

    g "lab adopt; echo 'session optional pam_systemd.so' >/etc/pam.d/other-auth; echo 'auth substack other-auth' >>/etc/pam.d/sshd"
    sees pam_systemd pass 'adopted sessions stay'
    g "printf '%s\n' 'session [default=1 success=ignore] pam_listfile.so item=group' '-Session optional pam_systemd.so' >>/etc/pam.d/sshd"
    sees pam_systemd warn 'pam_systemd runs for some logins'

    slurm_is_before 25.05 || sees storm pass 'this set-up has no'
    slurm_conf JobAcctGatherType=jobacct_gather/none
    sees storm warn 'on Slurm'
    g lab subreaper
    sees storm pass 'sshd starts through'
}
