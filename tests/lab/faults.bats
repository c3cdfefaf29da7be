#!/usr/bin/env bats
# Faults of our own, and around us, in the middle of an incident.
load helpers

# The node is only drained while this job runs, and downed once it has finished.
neighbour_finishes() {
    wait_for 90 reason_is '^Kill task failed:FS '
    is_drained_only
    g touch /work/release
    wait_for 120 is_down
    job_is "$1" COMPLETED
}

# bats test_tags=bookworm-v2
@test "with the hook killed mid-capture, the watcher killed after it, and NotifyProgram hung, nothing is lost" {
    put /usr/local/bin/notify $'#!/bin/sh\nexec sleep 999'
    configure NotifyProgram=/usr/local/bin/notify
    neighbour=$(neighbour_job)
    job=$(stuck_job)
    g "scancel $job; timeout 120 sh -c 'until ls /run/stepfence/incidents/*/threads.txt; do sleep 0.1; done' >/dev/null 2>&1
        pkill -9 'stepfence-(unkil|fence|watch)'"
    neighbour_finishes "$neighbour"
    has_all_evidence "$job"
    reason_restored FS
    equals "$(incident_count)" 1
    wait_for 90 syslog_has 'notify did not end within 30 s and was killed'
}

@test "with a full disk the node is fenced, and the evidence follows when there is room" {
    g 'mkdir /var/log/stepfence; mount -t tmpfs -o size=4m,mode=700 none /var/log/stepfence; cat /dev/zero >/var/log/stepfence/full; true'
    neighbour=$(neighbour_job)
    job=$(stuck_job)
    g scancel "$job"
    neighbour_finishes "$neighbour"
    wait_for 30 syslog_has 'No space left on device'
    g rm /var/log/stepfence/full
    wait_for 90 g "test -e /var/log/stepfence/*-$job/threads.txt"
    has_all_evidence "$job"
}

@test "a requeued job that sticks again gets a new incident" {
    job=$(stuck_job --requeue)
    g scontrol requeue "$job"
    wait_for 150 is_down
    reason_restored FS
    g "scontrol update nodename=lab state=resume; systemctl restart slurmd; scontrol release $job; scontrol update jobid=$job starttime=now; true"
    wait_for 200 blocked touch 2
    g scancel "$job"
    wait_for 120 incidents_are 2
    wait_for 150 is_down
    contains "$(g stepfence report "$job")" "hold it with 'scontrol hold $job'."
}

@test "the cgroup that an earlier incident left behind is no neighbour, and harms no later job" {
    earlier=$(stuck_job)
    g scancel "$earlier"
    wait_for 150 is_down
    reason_restored FS
    g 'scontrol update nodename=lab state=resume; systemctl restart slurmd'
    neighbour=$(neighbour_job)
    job=$(stuck_job)
    g scancel "$job"
    neighbour_finishes "$neighbour"
    contains "$(g 'cat /proc/$(pgrep -ox touch)/cgroup')" step_batch
    has_all_evidence "$earlier"
    has_all_evidence "$job"
}

@test "with ReportDir hung the node is fenced, and the evidence follows when it answers" {
    configure ReportDir=/mnt/frozen/reports
    neighbour=$(neighbour_job)
    job=$(stuck_job)
    g scancel "$job"
    neighbour_finishes "$neighbour"
    g lab thaw
    wait_for 120 g "jq -e '.state == \"cleared\"' /mnt/frozen/reports/*-$job/incident.json"
    contains "$(g "cat /mnt/frozen/reports/*-$job/threads.txt")" percpu_rwsem_wait
}

@test "with the hook and the watcher killed at every stage, the incident runs its course and the neighbour finishes" {
    put /usr/local/bin/notify $'#!/bin/sh\ncat >>/var/log/notified'
    configure NotifyProgram=/usr/local/bin/notify
    neighbour=$(neighbour_job)
    job=$(stuck_job)
    g "scancel $job
        for stage in '\"state\": \"open\"' '\"action\": \"drained\"' '\"survivors\"' 'not downed'; do lab kill_when \"\$stage\" || exit; done"
    wait_for 90 reason_is "^Kill task failed:FS job=$job.batch "
    is_drained_only
    g "touch /work/release; lab kill_when '\"killed\": [1-9]'"
    wait_for 150 is_down
    job_is "$neighbour" COMPLETED
    has_all_evidence "$job"
    # With slurmctld stopped, the incident waits at this stage until the kill has come.
    g "pkill -STOP -x slurmctld; lab thaw; lab kill_when '\"state\": \"cleared\"'; killed=\$?; pkill -CONT -x slurmctld; exit \$killed"
    wait_for 60 reason_is '^Kill task failed:OK '
    wait_for 60 g '[ -z "$(ls /run/stepfence/incidents)" ]'
    equals "$(incident_count)" 1
    equals "$(g cat /var/log/notified | jq -r .event | grep ^incident | uniq | xargs)" 'incident_opened incident_cleared'
}

@test "with the hook killed before it has done anything, the watcher opens the incident" {
    put /usr/local/bin/dies $'#!/bin/sh\nkill -9 $$'
    g lab set UnkillableStepProgram=/usr/local/bin/dies
    watch_closely
    job=$(stuck_job)
    g scancel "$job"
    wait_for 120 is_down
    wait_for 60 reason_is "^Kill task failed:FS job=$job.batch "
    has_all_evidence "$job"
    equals "$(incident "$job" .trigger)" watcher
}

@test "a job that has used up its memory when the hook starts is fenced with full evidence" {
    watch_closely RecheckInterval=10
    neighbour=$(neighbour_job)
    g lab freeze
    # What a job puts in /dev/shm is charged to it, and no kill gives it back.
    job=$(submit 'lab-strand; exec cat /dev/zero >/dev/shm/fill' --mem=48)
    wait_for 150 reason_is "^Kill task failed:FS job=$job.batch "
    between "$(g stat -c %s /dev/shm/fill)" $((32 << 20)) $((48 << 20))
    matches "$(g dmesg)" "Memory cgroup out of memory"
    has_all_evidence "$job"
    measured "$CELL: with no memory left, the $(incident "$job" .trigger) opened the incident"
    g "touch /work/release; scancel $job"
    wait_for 150 is_down
    job_is "$neighbour" COMPLETED
}

@test "an incident that is open at a reboot keeps its evidence, and clears afterwards" {
    job=$(stuck_job)
    g scancel "$job"
    wait_for 150 is_down
    reason_restored FS
    has_all_evidence "$job"
    # The controller would be on another host, and outlive this one.
    g 'systemctl stop slurmctld; sync -f /var'
    guest_reset
    g "date -s @$(date +%s) >/dev/null; systemctl start munge slurmctld slurmd"
    wait_for 120 reason_is "^Kill task failed:OK job=$job.batch gone with a reboot .*cause was localfs"
    node_is '(DOWN|IDLE)\+DRAIN'
    wait_for 30 g "jq -e '.rebooted and .state == \"cleared\"' /var/log/stepfence/*-$job/incident.json"
    has_all_evidence "$job"
    equals "$(incident_count)" 1
}

# bats test_tags=trixie-v2
@test "a job over two nodes that is stuck on one costs only that node, and only once the job has ended" {
    g 'lab more_nodes other; lab freeze'
    put /work/task $'#!/bin/sh\n[ $SLURMD_NODENAME != other ] || lab-strand'
    job=$(submit 'srun /work/task & LOAD_AFTER=/work/release LOAD_EXIT=1 lab-load forks 1' -N2)
    NODE=other reason_restored FS
    NODE=other is_drained_only
    action_is "$job" 'the job still runs'
    job_is "$job" RUNNING
    neighbour=$(OWNER=bob submit 'sleep 600' -w lab)
    wait_for 60 job_is "$neighbour" RUNNING
    g touch /work/release
    NODE=other wait_for 120 is_down
    wait_for 30 job_is "$job" COMPLETED
    node_is MIXED
    job_is "$neighbour" RUNNING
    equals "$(incident_count) $(incident "$job" .node)" '1 other'
}

@test "a job that sticks while /run is full is fenced, with a report, once there is room" {
    watch_closely
    job=$(submit 'touch /work/started; while :; do echo line; sleep 1; done' -o /mnt/frozen/out)
    wait_for 60 g test -e /work/started
    g lab freeze
    wait_for 30 blocked slurm_script
    g "cat /dev/zero >/run/full; scancel $job"
    stays 60 job_is "$job" COMPLETING
    g rm /run/full
    wait_for 150 is_down
    has_all_evidence "$job"
    incidents_are 1
}

# While /run is full, the hook of an extern step that is late would write a second report.
with_only_the_batch_steps_hook() { g 'lab unplug; lab set PrologFlags='; }

@test "a hook that finds /run full still writes its report, and the watcher takes the incident up later" {
    with_only_the_batch_steps_hook
    job=$(stuck_job)
    g "cat /dev/zero >/run/full; scancel $job"
    wait_for 90 g "grep -q percpu_rwsem_wait /var/log/stepfence/*-$job/report.txt"
    wait_for 60 reason_is '^Kill task failed'
    g rm /run/full
    wait_for 150 is_down
    wait_for 60 reason_is "^Kill task failed:FS job=$job.batch "
    has_all_evidence "$job"
    incidents_are 1
    prints_nothing g 'find /var/log/stepfence -name ".run*"'
}

@test "ReportDir holds only plain files, and so can be copied" {
    job=$(stuck_job)
    g scancel "$job"
    has_all_evidence "$job"
    wait_for 10 g 'rm -rf /tmp/copy; cp -rL /var/log/stepfence /tmp/copy'
    prints_nothing g 'find /var/log/stepfence ! -type f ! -type d'
}

@test "a report that was written while /run was full keeps its stacks when the tasks end first" {
    with_only_the_batch_steps_hook
    job=$(stuck_job)
    g "cat /dev/zero >/run/full; scancel $job"
    wait_for 90 g "grep -q percpu_rwsem_wait /var/log/stepfence/*-$job/report.txt"
    g lab thaw
    wait_for 60 g "! lab stepd $job.batch"
    g rm /run/full
    wait_for 90 reason_is "^Kill task failed:OK job=$job.batch .*cause was localfs"
    contains "$(g stepfence report "$job")" percpu_rwsem_wait
}

@test "an incident clears while a later run of its job works in the same cgroup" {
    g lab freeze
    job=$(submit '[ -z "$SLURM_RESTART_COUNT" ] || exec sleep 900; exec touch /mnt/frozen/file' --requeue)
    wait_for 60 blocked touch
    g scontrol requeue "$job"
    wait_for 150 is_down
    reason_restored FS
    g "scontrol update nodename=lab state=resume; systemctl restart slurmd; scontrol release $job; scontrol update jobid=$job starttime=now; true"
    wait_for 200 g 'pgrep -u alice -x sleep'
    g lab thaw
    wait_for 30 incident_has "$job" '.state == "cleared"'
    job_is "$job" RUNNING
}
