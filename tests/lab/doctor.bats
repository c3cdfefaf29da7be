#!/usr/bin/env bats
# Each check of "stepfence doctor", against a set-up that is broken for it.
load helpers

# sees CHECK RESULT TEXT [COMMAND PREFIX]
sees() { contains "$(g "${4-} stepfence doctor --json" | jq -r ".checks[] | select(.name == \"$1\") | \"\(.result): \(.text) \(.fix)\"")" "$2: $3"; }
slurm_conf() { g "sed -i '/^${1%%=*}=/d; 1a$1' /etc/slurm/slurm.conf"; }

# bats test_tags=bookworm-v1
@test "doctor passes a sound node, and names each thing that is then broken" {
    equals "$(g stepfence doctor --quiet --local)" ''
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
    wait_for 10 syslog_has 'FAIL  proctrack'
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

    slurm_is_before 25.05 || { sees storm pass 'this set-up has no' && return; }
    sees storm warn 'on Slurm'
    g lab subreaper
    sees storm pass 'sshd starts through'
}
