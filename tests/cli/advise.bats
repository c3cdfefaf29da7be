#!/usr/bin/env bats
load helpers

# records COUNT: jobs of 1 to 50 CPUs that hold 300 + 11 per CPU, but for every hundredth, which runs away.
records() {
    mkdir -p site/n1/jobs
    jq -nc --argjson count "$1" 'range(1; $count + 1) | (. % 50 + 1) as $cpus | {format: 1, job_id: ., uid: 7, cpus: $cpus,
        pids_peak: (if . % 100 == 0 then 90000 else 300 + 11 * $cpus end), exit_seconds: (if . == 5 then 200 elif . == 6 then 9000 else 1 end)}' \
        >site/n1/jobs/n1.jsonl
}

@test "advise finds the lowest cap, the jobs it hits, and a timeout that covers slow exits and not hangs" {
    records 300
    echo '{"format": 1, "job_' >>site/n1/jobs/n1.jsonl
    advice=$(stepfence advise --json --share 1 site)
    equals "$(jq -c '[.jobs, .damaged_records, .cap.PidsBase, .cap.PidsPerCPU, ([.cap.jobs_hit[].job_id] | sort), .UnkillableStepTimeout]' <<<"$advice")" \
        '[300,1,300,11,[100,200,300],300]'
    contains "$(stepfence advise --share 1% site)" 'job 100, uid 7: 90,000 on 1 CPU'
}

@test "one user who needs far more than the others gets a line of her own, and many such users do not" {
    # with_heavy_users COUNT: of 50
    with_heavy_users() {
        jq -nc --argjson heavy "$1" 'range(1; 2001) | (. % 50) as $user |
            {format: 1, job_id: ., uid: (1000 + $user), cpus: 4, partition: "all", pids_peak: (if $user < $heavy then 4000 else 120 end)}' >jobs.jsonl
        stepfence advise --json jobs.jsonl | jq -c '.cap | [.PidsBase + 4 * .PidsPerCPU, .hit, (.users[] | .User, .PidsBase + 4 * .PidsPerCPU), .partitions[]]'
    }
    equals "$(with_heavy_users 1)" '[256,0,1000,4000]'
    contains "$(stepfence advise jobs.jsonl)" $'\n  User=1000 PidsBase='
    equals "$(with_heavy_users 30)" '[4000,0]'
}

@test "advise says when there is too little data" {
    records 40
    run -0 stepfence advise site
    contains "$output" 'No cap is advised. Too little data: a share of 0.1% takes at least 1000 jobs.'
    contains "$output" 'No timeout is advised.'
    run -1 stepfence advise nowhere
}

@test "a record past 32 KiB counts as one damaged record, and spoils no other" {
    records 300
    printf '{"format":1,"cpus":1,"pids_peak":5,%200000s"job_id":9999}\n{"format":1,"cpus":1,"pids_peak":5,"job_id":999}\n' '' >>site/n1/jobs/n1.jsonl
    equals "$(stepfence advise --json site | jq -c '[.jobs, .damaged_records]')" '[301,1]'
}

@test "a hang that ended within minutes does not lengthen the timeout" {
    records 300
    mkdir site/n1/20261225T031407-5
    jq -n '{format: 1, id: "20261225T031407-5", job_id: 5, node: "n1", state: "cleared", opened: 1000, cleared: 1200, evidence: {progress: "stuck"}}' \
        >site/n1/20261225T031407-5/incident.json
    equals "$(stepfence advise --json site | jq -c '[.exits, .UnkillableStepTimeout]')" '[298,60]'
}

@test "only refusals at the site's own cap hide what a job wanted" {
    records 300
    jq -c '.refusals = 9' site/n1/jobs/n1.jsonl >site/old.jsonl
    contains "$(stepfence advise --share 1 site/old.jsonl)" "Today's cap has refused more than 1%"
    jq -c '.site_refusals = 0' site/old.jsonl >site/new.jsonl
    contains "$(stepfence advise --share 1 site/new.jsonl)" PidsPerCPU=11
}

@test "a few very large jobs get a line for their partition, which config accepts, and the others a base to live in" {
    jq -nc 'range(1; 5001) | {format: 1, job_id: ., uid: 7, cpus: (. % 8 + 1)} |
        if .job_id % 50 == 0 then .partition = "big" | .pids_peak = 850 * .cpus else .partition = "all" | .pids_peak = 3 + .cpus end' >jobs.jsonl
    stepfence advise jobs.jsonl | grep '^  P' >advised.conf
    cap_of() { stepfence config --json --partition "$1" advised.conf | jq '.settings | .PidsBase + 7 * .PidsPerCPU'; }
    between "$(cap_of all)" 256 300
    between "$(cap_of big)" 5950 6200
}

@test "without the memory for its records, advise says so and advises nothing" {
    [[ $BUILD != *sanit* ]] || skip 'the sanitizers need more address space than any such limit'
    awk 'BEGIN { for (i = 1; i <= 400000; i++) printf "{\"format\":1,\"job_id\":%d,\"cpus\":1,\"pids_peak\":%d}\n", i, i % 999 }' >jobs.jsonl
    outcomes=$(for limit in 12000 14000 17000 22000 30000 60000; do
        (ulimit -v "$limit" && stepfence advise --json jobs.jsonl 2>&1 || true) | grep -oE -m1 '"jobs": [0-9]+|memory|shared libraries'
    done | sort -u | grep -v 'shared libraries' | xargs)
    equals "$outcomes" 'jobs: 400000 memory'
}

@test "records in odd places are read, and what is no file is named as skipped" {
    records 300
    mkdir -p real site/old.jsonl.d/20261226T1200 site/n1/20261225T031407-5
    echo '{"format":1,"cpus":1,"pids_peak":5,"job_id":901}' >site/old.jsonl.d/20261226T1200/a.jsonl
    printf '\0\0\0{"format":1,"cpus":1,"pids_peak":5,"job_id":902}\n' >real/b.jsonl
    ln -s ../real site/linked
    ln -s ../site real/circle
    mkfifo site/n1/20261225T031407-5/incident.json site/pipe.jsonl
    equals "$(timeout 20 stepfence advise --json site | jq -c '[.jobs, (.skipped | length)]')" '[302,3]'
    contains "$(timeout 20 stepfence summary site 2>&1)" 20261225T031407-5
}

@test "a partition of large jobs raises no other's cap, whether it has most of the jobs or ten" {
    for large in 1100 10; do
        jq -nc --argjson large "$large" 'range(1; 2001) | {format: 1, job_id: ., cpus: 1} +
            if . <= $large then {partition: "big", pids_peak: 55000} else {partition: "small", pids_peak: 50} end' >jobs.jsonl
        equals "$(stepfence advise --json jobs.jsonl | jq -c '.cap | [.PidsBase + .PidsPerCPU, .partitions[].PartitionName]')" '[256,"big"]'
    done
    jq -nc 'range(1; 30001) | {format: 1, job_id: ., cpus: 1} +
        if . > 25 then {partition: "big", pids_peak: 9000} else {partition: "small", pids_peak: 2000} end' >many.jsonl
    equals "$(stepfence advise --json many.jsonl | jq -c '.cap | [.PidsBase + .PidsPerCPU, .hit]')" '[2000,0]'
    jq -c '.node_refusals = 5' jobs.jsonl >short.jsonl
    contains "$(stepfence advise short.jsonl)" 'No cap is advised.'
}

@test "advise says that its cap may be too low if a kernel had no pids.peak" {
    records 300
    lacks pids.peak stepfence advise --share 1 site
    sed -i '1,7s/}$/,"pids_peak_sampled":true}/' site/n1/jobs/n1.jsonl
    contains "$(stepfence advise --share 1 site)" 'may be too low. 7 records came from a kernel without pids.peak'
    equals "$(stepfence advise --json site | jq .sampled_records)" 7
}
