#!/usr/bin/env bats
# Many threads at once: a job under its cap, the node's reserve, and the limits that are not ours.
load helpers

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "a job with 15 idle steps starts 3,000 threads at once, eight times over, and is never refused" {
    g lab set UnkillableStepTimeout=120
    job=$(submit 'for i in $(seq 15); do srun -n1 --exact --mem=0 --overlap sleep 900 & done
        LOAD_AFTER=/work/go LOAD_EXIT=1 lab-load forks 1
        for i in $(seq 8); do LOAD_EXIT=1 lab-load threads 3000; done; echo finished; sleep 900' -n16 --mem=0)
    wait_for 240 g '[ $(pgrep -u alice -cx sleep) = 15 ]'
    g touch /work/go
    wait_for 400 output_has "$job" finished
    equals "$(job_output "$job" | grep -c '^threads got 3000$')" 8
    equals "$(status_of "$job" .refusals)" 0
}

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "four jobs under their caps leave a neighbour and the daemons their PIDs, and the finding names the four" {
    g 'lab set UnkillableStepTimeout=120; sysctl -qw kernel.threads-max=6000'
    watch_closely PidsBase=2500 PidsPerCPU=0
    g lab restart
    put /work/neighbour 'while [ ! -e /work/stop ]; do LOAD_EXIT=1 lab-load threads 20; sleep 1; done'
    neighbour=$(OWNER=bob submit 'sh /work/neighbour')
    local jobs=()
    for _ in 1 2 3 4; do jobs+=("$(submit 'echo started; LOAD_AFTER=/work/go lab-load threads 2400' --mem=400)"); done
    for job in "${jobs[@]}"; do wait_for 90 output_has "$job" started; done
    g touch /work/go
    for job in "${jobs[@]}"; do wait_for 240 output_has "$job" 'threads got'; done
    wait_for 90 syslog_has 'node lab: node:'
    finding=$(syslog | grep 'node lab: node:')
    measured "$CELL: $finding"
    for job in "${jobs[@]}"; do contains "$finding" "job $job with"; done
    lacks "job $neighbour with" echo "$finding"
    equals "$(job_output "$neighbour" | sort -u)" 'threads got 20'
    wait_for 60 output_has "${jobs[0]}" "That is the node's limit, and not the job's own cap."
    g 'systemctl is-active --quiet slurmd slurmctld munge && pgrep -x stepfence-watch'
    equals "$(as bob 'srun echo fine')" fine
    # A job that is refused and ends at once belongs to the shortage that has been announced.
    late=$(submit 'LOAD_EXIT=1 lab-load threads 2400' --mem=100)
    wait_for 90 g "grep -q '\"job_id\":$late,' /var/log/stepfence/jobs/*.jsonl"
    lacks "job $late (uid 1000) on lab: node:" syslog
}

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "forks that fail at ulimit -u or at a parent cgroup's limit are not blamed on the cap" {
    watch_closely
    job=$(submit "exec bash -c 'ulimit -u 60; lab-load threads 200'")
    wait_for 60 output_has "$job" 'has met a limit of 60 processes and threads on lab: ulimit -u'
    equals "$(announced)" "$job limit"
    g scancel "$job"

    [[ $CELL == *-v2 ]] || return 0
    g 'echo 150 | tee /sys/fs/cgroup/system.slice/*slurmstepd.scope/pids.max'
    job=$(OWNER=bob submit 'exec lab-load threads 200')
    wait_for 60 has_finding "$job" limit
    contains "$(evidence_of "$job" limit)" 'forks fail at 150, and not at the cap: that is the limit of the cgroup'
    lacks 'reached its limit' job_output "$job"
}
