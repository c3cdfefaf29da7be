#!/usr/bin/env bats
# Real hangs of each kind that the lab can make, and what happens when they clear.
load helpers

report() { g stepfence report "$1"; }

# bats test_tags=trixie-v2
@test "a frozen ext4 is FS with its mount, and one stuck thread under a dead leader leads the report" {
    g 'mkdir /mnt/frozen/d; chmod 777 /mnt/frozen/d'
    job=$(submit 'exec 3>/mnt/frozen/d/file; echo ready; LOAD_AFTER=/work/go LOAD_NAME=sleep exec lab-load needle 300')
    wait_for 60 output_has "$job" ready
    g 'lab freeze; touch /work/go'
    wait_for 60 blocked sleep
    captured=$(g stepfence capture --json --job "$job")
    equals "$(jq -c '[.cause, .threads > 300, .groups[0].count, .groups[0].state]' <<<"$captured")" '["localfs",true,1,"D"]'
    g scancel "$job"
    wait_for 120 reason_is "^Kill task failed:FS job=$job.batch 1 task in percpu_rwsem_wait on /mnt/frozen report="
    contains "$(report "$job")" 'Stuck in a write to a frozen filesystem on /mnt/frozen (/dev/loop0). No progress in'
    wait_for 30 g "sinfo -R | grep '^Kill task failed:FS '"
}

# bats test_tags=bookworm-v2
@test "a suspended dm device is BLK with its name, read raw or through a filesystem" {
    g 'lab device; lab suspend'
    job=$(submit 'dd if=/dev/dm-0 of=/dev/null iflag=direct count=1')
    wait_for 60 blocked dd
    g scancel "$job"
    wait_for 120 reason_is "^Kill task failed:BLK job=$job.batch 1 task in [a-z_]+ on /dev/mapper/slow report="
    contains "$(report "$job")" 'Stuck in block I/O on /dev/mapper/slow (suspended).'

    g 'lab resume; head -c 1 /mnt/slow/data >/dev/null; lab suspend'
    pid=$(g 'dd if=/mnt/slow/data of=/dev/null iflag=direct skip=999 count=1 >/dev/null 2>&1 & echo $!')
    wait_for 60 blocked dd
    contains "$(g stepfence capture --pid "$pid")" 'in block I/O on /mnt/slow (/dev/mapper/slow, suspended).'
}

# bats test_tags=trixie-v2
@test "an NFS hard mount whose server has gone is NFS with its mount and server" {
    g lab nfs
    job=$(submit 'lab-load dirty 1 /mnt/nfs/file')
    wait_for 90 output_has "$job" 'dirty got 1'
    g "lab nfs_drop; scancel $job"
    wait_for 120 reason_is "^Kill task failed:NFS job=$job.batch 1 task in [a-z_]+ on /mnt/nfs server=127.0.0.1 report="
    contains "$(report "$job")" 'Stuck in NFS writeback on /mnt/nfs (127.0.0.1:/).'
    contains "$(report "$job")" 'Check server 127.0.0.1. A reboot will not help while it is silent.'
    wait_for 60 is_down
    report "$job" | sed 's/^/# /' >&3
}

# bats test_tags=bookworm-v1
@test "a FUSE server that never answers is FUS with its mount" {
    g 'lab-fuse; mountpoint -q /sys/fs/fuse/connections || mount -t fusectl none /sys/fs/fuse/connections'
    job=$(submit 'echo started; exec cat /mnt/fuse/hang')
    wait_for 60 g 'grep -qs request_wait_answer /proc/[0-9]*/stack'
    g scancel "$job"
    wait_for 120 reason_is "^Kill task failed:FUS job=$job.batch 1 task in request_wait_answer on /mnt/fuse report="
    contains "$(report "$job")" 'Stuck in FUSE on /mnt/fuse (lab).'
    g "$(report "$job" | sed -n "s/^NEXT .* '\(echo 1 [^']*\)'.*/\1/p" | grep abort)"
    wait_for 60 reason_is '^Kill task failed:OK '
}

@test "the hook does its work when closing the job's output file blocks" {
    g lab-fuse
    job=$(stuck_job -o /mnt/fuse/out)
    g "touch /work/hang; scancel $job"
    wait_for 180 is_down
    opener=hook
    slurm_is_before 26.05 || opener=watcher
    equals "$(incident "$job" '"\(.trigger) \(.partial)"')" "$opener false"
    wait_for 60 reason_is "^Kill task failed:[A-Z]+ job=$job.batch 1 task"
}

# bats test_tags=bookworm-v2
@test "a core dump to a slow reader is coredump and slow, and can be killed" {
    g lab slow_cores
    job=$(submit 'ulimit -c unlimited; lab-load crash 100' --propagate=NONE)
    wait_for 90 g pgrep -x slow-core
    captured=$(g stepfence capture --samples 2 --interval 4 --job "$job")
    contains "$captured" 'Slow in a core dump, not stuck: '
    contains "$captured" 'coredump (COR)'
    g scancel "$job"
    killed_or_named() { job_is "$job" CANCELLED || reason_is '^Kill task failed:COR .* slow task'; }
    wait_for 90 killed_or_named
    node_is '(IDLE|MIXED).*'
}

# bats test_tags=trixie-v2
@test "writeback that still moves is slow: the node is drained, never downed, and marked OK afterwards" {
    g lab nfs wsize=4096
    job=$(submit 'lab-load dirty 12000 /mnt/nfs/file')
    g lab nfs_throttle
    wait_for 90 output_has "$job" 'dirty got'
    g scancel "$job"
    wait_for 120 reason_is "^Kill task failed:NFS job=$job.batch 1 slow task"
    contains "$(report "$job")" 'Slow in NFS writeback on /mnt/nfs (127.0.0.1:/), not stuck: '
    is_drained_only
    g lab nfs_free
    wait_for 120 reason_is '^Kill task failed:OK '
    is_drained_only
}

@test "ten incidents with blocking cmdlines and a hung ReportDir end in time and leave few children" {
    configure ReportDir=/mnt/frozen/reports
    jobs=()
    for i in $(seq 10); do jobs+=("$(submit "lab-load mmlock 0 /mnt/frozen/$i")"); done
    wait_for 180 g '[ $(cat /work/*.out | grep -c ready) = 10 ]'
    g 'lab freeze; touch /work/go'
    wait_for 90 blocked lab-load 20
    pid=$(g 'grep -lsx lab-load /proc/[0-9]*/comm | head -n 1 | cut -d/ -f3')
    equals "$(g "timeout -s KILL 2 cat /proc/$pid/cmdline; echo \$?" 2>/dev/null)" 137

    g scancel "${jobs[0]}"
    seconds=$(g lab time_hook)
    between "$seconds" 0 20
    for job in "${jobs[@]:1}"; do
        g scancel "$job"
        wait_for 120 g "ls /run/stepfence/incidents/*-$job.lab/threads.txt"
    done
    wait_for 180 is_down
    left=$(g "lab threads | grep -c '^D stepfence'")
    measured "$CELL: the hook took $seconds s; $left children are stuck after ten incidents"
    between "$left" 1 8
}

# bats test_tags=full:trixie-v2
@test "an earlier reason is shown, put back, and never resumed" {
    configure AutoResume=yes
    job=$(stuck_job)
    g "scontrol update nodename=lab state=drain reason='DIMM B2; was: fine'; scancel $job"
    reason_restored FS
    wait_for 60 reason_is "report=[0-9T]+-$job; was: DIMM B2; was: fine$"
    g lab thaw
    wait_for 60 reason_is '^DIMM B2; was: fine$'
    stays 8 node_is '.*DRAIN'
}

# bats test_tags=bookworm-v1
@test "with AutoResume, a node that only we drained is resumed if the site's check passes" {
    put /usr/local/bin/check $'#!/bin/sh\njq -e .cleared && [ ! -e /work/sick ]'
    configure AutoResume=yes ResumeCheckProgram=/usr/local/bin/check
    job=$(stuck_job)
    g scancel "$job"
    reason_restored FS
    g lab thaw
    wait_for 90 action_is "$job" 'resumed once it had cleared'
    wait_for 90 node_is IDLE

    job=$(stuck_job)
    g "touch /work/sick; scancel $job"
    wait_for 150 is_down
    g lab thaw
    wait_for 90 action_is "$job" 'Not resumed: /usr/local/bin/check exited with status 1, after it had printed'
    reason_is '^Kill task failed:OK '
    is_down
}
