#!/usr/bin/env bats
# The hook and the watcher, on tasks that really cannot be killed.
load helpers

# bats test_tags=trixie-v2,bookworm-v1,full:bookworm-v2
@test "a stuck job alone on its node downs it, with our reason and the evidence" {
    put /usr/local/bin/notify $'#!/bin/sh\ncat >>/var/log/notified'
    configure NotifyProgram=/usr/local/bin/notify
    job=$(stuck_job)
    g scancel "$job"
    wait_for 150 is_down
    wait_for 10 job_is "$job" CANCELLED
    reason_restored
    stays 25 reason_is "^Kill task failed:[A-Z]+ job=$job.batch 1 task in percpu_rwsem_wait .*report=[0-9T]+-$job$"
    is_down

    threads=$(incident_file "$job" threads.txt)
    matches "$threads" "cgroup [^ ]*/step_batch[^=]*state D wchan percpu_rwsem_wait name touch"
    contains "$threads" 'mnt_want_write+0x'
    contains "$threads" 'name slurmstepd'
    matches "$(incident_file "$job" sysrq-w.txt)" 'task:touch +state:D'
    contains "$(incident_file "$job" kernel-log.txt)" 'Linux version'
    matches "$(incident_file "$job" report.txt)" '1  D  touch  percpu_rwsem_wait < '
    prints_nothing g "sed '/slurmstepd\\|error:/d' /work/$job.out"
    lacks stepfence- job_output "$job"
    lacks percpu job_output "$job"
    contains "$(as alice 'stepfence report' 2>&1)" 'for root only'

    g lab thaw
    wait_for 60 reason_is '^Kill task failed:OK '
    is_down
    wait_for 30 g "[ \$(wc -l </var/log/notified) = 3 ]"
    equals "$(g cat /var/log/notified | jq -r '"\(.event) \(.job_id)"' | sort | xargs)" "incident_cleared $job incident_opened $job node_downed $job"
    wait_for 30 g '[ -z "$(ls /run/stepfence/incidents)" ]'
    matches "$(g stepfence report)" "-$job +lab +cleared"
}

# bats test_tags=full:trixie-v2,full:bookworm-v2,full:bookworm-v1
@test "with a neighbour the node is drained, and downed only once the neighbour has finished" {
    neighbour=$(neighbour_job)
    job=$(stuck_job)
    g scancel "$job"
    reason_restored
    stays 6 is_drained_only
    action_is "$job" "Drained, not downed: job $neighbour runs here."
    g touch /work/release
    wait_for 150 is_down
    job_is "$neighbour" COMPLETED
    wait_for 60 reason_is "job=$job.batch"
}

quiet_neighbour_holds_off_down() {
    configure RecheckInterval=5
    job=$(stuck_job)
    g scancel "$job"
    reason_restored
    stays 15 is_drained_only
    job_is "$neighbour" "$1"
    g scancel "$neighbour"
    wait_for 150 is_down
}

start_idle_salloc() {
    neighbour=$(as bob 'salloc --no-shell' 2>&1 | sed -n 's/.*Granted job allocation //p')
}

@test "an idle salloc is a neighbour" {
    start_idle_salloc
    quiet_neighbour_holds_off_down RUNNING
}

# bats test_tags=trixie-v2
@test "an idle salloc is a neighbour without PrologFlags=Contain" {
    g lab set PrologFlags=
    start_idle_salloc
    quiet_neighbour_holds_off_down RUNNING
}

@test "a suspended job is a neighbour" {
    neighbour=$(neighbour_job)
    g scontrol suspend "$neighbour"
    quiet_neighbour_holds_off_down SUSPENDED
}

# bats test_tags=full:bookworm-v2
@test "a suspended job with nothing on the node is a neighbour without PrologFlags=Contain" {
    g lab set PrologFlags=
    start_idle_salloc
    g scontrol suspend "$neighbour"
    quiet_neighbour_holds_off_down SUSPENDED
}

@test "a node that the administrator resumes is left alone" {
    neighbour=$(neighbour_job)
    job=$(stuck_job)
    g scancel "$job"
    reason_restored
    g 'scontrol update nodename=lab state=resume; touch /work/release'
    wait_for 60 action_is "$job" 'Someone has since resumed it'
    g lab thaw
    wait_for 30 incident_has "$job" '.state == "cleared"'
    stays 6 node_is IDLE
    lacks 'Kill task failed:OK' g cat /var/log/slurm/slurmctld.log
}

@test "someone else's reason is left alone" {
    neighbour=$(neighbour_job)
    job=$(stuck_job)
    g scancel "$job"
    reason_restored
    g "scontrol update nodename=lab reason='$(node_reason), ticket 7'; touch /work/release"
    wait_for 60 action_is "$job" 'given it another reason'
    is_drained_only
    reason_is ', ticket 7$'
}

# bats test_tags=bookworm-v1
@test "NodeAction=drain never downs, and SysrqW=no sends no sysrq" {
    configure NodeAction=drain SysrqW=no
    job=$(stuck_job)
    g scancel "$job"
    reason_restored
    stays 10 is_drained_only
    action_is "$job" 'NodeAction=drain'
    lacks 'Show Blocked State' g dmesg
    contains "$(incident_file "$job" report.txt)" 'turned off by SysrqW=no'
}

@test "NodeAction=none takes the evidence and leaves the node to Slurm" {
    configure NodeAction=none
    job=$(stuck_job)
    g scancel "$job"
    wait_for 90 reason_is '^Kill task failed( \(.*\))?$'
    stays 10 reason_is '^Kill task failed( \(.*\))?$'
    is_drained_only
    lacks 'Kill task failed:' g cat /var/log/slurm/slurmctld.log
    contains "$(incident_file "$job" threads.txt)" percpu_rwsem_wait
}

@test "a step that leaves a stuck child in a job that still runs only drains the node" {
    g lab freeze
    job=$(submit 'srun lab-strand; LOAD_AFTER=/work/release LOAD_EXIT=1 lab-load forks 1')
    reason_restored
    wait_for 60 reason_is "job=$job.0 "
    stays 8 is_drained_only
    job_is "$job" RUNNING
    action_is "$job" 'the job still runs'
    g touch /work/release
    wait_for 150 is_down
    job_is "$job" COMPLETED
}

# bats test_tags=full:trixie-v2
@test "two stuck steps make one incident, and two stuck jobs make two and are not neighbours" {
    # From 26.05 the watcher opens the first job's, and has to do so within a minute of the other.
    slurm_is_before 26.05 || watch_closely
    g lab freeze
    first=$(submit 'srun --overlap touch /mnt/frozen/a & srun --overlap touch /mnt/frozen/b; wait')
    wait_for 60 blocked touch 2
    second=$(OWNER=bob stuck_job)
    g scancel "$first" "$second"
    wait_for 120 is_down
    wait_for 60 incident_has "$first" '(.steps | length) >= 2 and .evidence.waiting == 2 and (.partial | not)'
    equals "$(incident_count)" 2
    reason_restored
    equals "$(g dmesg | grep -c 'Show Blocked State')" 1
}

# The read of a FIFO misses its deadline just as a read on a host that stands still does.
@test "a capture in which a stack read has timed out is taken again" {
    job=$(stuck_job)
    g "pid=\$(pgrep -x touch); mkfifo /work/stack; mount --bind /work/stack /proc/\$pid/stack; scancel $job"
    g "timeout 90 sh -c 'until grep -rqs stack.timed.out /run/stepfence/incidents; do sleep 0.2; done' && umount -l /proc/\$(pgrep -x touch)/stack"
    wait_for 60 reason_is "^Kill task failed:FS job=$job.batch 1 task in percpu_rwsem_wait"
    incident_has "$job" '.evidence.waiting == 1 and (.evidence.missing | all(contains("stack") | not))'
}

# No real thread can be made to run at the very moment of a capture, so a copy of its status says that it does.
@test "a capture that finds the killed thread running is taken twice more before the node is downed" {
    configure ReadKernel=no
    job=$(stuck_job)
    pid=$(g pgrep -x touch)
    g scancel "$job"
    g "timeout 60 sh -c 'until grep -q ^ShdPnd:.*1..\$ /proc/$pid/status; do sleep 0.2; done'"
    g "sed 's/^State:.*/State:\tR (running)/' /proc/$pid/status >/work/status; mount --bind /work/status /proc/$pid/status"
    wait_for 150 is_down
    wait_for 30 g "test -s /var/log/stepfence/*-$job/threads-3.txt"
    verdicts=$(g "journalctl -t stepfence -o cat | grep -Eo 'job $job.batch: (Waiting|Stuck)' | cut -d' ' -f3 | xargs")
    equals "$verdicts" 'Waiting Waiting Stuck'
}

# bats test_tags=trixie-v2
@test "with slurmctld stopped the evidence is written in time, and the node is fenced on its return" {
    configure RecheckInterval=10
    job=$(stuck_job)
    g "scancel $job; until grep -q CANCELLED /work/$job.out; do sleep 0.2; done; systemctl stop slurmctld"
    seconds=$(g lab time_hook)
    measured "$CELL: the hook took $seconds s with slurmctld stopped"
    between "$seconds" 0 20
    contains "$(incident_file "$job" threads.txt)" percpu_rwsem_wait
    # The extern step cannot report its end, so its hook runs too, and may still be taking evidence.
    wait_for 20 incident_is_whole "$job"
    action_is "$job" 'keeps trying'
    g systemctl start slurmctld
    wait_for 120 is_down
    wait_for 60 reason_is "^Kill task failed:[A-Z]+ job=$job.batch"
}

@test "with ReturnToService=2 a node that we downed takes no new job" {
    g lab set ReturnToService=2
    job=$(stuck_job)
    g scancel "$job"
    wait_for 150 action_is "$job" Downed
    reason_restored
    g systemctl restart slurmd
    wait_for 60 node_is 'IDLE\+DRAIN'
    next=$(submit true)
    stays 10 job_is "$next" PENDING
    node_is 'IDLE\+DRAIN'
    wait_for 60 reason_is "job=$job.batch"
}

# bats test_tags=bookworm-v2
@test "the hook alone does all of its job, and its watcher leaves afterwards" {
    g lab unplug
    neighbour=$(neighbour_job)
    job=$(stuck_job)
    g scancel "$job"
    reason_restored
    is_drained_only
    contains "$(incident_file "$job" sysrq-w.txt)" touch
    g touch /work/release
    wait_for 150 is_down
    g lab thaw
    wait_for 60 reason_is '^Kill task failed:OK '
    wait_for 40 g '! pgrep stepfence'
}

# bats test_tags=bookworm-v1
@test "with a read-only ReportDir the node is fenced and the verdict goes to syslog" {
    g 'mkdir /var/log/stepfence; mount -t tmpfs -o ro,mode=700 none /var/log/stepfence'
    job=$(stuck_job)
    g scancel "$job"
    wait_for 150 is_down
    reason_restored
    matches "$(syslog)" "job $job.batch: Stuck in "
    syslog_has 'Read-only file system'
    contains "$(g stepfence report "$job")" percpu_rwsem_wait
}
