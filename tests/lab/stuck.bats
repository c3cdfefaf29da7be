#!/usr/bin/env bats
# Jobs that will not end where Slurm's hook never runs.
load helpers

# bats test_tags=trixie-v2
@test "a stopped slurmstepd of a cancelled job is named, and of a running job is left alone" {
    watch_closely RecheckInterval=10
    job=$(neighbour_job)
    g "kill -STOP \$(lab stepd $job.batch)"
    stays 25 node_is MIXED
    g scancel "$job"
    wait_for 120 reason_is "^Kill task failed:STP job=$job.batch slurmstepd is stopped "
    wait_for 60 is_down
    contains "$(evidence_of "$job" stuck)" 'slurmstepd holds it'
    matches "$(g stepfence report "$job")" 'SURVIVORS +[1-9][0-9]* threads? in [1-9]'
}

slow_epilog() {
    put /etc/slurm/epilog $'#!/bin/sh\nuntil [ -e /work/release ]; do sleep 1; done'
    g lab set Epilog=/etc/slurm/epilog
    watch_closely "$@"
    job=$(submit true)
}

# bats test_tags=bookworm-v2
@test "an epilog past EpilogGrace drains the node, and never downs it" {
    slow_epilog EpilogGrace=8
    wait_for 90 reason_is "^Kill task failed:EPI job=$job.epilog the epilog has not ended"
    stays 10 is_drained_only
    g touch /work/release
    wait_for 60 reason_is '^Kill task failed:OK '
}

@test "without EpilogGrace a long epilog is only reported" {
    slow_epilog
    wait_for 90 has_finding "$job" stuck
    contains "$(evidence_of "$job" stuck)" 'its epilog'
    stays 10 node_is 'IDLE\+COMPLETING'
    equals "$(incident_count)" 0
    g touch /work/release
    wait_for 30 nothing_left
}

# bats test_tags=trixie-v2
@test "a cancelled job whose output is on the hung filesystem is fenced with full evidence" {
    watch_closely
    job=$(submit 'touch /work/started; while :; do echo line; sleep 1; done' -o /mnt/frozen/out)
    wait_for 60 g test -e /work/started
    g lab freeze
    wait_for 30 blocked slurm_script
    g scancel "$job"
    wait_for 150 is_down
    wait_for 30 reason_is "^Kill task failed:FS job=$job.batch .* in percpu_rwsem_wait"
    has_all_evidence "$job"
    threads=$(incident_file "$job" threads.txt)
    contains "$threads" 'state D wchan percpu_rwsem_wait name slurm_script'
    # From 26.05 slurmstepd names its threads.
    matches "$threads" 'state D wchan [a-z_]+ name (slurmstepd|worker)'
    contains "$(incident_file "$job" sysrq-w.txt)" slurm_script
}

# bats test_tags=bookworm-v1
@test "a step in D that is cancelled alone drains the node, and its job runs on" {
    watch_closely
    g lab freeze
    job=$(submit 'srun touch /mnt/frozen/file & sleep 600')
    wait_for 60 blocked touch
    g scancel "$job.0"
    wait_for 120 reason_is "^Kill task failed:[A-Z]+ job=$job.0 1 task in percpu_rwsem_wait"
    stays 8 is_drained_only
    job_is "$job" RUNNING
    action_is "$job" 'the job still runs'
}

@test "a cancelled job whose own task is in D is fenced and explained, with or without the hook" {
    watch_closely
    g lab freeze
    job=$(submit 'exec touch /mnt/frozen/file')
    wait_for 60 blocked touch
    g scancel "$job"
    wait_for 150 is_down
    wait_for 60 reason_is "^Kill task failed:FS job=$job.batch 1 task in percpu_rwsem_wait "
    has_all_evidence "$job"
    wait_for 30 queue_is_empty
    measured "Slurm $(slurm_series): the $(incident "$job" .trigger) opened the incident"
    slurm_is_before 26.05 || equals "$(incident "$job" .trigger)" watcher
}

# Submits a job whose step 0 sleeps, and has a tracer outside that step hold the task.
traced_job() {
    job=$(submit 'srun sleep 601 & sleep 600')
    wait_for 60 g "pgrep -f '^[^ ]*sleep 601'"
    in_background alice "LOAD_NAME=tracer lab-load trace \$(pgrep -f '^[^ ]*sleep 601')"
    wait_for 30 output_has alice 'trace got 1'
}

# bats test_tags=bookworm-v1
@test "a cancelled step that a tracer holds is a finding that names the tracer, and drains nothing" {
    watch_closely
    traced_job
    g scancel "$job.0"
    wait_for 120 has_finding "$job" stuck
    contains "$(evidence_of "$job" stuck)" "tracer (pid $(g pgrep -x tracer))"
    stays 10 node_is MIXED
    incidents_are 0
}

@test "where Slurm drains the node for a task that a tracer holds, the node is never downed" {
    slurm_is_before 26.05 || skip "Slurm $(slurm_series) runs no hook for a cancelled task"
    traced_job
    g scancel "$job"
    reason_restored
    wait_for 60 queue_is_empty
    stays 20 is_drained_only
    reason_is '^Kill task failed:TRC '
    contains "$(g stepfence report "$job")" "tracer (pid $(g pgrep -x tracer))"
}
