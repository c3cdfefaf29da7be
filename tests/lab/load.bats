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
    between "$calls" 5 20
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

@test "an incident costs at most 20 calls" {
    whole_incident_costs 'with PrologFlags=Contain'
}

@test "an incident costs at most 20 calls without PrologFlags=Contain" {
    g lab set PrologFlags=
    whole_incident_costs 'without PrologFlags=Contain'
}

# Four steps that stick one by one, each when its file appears in /work.
start_steps() {
    g lab freeze
    job=$(submit 'for step in 1 2 3 4; do srun --overlap lab-strand /work/$step & done; sleep 600')
}

# burst STEP: lets that step stick, and waits until our reason is back after its hook.
burst() {
    g ": >/var/log/slurm/slurmctld.log; touch /work/$1"
    wait_for 120 repaired 1
}

@test "14 array tasks that stick at once cost one drain, one DOWN and at most 20 calls" {
    g lab freeze
    job=$(submit 'touch /mnt/frozen/file' --array=1-14)
    wait_for 240 blocked touch 14
    start_counting
    g scancel "$job"
    wait_for 300 g "grep -q 'state set to DOWN' /var/log/slurm/slurmctld.log"
    wait_for 300 g "[ \$(grep -l '\"action\": \"downed\"' /var/log/stepfence/*/incident.json | wc -l) = 14 ]"
    g lab thaw
    wait_for 180 g grep -q failed:OK /var/log/slurm/slurmctld.log
    calls=$(g lab calls)
    # Slurm's own drains are among the calls. A drain that changes nothing leaves no line in slurmctld's log.
    calls=$((calls - $(g "grep -c 'STEPD TERMINATED' /var/log/slurm/slurmd.log")))
    measured "$CELL: 14 array tasks cost $calls calls"
    equals "$(g "grep -A1 'reason set to: Kill task failed:' /var/log/slurm/slurmctld.log | grep -c 'state set to DRAIN'")" 1
    equals "$(g "grep -c 'state set to DOWN' /var/log/slurm/slurmctld.log")" 1
    between "$calls" 5 20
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
