#!/usr/bin/env bats
# Findings, and the ways to see them.
load helpers

# bats test_tags=trixie-v2
@test "a loader on a suspended device raises fanout and stall, and its owner is told once the wait is over" {
    watch_closely
    g 'lab device; lab suspend'
    job=$(submit 'LOAD_NAME=python3 lab-load loader 12 /dev/dm-0' -c 4)
    wait_for 150 has_finding "$job" stall
    wait_for 60 has_finding "$job" fanout
    contains "$(evidence_of "$job" fanout)" '8 python3 x 12 pt_data_worker'
    matches "$(evidence_of "$job" stall)" '96 threads blocked, [0-9]+ in folio_wait_bit_common'
    wait_for 60 syslog_has 'waits in block I/O on /dev/mapper/slow (suspended); node load'
    lacks stepfence job_output "$job"
    g lab resume
    wait_for 60 output_has "$job" 'busy workers on 4 CPUs on lab: 8 python3 x 12 pt_data_worker'
    all_closed() { equals "$(status_of "$job" '.findings | length')" 0; }
    wait_for 60 all_closed
    node_is MIXED
    equals "$(announced | sort | xargs)" "$job fanout $job stall"
}

# bats test_tags=bookworm-v1
@test "40 busy workers on one CPU raise fanout, and idle tasks, a build and a suspended job raise nothing" {
    watch_closely
    put /work/Makefile $'all: $(shell seq 1000)\n$(shell seq 1000):\n\t@nice sh -c "i=0; while [ \\$$i -lt 3000 ]; do i=\\$$((i+1)); done"'
    idle=$(submit 'lab-load forks 300')
    threads=$(submit 'lab-load threads 1000')
    wait_for 90 output_has "$idle" 'forks got 300'
    wait_for 90 output_has "$threads" 'threads got 1000'
    g scontrol suspend "$idle"
    build=$(submit 'echo started; make -j2' -c 2)
    wait_for 60 output_has "$build" started
    busy=$(submit 'lab-load busy 40')
    wait_for 150 output_has "$busy" '40 busy workers on 1 CPU'
    g scontrol resume "$idle"
    job_is "$build" RUNNING
    # One emulated CPU stands for sixteen, so the busy job may well be starved too.
    only_busy() { equals "$(announced | grep -v "^$busy stall")" "$busy fanout"; }
    stays 12 only_busy
}

# bats test_tags=bookworm-v2
@test "a job that thrashes under its memory limit raises memory" {
    watch_closely
    g 'head -c 120M /dev/zero >/var/big; sync; echo 1 >/proc/sys/vm/drop_caches'
    job=$(submit 'lab-load thrash 0 /var/big' --mem=32)
    wait_for 120 has_finding "$job" memory
    matches "$(evidence_of "$job" memory)" 'thrashes at its memory limit.* major faults/s; uses [0-9]+ MB of 32.*OOM kills 0'
    measured "$CELL: $(evidence_of "$job" memory)"
    g pkill -STOP lab-load
    wait_for 60 output_has "$job" 'it has filled its 32 MB'
    equals "$(announced)" "$job memory"
}

@test "a slurmstepd that spends its time polling raises accounting" {
    g lab set JobAcctGatherFrequency=1
    watch_closely
    job=$(submit 'lab-load forks 600' --mem=600)
    wait_for 150 has_finding "$job" accounting
    matches "$(evidence_of "$job" accounting)" 'step batch spends [0-9]+% of a core polling [0-9]+ processes; the site.s interval is 1s'
}

# bats test_tags=trixie-v2
@test "status, metrics and records show a job with a hostile name as text, and only to its owner and root" {
    put /usr/local/bin/notify $'#!/bin/sh\ncat >>/var/log/notified'
    watch_closely PidsBase=50 PidsPerCPU=0 MetricsFile=/var/lib/stepfence.prom NotifyProgram=/usr/local/bin/notify FindingHold=1h
    other=$(neighbour_job)
    job=$(submit "LOAD_NAME=\"\$(printf 'a\"b\\\\\\\\\\n\\377\\033[2J')\" lab-load forks 80")
    wait_for 60 g "grep -q shape_info.job /var/lib/stepfence.prom"
    metrics=$(g cat /var/lib/stepfence.prom)
    promtool check metrics <<<"$metrics"
    contains "$metrics" "stepfence_job_pids_max{job_id=\"$job\",uid=\"1000\",node=\"lab\"} 50"
    contains "$metrics" 'a\"b'
    shown=$(g "stepfence status && cat /var/log/notified /work/$job.out")
    equals "$(LC_ALL=C tr -d ' -~\n' <<<"$shown")" ''
    equals "$(g cat /var/log/notified | jq -r '"\(.event) \(.kind) \(.job_id)"')" "finding cap $job"
    equals "$(status_of "$job" '[.pids, .pids_max] | @csv')" 50,50
    equals "$(as alice 'stepfence status --json' | jq -c '[.jobs[].job_id]')" "[$job]"
    equals "$(as bob 'stepfence status --json' | jq -c '[.jobs[].job_id]')" "[$other]"
    contains "$(as alice "echo >>/run/stepfence/jobs/$job.lab" 2>&1)" 'Permission denied'

    g scancel "$job"
    wait_for 60 g "! grep -q 'job_id=\"$job\"' /var/lib/stepfence.prom"
    wait_for 30 g "grep -q '\"job_id\":$job,' /var/log/stepfence/jobs/lab.jsonl"
    record=$(g cat /var/log/stepfence/jobs/lab.jsonl | jq -c "select(.job_id == $job)")
    equals "$(jq -c '[.format, .cpus, .pids_peak >= 50, .refusals > 20, .findings[].kind, .exit_seconds < 30]' <<<"$record")" '[1,1,true,true,"cap",true]'
}

# bats test_tags=trixie-v2
@test "one watcher runs after a kill, a restart or a reconfigure, the cap holds, and nothing is announced twice" {
    watch_closely PidsBase=50 PidsPerCPU=0
    job=$(submit 'lab-load paced 9999')
    wait_for 60 output_has "$job" 'reached its limit'
    one_watcher() { equals "$(g "ps -e -o state=,comm= | grep -v ^Z | cut -c3- | grep -E '^stepfence-(keep|watch)' | sort | uniq -c" | xargs)" '1 stepfence-keep 1 stepfence-watch'; }
    for action in 'pkill -9 -ox stepfence-watch' 'pkill -9 -x stepfence-keep' 'systemctl restart slurmd' 'scontrol reconfigure'; do
        between "$(g "$action; pgrep -cu alice")" 48 50
        wait_for 10 one_watcher
        between "$(g pgrep -cu alice)" 48 50
    done
    has_finding "$job" cap
    announced_once() { equals "$(announced)" "$job cap"; }
    stays 8 announced_once
    equals "$(job_output "$job" | grep -c 'reached its limit')" 1
}
