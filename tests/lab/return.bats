#!/usr/bin/env bats
# The end of an incident: when the node is resumed, and which reason it is left with.
load helpers

downed_for_stuck_job() {
    job=$(stuck_job)
    g scancel "$job"
    wait_for 90 is_down
    reason_restored FS
}

# The lab cannot make a job so large that the capture runs out of time. A task that arrives later is missed just the same.
@test "a task that the capture did not list keeps the incident open" {
    configure AutoResume=yes
    g lab device
    downed_for_stuck_job
    g 'fsfreeze -f /mnt/slow
        step=$(grep -rlx --include=cgroup.procs "$(pgrep -ox touch)" /sys/fs/cgroup | grep step_batch)
        sh -c "for list in $(echo $step); do echo \$\$ >\$list; done; exec mkdir /mnt/slow/new" >/dev/null 2>&1 &'
    wait_for 30 blocked mkdir
    g lab thaw
    stays 20 is_down
    incident_has "$job" '.state == "open"'
    g fsfreeze -u /mnt/slow
    wait_for 90 action_is "$job" 'resumed once it had cleared'
}

# bats test_tags=trixie-v2
@test "a step that sticks while ResumeCheckProgram runs keeps the node out of service" {
    put /usr/local/bin/check $'#!/bin/sh\n[ ! -e /work/2 ] || exit 0\nfsfreeze -f /mnt/frozen; touch /work/2; sleep 20'
    configure AutoResume=yes ResumeCheckProgram=/usr/local/bin/check
    g lab freeze
    job=$(submit 'for step in 1 2; do srun --overlap lab-strand /work/$step & done; sleep 600')
    g touch /work/1
    reason_restored FS
    g lab thaw
    wait_for 120 incidents_are 2
    wait_for 90 reason_is "^Kill task failed:FS job=$job.* report=$(incident "$job" .id)(; was: unknown)?$"
    stays 15 is_drained_only
    lacks 'resumed once' syslog
}

@test "after scontrol reboot and a real reboot, the node's tag is OK and the history is true" {
    g lab rebootable
    downed_for_stuck_job
    has_all_evidence "$job"
    g scontrol reboot lab
    wait_for 90 g test -e /work/rebooting
    reason_is ' : reboot issued$'
    really_reboot
    wait_for 120 reason_is "^Kill task failed:OK job=$job.batch gone with a reboot "
    wait_for 30 action_is "$job" 'Downed. The node waits to be resumed.'
}

@test "AutoResume leaves a node that is to be powered down" {
    g lab set SuspendProgram=/bin/true ResumeProgram=/bin/true SuspendTime=9999
    configure AutoResume=yes
    neighbour=$(neighbour_job)
    job=$(stuck_job)
    g scancel "$job"
    reason_restored FS
    g scontrol update nodename=lab state=power_down_asap
    g lab thaw
    wait_for 90 action_is "$job" 'Not resumed: the node is to be powered down.'
    node_is '.*DRAIN.*'
    job_is "$neighbour" RUNNING
}

@test "a clock that is set back does not shorten an incident" {
    downed_for_stuck_job
    g "date -s '-2 minutes' >/dev/null; lab thaw"
    wait_for 60 reason_is '^Kill task failed:OK .* cleared after [1-9][0-9]s;'
    matches "$(g stepfence report "$job")" 'Cleared [1-9][0-9]s after'
}
