#!/usr/bin/env bats
# The end of an incident: when the node is resumed, and which reason it is left with.
load helpers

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

# bats test_tags=full:bookworm-v2
@test "after a DOWN, AutoResume waits for the job's epilog" {
    epilog_is 'touch /work/epilog; until [ -e /work/release ]; do sleep 1; done'
    configure AutoResume=yes
    downed_for_stuck_job
    g lab thaw
    wait_for 90 g test -e /work/epilog
    stays 30 is_down
    action_is "$job" "Not resumed: a job's slurmstepd or epilog has not ended."
    g touch /work/release
    wait_for 90 node_is IDLE
}

@test "AutoResume does not undo the drain that a failed epilog asks for" {
    epilog_is 'exit 1'
    configure AutoResume=yes
    downed_for_stuck_job
    g lab thaw
    wait_for 120 action_is "$job" "Not resumed: slurmd's log shows that a prolog or epilog has failed"
    node_is '.*DRAIN.*'
}

@test "with PrologFlags=RunInJob, AutoResume does not undo the drain that a neighbour's failed epilog asks for" {
    slurm_since 24.05
    epilog_is '[ "$SLURM_JOB_USER" != bob ]' PrologFlags=Contain,RunInJob
    configure AutoResume=yes
    neighbour_job
    job=$(stuck_job)
    g scancel "$job"
    reason_restored FS
    g touch /work/release
    wait_for 60 g 'grep -q "extern.* epilog failed" /var/log/slurm/slurmd.log'
    g lab thaw
    wait_for 120 action_is "$job" "Not resumed: slurmd's log shows that a prolog or epilog has failed"
}

@test "a ResumeCheckProgram that fails is quoted, and is tried again until it passes" {
    put /usr/local/bin/check $'#!/bin/sh\n[ -e /work/mended ] || { echo "fan 2 is slow"; exit 1; }'
    configure AutoResume=yes ResumeCheckProgram=/usr/local/bin/check
    record_events
    downed_for_stuck_job
    g lab thaw
    wait_for 120 action_is "$job" 'exited with status 1, after it had printed "fan 2 is slow"'
    is_down
    wait_for 30 events_have '.event == "resume_refused" and (.action_text | test("fan 2 is slow"))'
    g touch /work/mended
    wait_for 120 node_is IDLE
    wait_for 30 events_have '.event == "node_resumed"'
    equals "$(g cat /work/events | jq -r .event | grep -v '^incident\|^finding' | xargs)" 'node_downed resume_refused node_resumed'
}

@test "a reason that the administrator gives while a second job's hook runs is put back, and the node is not resumed" {
    configure AutoResume=yes
    second=$(OWNER=bob stuck_job)
    job=$(stuck_job)
    g scancel "$job"
    reason_restored FS
    g "scancel $second; lab hook; sleep 1.5; scontrol update nodename=lab state=drain reason='replace DIMM 3'"
    wait_for 60 g "sed -n '/reason set to: replace DIMM/,\$p' /var/log/slurm/slurmctld.log | grep -q 'reason set to: Kill task failed'"
    g lab thaw
    wait_for 120 reason_is '^replace DIMM 3$'
    stays 30 reason_is '^replace DIMM 3$'
    node_is '.*DRAIN.*'
}

@test "an earlier drain gets back its ResumeAfter, and an event of its own in slurmdbd" {
    slurm_since 23.02
    g 'lab database; lab restart'
    job=$(stuck_job)
    g scontrol update nodename=lab state=drain reason=repair resumeafter=7200
    resume_time() { date +%s -d "$(g scontrol show node lab | sed -n 's/.*ResumeAfterTime=\([^ ]*\).*/\1/p')"; }
    before=$(resume_time)
    g scancel "$job"
    wait_for 120 is_down
    g lab thaw
    wait_for 150 reason_is '^repair$'
    between "$(resume_time)" "$before" $((before + 30))
    open_event_is() { equals "$(g sacctmgr -nP show event format=end,reason | sed -n 's/^Unknown|\(..*\)/\1/p' | grep -v Cluster)" "$1"; }
    wait_for 60 open_event_is repair
}
