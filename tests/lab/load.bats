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

# Four steps that stick one by one, each when its file appears in /work.
start_steps() {
    g lab freeze
    job=$(submit 'for step in 1 2 3 4; do srun --overlap lab-strand /work/$step & done; sleep 600')
}

# burst STEP [unrepaired]: sets calls to what that step's hook has cost.
burst() {
    start_counting
    g touch "/work/$1"
    if [[ -n ${2-} ]]; then
        wait_for 120 g "grep -q 'reason set to' /var/log/slurm/slurmctld.log"
        sleep 15
    else
        wait_for 120 repaired 1
    fi
    calls=$(($(g lab calls) - 1))
    measured "$CELL: burst $1 cost $calls calls"
}

@test "later bursts of hooks cost a reading each, and share one repair in each RecheckInterval" {
    start_steps
    burst 1
    # This one also makes the one call of these five minutes.
    burst 2
    between "$calls" 2 3
    sleep 10
    burst 3 unrepaired
    equals "$calls" 1
    # The administrator wins against any hook, however late.
    g "scontrol update nodename=lab reason='bad DIMM'; touch /work/4"
    wait_for 90 action_is "$job" 'given it another reason ("bad DIMM")'
}

@test "a repair that was put off comes after RecheckInterval, and at once when the job ends" {
    configure RecheckInterval=70 NodeAction=drain
    start_steps
    for step in 1 2 3; do burst "$step"; done
    g scancel "$job"
    wait_for 60 queue_is_empty
    wait_for 30 reason_is '^Kill task failed:FS '
}

@test "waiting costs one call for each RecheckInterval" {
    configure RecheckInterval=10
    start_steps
    burst 1
    start_counting
    began=$SECONDS
    sleep 45
    calls=$(g lab calls)
    between "$calls" 2 $(((SECONDS - began) / 10 + 1))
}
