#!/usr/bin/env bats
# Slurm starts the hook, and with namespace/linux the steps too, inside the job's namespaces.
load helpers

is_fenced() {
    g lab freeze
    # Slurm 26.05 runs the hook for a child that is left behind, but not for a cancelled task.
    job=$(submit 'echo started; lab-strand /work/go')
    wait_for 60 output_has "$job" started
    g "scontrol update nodename=lab state=drain reason='bad DIMM'; touch /work/go"
    wait_for 150 is_down
    wait_for 90 reason_is "^Kill task failed:FS job=$job.[a-z]+ 1 task in percpu_rwsem_wait .*; was: bad DIMM$"
    wait_for 60 g "grep -q 'wchan percpu_rwsem_wait name touch' /var/log/stepfence/*-$job/threads.txt"
    contains "$(incident_file "$job" threads.txt)" 'mnt_want_write+0x'
    contains "$(incident_file "$job" sysrq-w.txt)" touch
    equals "$(incident_count) $(incident "$job" .trigger)" '1 hook'
    g lab thaw
    wait_for 60 reason_is '^bad DIMM$'
}

# is_capped_and_fenced FLAG...
is_capped_and_fenced() {
    slurm_since 25.11
    g lab namespaces "$@"
    watch_closely PidsBase=50 PidsPerCPU=0
    capped=$(submit 'srun true; readlink /proc/self/ns/pid /proc/self/ns/user; lab-load threads 100')
    wait_for 90 output_has "$capped" 'reached its limit of 50'
    between "$(got "$capped" threads)" 42 49
    [[ $(job_output "$capped" | head -n 2) != "$(g readlink /proc/self/ns/pid /proc/self/ns/user)" ]] || equals "$*" ''
    stays 20 job_is "$capped" RUNNING
    equals "$(announced)" "$capped cap"
    g scancel "$capped"
    wait_for 60 nothing_left
    is_fenced
}

@test "a stuck job is fenced under job_container/tmpfs" {
    g "printf 'AutoBasePath=true\nBasePath=/var/containers\n' >/etc/slurm/job_container.conf; lab set JobContainerType=job_container/tmpfs"
    is_fenced
}

# This takes the way of a hook under namespace/linux, on a Slurm that does not have that plugin.
@test "a hook in a user namespace hands the step to the watcher" {
    put /usr/local/bin/hook $'#!/bin/sh\nexec /usr/bin/unshare --map-root-user /usr/sbin/stepfence-unkillable'
    g lab set UnkillableStepProgram=/usr/local/bin/hook
    is_fenced
}

@test "a job is capped and fenced under namespace/linux" {
    is_capped_and_fenced
}

@test "a job is capped and fenced in a PID namespace" {
    is_capped_and_fenced CLONE_NEWPID
}

@test "a job is capped and fenced in a user namespace" {
    is_capped_and_fenced CLONE_NEWUSER
}

@test "a job is capped and fenced in a PID and a user namespace" {
    is_capped_and_fenced CLONE_NEWPID CLONE_NEWUSER
}

@test "a later hook in a PID namespace waits until the administrator's reason has been read" {
    slurm_since 25.11
    g 'lab namespaces CLONE_NEWPID; lab freeze'
    job=$(submit 'for step in 1 2; do srun --overlap lab-strand /work/$step & done; sleep 600')
    g touch /work/1
    reason_restored FS
    g "scontrol update nodename=lab reason='bad DIMM'; sleep 3; touch /work/2"
    wait_for 90 action_is "$job" 'given it another reason ("bad DIMM")'
}
