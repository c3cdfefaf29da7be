#!/usr/bin/env bats
# Completing Slurm's kill and freeing a killed job's own FUSE mount, and all that must be left alone.
load helpers

SELF_SERVED='unshare -Urm lab-fuse self'

# From 24.05 to 25.05.0, an extern step that ends just as KillWait does can deadlock in step_terminate_monitor_stop(),
# and Slurm then drains the node by itself. So those versions run these scenarios without an extern step.
with_slurms_timers() {
    slurm_is_before 24.05 || ! slurm_is_before 25.11 || set -- PrologFlags= "$@"
    g lab set KillWait=30 UnkillableStepTimeout=60 "$@"
}

never_drained() { lacks 'Kill task failed' g cat /var/log/slurm/slurmctld.log; }
serving() { equals "$(job_output "$1" | grep -c serving)" "$2"; }
record_of() { g 'cat /var/log/stepfence/jobs/*' | jq -s -c "map(select(.job_id == $1) | $2)"; }
record_is() { equals "$(record_of "$1" "$2")" "$3"; }
untouched() { lacks 'has aborted' syslog && lacks "completes Slurm's kill" syslog; }

ends_without_drain() {
    local start=$SECONDS
    g scancel "$1"
    wait_for 120 job_is "$1" CANCELLED
    measured "$CELL: job $1 had gone $((SECONDS - start)) s after scancel"
    never_drained
    incidents_are 0
}

# bats test_tags=trixie-v2,full:bookworm-v2
@test "a job that serves its own FUSE mount on three nodes is cancelled, and no node is drained" {
    with_slurms_timers
    g lab more_nodes n1 n2
    job=$(submit "srun $SELF_SERVED" -N3)
    wait_for 90 serving "$job" 3
    ends_without_drain "$job"
    equals "$(syslog | grep -c 'has aborted FUSE connection')" 3
    wait_for 30 record_is "$job" '.fuse_aborts | select(. > 0)' '[1,1,1]'
}

@test "a requeued job that ignores SIGTERM has its mount freed in time too" {
    with_slurms_timers
    job=$(submit "trap '' TERM; exec $SELF_SERVED" --requeue)
    wait_for 60 serving "$job" 1
    g scontrol requeuehold "$job"
    wait_for 120 job_is "$job" PENDING
    syslog_has 'has aborted FUSE connection'
    never_drained
}

@test "twelve jobs that serve their own mounts are freed in one round" {
    with_slurms_timers
    job=$(submit "exec $SELF_SERVED" --array=1-12 --mem=40M -o /work/array.out --open-mode=append)
    wait_for 180 serving array 12
    g scancel "$job"
    wait_for 120 queue_is_empty
    equals "$(g "journalctl -q -t stepfence -g 'has aborted' -o json" | jq -s 'length, (map(._PID) | unique | length <= 3)' | xargs)" '12 true'
    never_drained
}

@test "with ReadKernel=no nothing is aborted, and syslog has the command" {
    with_slurms_timers KillWait=5
    configure ReadKernel=no
    job=$(submit "exec $SELF_SERVED")
    wait_for 60 serving "$job" 1
    g scancel "$job"
    wait_for 45 syslog_has 'cannot tell who serves a FUSE mount'
    untouched
    g "$(syslog | grep -om 1 'echo 1 >/sys/fs/fuse/connections/[0-9]*/abort')"
    wait_for 30 job_is "$job" CANCELLED
    never_drained
}

# bats test_tags=bookworm-v1
@test "the abort spares the mounts of the owner's other job, of her login session and of the site" {
    with_slurms_timers
    g 'mksquashfs /etc/slurm /work/image -quiet >/dev/null; mkdir -m 777 /work/job /work/login /work/site
        squashfuse -o allow_other /work/image /work/site'
    as alice 'squashfuse /work/image /work/login'
    other=$(submit 'squashfuse /work/image /work/job; echo serving; sleep 900')
    wait_for 60 serving "$other" 1
    job=$(submit "exec $SELF_SERVED 7</work/job/slurm.conf 8</work/login/slurm.conf 9</work/site/slurm.conf")
    wait_for 60 serving "$job" 1
    # Each of the three daemons now has a request waiting, as the job's own mount will have.
    g pkill -STOP -x squashfuse
    for mount in job login site; do in_background alice "cat /work/$mount/cgroup.conf >/work/$mount.read"; done
    g scancel "$job"
    wait_for 90 syslog_has 'has aborted FUSE connection'
    g pkill -CONT -x squashfuse
    wait_for 60 job_is "$job" CANCELLED
    for mount in job login site; do as alice "cmp /work/$mount/cgroup.conf /work/$mount.read"; done
    equals "$(syslog | grep -c 'has aborted FUSE connection')" 1
    never_drained
}

@test "a job that runs squashfuse and sshfs on three nodes is cancelled while both hang, and no node is drained" {
    with_slurms_timers
    g 'lab more_nodes n1 n2; mksquashfs /etc/slurm /work/image -quiet >/dev/null'
    put /work/task '#!/bin/bash
mkdir "/work/$SLURMD_NODENAME" && cd "/work/$SLURMD_NODENAME" && mkdir squash ssh
squashfuse /work/image squash && sshfs lab:/tmp ssh && exec 8<squash/slurm.conf 9>ssh/"$SLURMD_NODENAME" && echo serving
until [ -e /work/go ]; do sleep 1; done
cat squash/cgroup.conf & echo data >&9'
    job=$(submit 'srun /work/task' -N3)
    wait_for 150 serving "$job" 3
    g 'pkill -STOP -x squashfuse; pkill -STOP -x ssh; touch /work/go; sleep 4'
    ends_without_drain "$job"
}

@test "nothing is aborted or killed in a running job, whatever it does to its own processes" {
    watch_closely
    job=$(submit "for i in \$(seq 12); do sleep 900 & done; $SELF_SERVED & srun --overlap $SELF_SERVED & sleep 900")
    wait_for 90 serving "$job" 2
    as alice 'pkill -KILL -x lab-fuse; pkill -STOP -x sleep'
    wait_for 90 has_finding "$job" stuck
    contains "$(evidence_of "$job" stuck)" /abort
    stays 30 job_is "$job" RUNNING
    untouched
    never_drained
    equals "$(g pgrep -cx sleep -u alice)" 13
}

@test "with FuseAction=report nothing is aborted, and a user's own mount drains the node but never downs it" {
    configure FuseAction=report RebootCauses=fuse RebootAfter=0
    job=$(submit "exec $SELF_SERVED")
    wait_for 60 serving "$job" 1
    g scancel "$job"
    wait_for 120 action_is "$job" 'waits for a mount that a user may have made'
    stays 20 is_drained_only
    untouched
    command=$(g stepfence report "$job" | grep -o 'echo 1 >/sys/fs/fuse/connections/[0-9]*/abort')
    g "$command"
    wait_for 60 reason_is '^Kill task failed:OK '
}

# bats test_tags=bookworm-v2
@test "a preempted job gets all of its grace time" {
    g "echo 'PartitionName=low Nodes=ALL PriorityTier=0 GraceTime=50' >>/etc/slurm/slurm.conf
        lab set PreemptType=preempt/partition_prio PreemptMode=CANCEL KillWait=5 UnkillableStepTimeout=30"
    watch_closely
    put /work/task "#!/bin/bash
trap 'date +%s >>/work/warned' TERM
for i in \$(seq 12); do (trap '' TERM; exec sleep 900) & done
while :; do date +%s >/work/now && mv /work/now /work/alive; sleep 1; done"
    # The warning kills the first step, which then hangs in its exit, and so the watcher asks slurmctld about the job.
    job=$(submit "trap '' TERM; srun --overlap env --default-signal $SELF_SERVED & srun --overlap /work/task" -p low -c16 --mem=200)
    wait_for 60 serving "$job" 1
    OWNER=bob submit true
    wait_for 60 g test -e /work/warned
    stays 35 untouched
    equals "$(g pgrep -cf '^sleep.900')" 12
    wait_for 150 job_is "$job" PREEMPTED
    between $(($(g cat /work/alive) - $(g head -n 1 /work/warned))) 48 120
    syslog_has 'has aborted FUSE connection'
}

@test "a step that dumps core is left to it" {
    with_slurms_timers KillWait=5 UnkillableStepTimeout=300
    g lab slow_cores
    job=$(submit 'ulimit -c unlimited; trap "" TERM; for i in $(seq 12); do sleep 900 & done; lab-load crash 100; wait' --propagate=NONE)
    wait_for 90 g pgrep -x slow-core
    g scancel "$job"
    stays 30 untouched
    g 'grep -qs "^CoreDumping:.1" /proc/[0-9]*/status'
}

# bats test_tags=trixie-v2,bookworm-v1
@test "the kill is completed for a slurmstepd that cannot act, and spares it, the neighbour and the epilog" {
    put /usr/local/bin/epilog $'#!/bin/sh\nsleep 5; touch /work/epilog.$SLURM_JOB_ID'
    with_slurms_timers KillWait=5 Epilog=/usr/local/bin/epilog
    neighbour=$(neighbour_job)
    job=$(submit 'for i in $(seq 20); do sleep 900 & done; echo started; wait')
    wait_for 60 output_has "$job" started
    stepd=$(g lab stepd "$job.batch")
    g "kill -STOP $stepd; scancel $job"
    wait_for 60 syslog_has "completes Slurm's kill"
    wait_for 10 prints_nothing g "ps -u alice -o stat= | grep -v Z || true"
    g kill -CONT "$stepd"
    wait_for 60 job_is "$job" CANCELLED
    g test -e "/work/epilog.$job"
    job_is "$neighbour" RUNNING
    never_drained
    wait_for 30 record_is "$job" .kill_completed '[true]'
}

@test "the kill is completed while slurmstepd keeps the job's lock" {
    with_slurms_timers KillWait=5
    job=$(submit 'for i in $(seq 20); do sleep 900 & done; echo started; wait')
    wait_for 60 output_has "$job" started
    stepd=$(g lab stepd "$job.batch")
    g "sleep 3; lab hold_job_lock $job; kill -STOP $stepd; scancel $job"
    wait_for 60 syslog_has "completes Slurm's kill"
    wait_for 10 prints_nothing g "ps -u alice -o stat= | grep -v Z || true"
}

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "a fork bomb of 2,500 processes at a 500 MB limit is cancelled, and the node stays in service" {
    with_slurms_timers
    job=$(submit 'LOAD_AFTER=/work/go exec lab-load bomb 0' --mem=500M)
    wait_for 60 g pgrep -x lab-load
    # Once the bomb is at its memory limit, an emulated guest can take many minutes for a new command.
    read -r processes seconds < <(g "timeout 900 chrt -f 1 lab cancel_bomb $job 2500")
    measured "$CELL: the bomb had $processes processes, and they had gone $seconds s after scancel"
    between "$processes" 2500 9999
    wait_for 120 job_is "$job" CANCELLED
    never_drained
    incidents_are 0
    node_is 'IDLE(.NOT_RESPONDING)?'
}
