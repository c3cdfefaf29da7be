#!/usr/bin/env bats
# stepfence-jobacct, as an ordinary user, against real slurmstepds.
load helpers

sweep() { as alice "stepfence-jobacct sweep $*"; }

left_nothing() {
    wait_for 60 queue_is_empty
    wait_for 20 g '! pgrep -u alice'
}

agrees_with_schedstat() {
    for count in 30 90; do
        in_background alice "stepfence-jobacct sweep --json --procs $count --polls 18 >/work/sweep.json"
        independent=$(g lab poll_cost "$count")
        left_nothing
        ours=$(g cat /work/sweep.json | jq '.points[0].poll_cpu_ms | round')
        measured "$CELL, $1, $count processes: $ours ms a poll, and $independent by schedstat"
        between "$ours" $((independent * 3 / 4)) $((independent * 5 / 4))
    done
    equals "$(g cat /work/sweep.json | jq -r '[.slurm.gather_type, .node.cgroup_version, .node.cpus] | join(" ")')" "$1 ${CELL: -1} 1"
}

@test "the cost per poll agrees with the thread's schedstat, with jobacct_gather/linux" {
    agrees_with_schedstat jobacct_gather/linux
}

@test "the cost per poll agrees with the thread's schedstat, with jobacct_gather/cgroup" {
    g lab set JobAcctGatherType=jobacct_gather/cgroup
    agrees_with_schedstat jobacct_gather/cgroup
}

@test "following the advice brings the cost that live measures inside the budget" {
    g lab set JobAcctGatherFrequency=1
    advice=$(sweep --json --procs 50,100,200 --polls 3 --budget 2 --sstat)
    equals "$(jq '.points[0].sstat_ms > 0' <<<"$advice")" true
    line=$(jq -r '.advice[] | select(.file == "slurm.conf") | .lines[0]' <<<"$advice")
    percent() {
        job=$(submit 'lab-load forks 200')
        wait_for 60 output_has "$job" 'forks got' >&2
        as alice "stepfence-jobacct live --json --seconds $1" |
            jq '.steps[] | select(.step == "batch" and .processes > 200) | .poll_cpu_percent * 100 | round'
        g scancel "$job"
        wait_for 60 queue_is_empty >&2
    }
    before=$(percent 4)
    g lab set "$line"
    after=$(percent $((2 * ${line##*=})))
    measured "$CELL: $line took polling from $before to $after hundredths of a percent of a core, for a budget of 200"
    between "$before" 201 10000
    between "$after" 1 200
}

@test "churn shows whether the cost grows with age, and ssh what a login costs" {
    churn=$(sweep --json --shape churn --procs 100,2500 --polls 3)
    measured "$CELL, churn: $(jq -c '[.points[] | [.processes, .poll_cpu_ms]], .grows_with_age' <<<"$churn" | xargs)"
    # Up to 23.11 Slurm keeps its records of ended processes.
    grows=false
    ! slurm_is_before 24.05 || grows=true
    equals "$(jq -c '[.points[].processes, .grows_with_age]' <<<"$churn")" "[100,2500,$grows]"

    g 'lab adopt; lab set JobAcctGatherFrequency=2'
    logins=$(sweep --json --shape ssh --procs 2,4)
    measured "$CELL, ssh: $(jq -c '[.points[] | [.processes, .login_cpu_ms]]' <<<"$logins") ms a login"
    equals "$(jq '[.points[].login_cpu_ms > 0] | all' <<<"$logins")" true
    left_nothing
}

# bats test_tags=trixie-v2
@test "a sweep runs inside an allocation, refuses what does not fit, and leaves nothing after Ctrl-C" {
    matches "$(as alice 'salloc -Q stepfence-jobacct sweep --csv --shape threads --procs 50 --polls 1')" $'\n50,[0-9.]+,'
    configure PidsBase=100 PidsPerCPU=0
    run sweep --procs 50,300
    equals "$status" 1
    matches "$output" "300 tasks do not fit: there is room for [0-9]+. The limit is stepfence's cap"
    configure PidsBase=4096
    run sweep --procs 1000 -- --mem=100M
    matches "$output" '1,000 tasks need about 314 MB, and there is room for 100. The limit is memory\.'

    in_background alice 'env --default-signal=INT stepfence-jobacct sweep --procs 40 --polls 100'
    wait_for 60 output_has alice 'Measuring at 40; about'
    g 'pkill -INT -o -f "^stepfence-jobacct sweep"'
    left_nothing
    output_has alice interrupted
}

# bats test_tags=bookworm-v2
@test "a sweep that cannot be made exits 1 with the cause and the fix" {
    fails_with() {
        run sweep --wait 3
        equals "$status" 1
        contains "$output" "$1"
    }
    g 'scontrol update partitionname=all state=down'
    fails_with 'the job did not start'
    queue_is_empty
    g 'systemctl stop slurmctld; sed -i s/MessageTimeout=10/MessageTimeout=2/ /etc/slurm/slurm.conf'
    fails_with 'scontrol ping'
    g 'sed -i 1aJobAcctGatherFrequency=task=0 /etc/slurm/slurm.conf'
    fails_with 'polling is turned off'
    g 'sed -i s,gather/linux,gather/none, /etc/slurm/slurm.conf'
    fails_with 'set JobAcctGatherType='
}
