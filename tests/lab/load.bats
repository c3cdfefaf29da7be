#!/usr/bin/env bats
# What we cost slurmctld. Asking it anything would spoil the count, so these go by its log.
load helpers

start_counting() { g 'sdiag -r >/dev/null; : >/var/log/slurm/slurmctld.log'; }
# repaired COUNT: Slurm has overwritten the reason that often, and the last word is ours.
repaired() {
    g "grep 'reason set to' /var/log/slurm/slurmctld.log" >"$BATS_TEST_TMPDIR/reasons"
    equals "$(grep -vc 'Kill task failed:' "$BATS_TEST_TMPDIR/reasons")" "$1" &&
        contains "$(tail -n 1 "$BATS_TEST_TMPDIR/reasons")" 'Kill task failed:'
}

whole_incident_costs() {
    job=$(stuck_job)
    start_counting
    g scancel "$job"
    wait_for 120 repaired 1
    wait_for 60 action_is "$job" Downed
    g lab thaw
    wait_for 60 g grep -q failed:OK /var/log/slurm/slurmctld.log
    calls=$(($(g lab calls) - 1))
    measured "$CELL: $calls calls from opening to clearing, $1"
    between "$calls" 5 10
}

# bats test_tags=bookworm-v1
@test "healthy jobs cost no call" {
    g lab adopt limited
    watch_closely MetricsFile=/var/lib/stepfence.prom
    start_counting
    job=$(submit 'srun true; srun sleep 5 & ssh lab true; wait; LOAD_EXIT=1 lab-load threads 200; sleep 25; echo over')
    as bob 'srun sleep 5'
    wait_for 120 output_has "$job" over
    wait_for 60 nothing_left
    equals "$(g lab calls)" 0
}

@test "an incident costs at most ten calls" {
    whole_incident_costs 'with PrologFlags=Contain'
}

@test "an incident costs at most ten calls without PrologFlags=Contain" {
    g lab set PrologFlags=
    whole_incident_costs 'without PrologFlags=Contain'
}

@test "a later burst of hooks costs two calls, and waiting one for each RecheckInterval" {
    configure AutoResume=yes
    g lab freeze
    job=$(submit 'for step in 1 2 3; do srun --overlap lab-strand /work/$step & done; sleep 600')
    burst() {
        start_counting
        g touch "/work/$1"
        wait_for 120 repaired 1
        calls=$(($(g lab calls) - 1))
        measured "$CELL: burst $1 cost $calls calls"
    }
    burst 1
    # This one also makes the one call of these five minutes.
    burst 2
    between "$calls" 2 3
    burst 3
    equals "$calls" 2

    start_counting
    sleep 20
    equals "$(g lab calls)" 0
    job_is "$job" RUNNING
    g lab thaw
    wait_for 60 action_is "$job" 'Not resumed: someone else may have drained the node too.'
}
