#!/usr/bin/env bats
load helpers

# saved FACTOR PARAMS: a sweep whose polls cost FACTOR x (n/100 + (n/1000)^2) ms.
saved() {
    jq -n --argjson factor "$1" --arg params "$2" '{format: 1, shape: "processes", node: {cpus: 64},
        slurm: {version: "24.11.5", gather_type: "jobacct_gather/linux", gather_params: $params, interval: 1, gather_frequency: "task=1,energy=60"},
        points: [(1000, 2000, 4000, 8000) | ($factor * (. / 100 + . * . / 1e6)) as $ms | {processes: ., poll_cpu_ms: $ms, min_ms: $ms, max_ms: $ms}]}'
}

@test "show marks what is extrapolated, and advises within the budget" {
    saved 1 '' >a.json
    shown=$(stepfence-jobacct show --json --budget 5% --svg plot.svg a.json)
    equals "$(jq -c '[.thresholds[] | [.processes, .extrapolated]]' <<<"$shown")" '[[916,false],[6180,false],[27015,true]]'
    equals "$(jq -r '[.advice[].lines[]] | join(" ")' <<<"$shown")" 'JobAcctGatherFrequency=task=5,energy=60 PidsBase=1357 PidsPerCPU=20'
    contains "$(<plot.svg)" 'budget: 5% of a core'
    equals "$(grep -c '<circle' plot.svg)" 4
    contains "$(stepfence-jobacct show a.json)" '100% of a core at n = 27,015 (extrapolated)'
    contains "$(stepfence-jobacct show --csv a.json)" '8000,144.000'
}

@test "show advises only a cap that a job can live in, for the CPUs that the plugin would count" {
    lines() { stepfence-jobacct show --json --budget "$1" a.json | jq -r '[.advice[].lines[] | select(startswith("Pids"))] | join(" ")'; }
    saved 30 '' >a.json
    prints_nothing lines 1
    saved 1 '' | jq '.node = {cpus: 2, cores: 1, slurm_cores: 32}' >a.json
    equals "$(lines 5)" 'PidsBase=1357 PidsPerCPU=20'
}

@test "compare advises a parameter only if it was measured to help" {
    saved 3 UsePss >a.json
    saved 1 NoShared >b.json
    saved 3.1 NoShared >c.json
    equals "$(stepfence-jobacct compare --json a.json b.json | jq -c '[.points[3].ratio, .advice]')" '[0.333333,["JobAcctGatherParams=NoShared"]]'
    equals "$(stepfence-jobacct compare --json a.json c.json | jq -c .advice)" '[]'
}

@test "bad counts, budgets and files are named" {
    run -2 stepfence-jobacct sweep --procs 10,-5
    contains "$output" '"-5" is not one'
    run -2 stepfence-jobacct sweep --budget nan
    echo '{"format": 1}' >empty.json
    run -1 stepfence-jobacct show empty.json
    contains "$output" 'empty.json is not a sweep'
}

@test "a JSON file past 32 MiB is refused without being read to its end" {
    run -1 timeout 60 stepfence-jobacct show /dev/zero
    contains "$output" 'larger than the limit of 33,554,432 bytes'
}
