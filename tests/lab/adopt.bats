#!/usr/bin/env bats
# ssh sessions, through real sshd and pam_slurm_adopt.
load helpers

# One login that leaves twelve sleeps ending three seconds apart, and one that outlasts the job.
start_storm() {
    as alice "ssh lab 'exec </dev/null >/dev/null 2>&1; for i in \$(seq 12); do setsid sleep \$((3 * i)) & done; setsid sleep 999 &'"
    wait_for 60 g "pgrep -fx 'sleep 999'"
}

stepd_threads() { g "ls /proc/\$(lab stepd $job.extern)/task | wc -l"; }

# bats test_tags=trixie-v2
@test "GNU parallel over ssh runs unrefused, and a login past the limit is refused with our message" {
    g lab adopt limited
    watch_closely AdoptSessionsMax=4
    put /home/alice/sweep "seq 8 | parallel --will-cite -j4 'ssh lab echo {}' | sort | xargs"
    job=$(submit 'sh /home/alice/sweep; sleep 600' -c 4)
    wait_for 150 output_has "$job" '1 2 3 4 5 6 7 8'

    for _ in 1 2 3 4; do in_background alice 'ssh lab sleep 600'; done
    sessions_are() { equals "$(status_of "$job" .sessions)" "$1"; }
    wait_for 90 sessions_are 4
    contains "$(as alice 'ssh -o LogLevel=INFO lab true' 2>&1)" "stepfence: job $job already has 4 ssh sessions on lab, and the limit is 4."
    wait_for 30 has_finding "$job" adoption
    contains "$(evidence_of "$job" adoption)" 'refused, with 4 ssh sessions'
    equals "$(g ssh lab echo root)" root
    g "pkill -STOP -x stepfence-watch; echo damaged >/run/stepfence/jobs/$job.lab"
    equals "$(as alice 'ssh lab echo in')" in
    syslog_has 'not limiting this login'
}

@test "ExternPidsMax bounds what ssh sessions hold" {
    g lab adopt limited
    watch_closely ExternPidsMax=30
    job=$(submit 'lab-load forks 60')
    wait_for 60 output_has "$job" 'forks got 60'
    threads_over_ssh
    between "$(got alice threads)" 22 29
    wait_for 30 output_has "$job" 'reached its limit of 30 processes and threads in ssh sessions'
}

# bats test_tags=bookworm-v2
@test "the re-adoption storm raises adoption while it runs" {
    slurm_is_before 25.05 || g lab set JobAcctGatherType=jobacct_gather/none
    g lab adopt
    watch_closely
    job=$(OWNER=alice neighbour_job)
    start_storm
    wait_for 150 has_finding "$job" adoption
    matches "$(evidence_of "$job" adoption)" 'orphans?; its slurmstepd has [0-9,]+ threads and uses [0-9]+% of a core.*stepfence-subreaper'
    measured "$CELL: $(evidence_of "$job" adoption)"
}

# bats test_tags=trixie-v2
@test "with the subreaper there is no storm, sshd still reloads, and the orphans die with the job" {
    g 'lab adopt; lab subreaper'
    watch_closely
    job=$(OWNER=alice neighbour_job)
    idle=$(stepd_threads)
    g systemctl reload ssh
    wait_for 30 as alice 'ssh lab true'
    start_storm
    wait_for 90 g "! pgrep -fx 'sleep 36'"
    threads=$(stepd_threads)
    measured "$CELL: the extern slurmstepd has $threads threads, and $idle when idle"
    between "$threads" 1 $((idle + 5))
    prints_nothing announced
    g scancel "$job"
    wait_for 60 g '! pgrep -u alice'
}
