#!/usr/bin/env bats
# The cap, on real slurmstepds and cgroups.
load helpers

cap_of_150() { configure PidsBase=150 PidsPerCPU=0 "$@"; }

# Killing hundreds of emulated processes can take longer than the lab's short timeout.
be_patient() { g lab set UnkillableStepTimeout=60; }

cancels_cleanly() {
    g scancel "$@"
    wait_for 90 queue_is_empty
    node_is IDLE
    lacks fatal slurmd_log
    prints_nothing g 'pgrep -u alice || [ $? = 1 ]'
    wait_for 20 nothing_left
}

# bats test_tags=trixie-v2,bookworm-v1,full:bookworm-v2
@test "400 forks stop at a cap of 150, the user is told once, and a second step gains nothing" {
    be_patient
    cap_of_150
    job=$(submit 'lab-load forks 400')
    wait_for 60 output_has "$job" 'forks got'
    between "$(got "$job" forks)" 140 149
    measured "$CELL: $(got "$job" forks) of 400 forks"
    wait_for 30 output_has "$job" "stepfence: job $job reached its limit of 150 processes and threads on lab (1 CPU)."
    output_has "$job" 'more memory will not help'
    matches "$(job_output "$job")" 'Most are 14[0-9] lab-load workers'

    equals "$(as alice "LOAD_EXIT=1 srun --jobid $job --overlap lab-load forks 50")" 'forks got 0'
    cancels_cleanly "$job"
    equals "$(job_output "$job" | grep -c 'reached its limit')" 1
}

# bats test_tags=trixie-v2,bookworm-v1
@test "threads and a fork bomb stop at the cap while a neighbour forks freely" {
    be_patient
    cap_of_150
    threads=$(submit 'lab-load threads 400')
    wait_for 60 output_has "$threads" 'reached its limit'
    between "$(got "$threads" threads)" 140 149
    output_has "$threads" 'threads of one lab-load'

    neighbour=$(OWNER=bob submit 'echo started; LOAD_AFTER=/work/go lab-load churn 300')
    wait_for 60 output_has "$neighbour" started
    bomb=$(submit 'exec lab-load bomb 0')
    wait_for 90 output_has "$bomb" 'reached its limit'
    g touch /work/go
    wait_for 90 output_has "$neighbour" 'churn got 300'
    between "$(g "ps -u alice -o comm= | grep -c bomb")" 100 150
    cancels_cleanly "$threads" "$neighbour" "$bomb"
}

@test "a job that hits its cap and ends at once is still told, through srun" {
    cap_of_150
    contains "$(as alice 'LOAD_EXIT=1 srun lab-load threads 400' 2>&1)" 'reached its limit of 150'
}

# bats test_tags=trixie-v2,bookworm-v1
@test "an adopted ssh session counts against the job's cap" {
    be_patient
    cap_of_150
    g lab adopt
    job=$(submit 'lab-load forks 60')
    wait_for 60 output_has "$job" 'forks got 60'
    threads_over_ssh
    between "$(got alice threads)" 75 88
    cancels_cleanly "$job"
}

# bats test_tags=trixie-v2
@test "--max-pids lowers the cap, and raises it only as far as PidsUserMax, forged or not" {
    cap_of_150
    forks() { as alice "LOAD_EXIT=1 $1 lab-load threads 400" 2>/dev/null | sed -n 's/^threads got //p'; }
    between "$(forks 'srun --max-pids=40')" 35 39
    between "$(forks 'salloc -Q --max-pids=60 srun')" 55 59
    between "$(forks 'srun --max-pids=9999')" 140 149
    between "$(forks '_SLURM_SPANK_OPTION_stepfence_max_pids=9999 srun')" 140 149
    between "$(forks '_SLURM_SPANK_OPTION_stepfence_max_pids=-1 srun')" 140 149
    contains "$(as alice 'srun --max-pids=lots true' 2>&1)" '--max-pids takes a whole number'

    cap_of_150 PidsUserMax=250
    job=$(submit 'lab-load threads 400' --max-pids=9999)
    wait_for 60 output_has "$job" 'threads got'
    between "$(got "$job" threads)" 240 249
}

@test "salloc's interactive step is capped" {
    cap_of_150
    g lab set LaunchParameters=use_interactive_step \
        "'InteractiveStepOptions=\"--interactive --preserve-env /usr/local/bin/lab-load threads 400\"'"
    in_background alice "script -qec salloc /dev/null < <(sleep 100)"
    wait_for 60 output_has alice 'threads got'
    between "$(got alice threads | tr -d '\r')" 140 149
    g 'find /sys/fs/cgroup -name step_interactive | grep -q .'
}

# bats test_tags=bookworm-v2
@test "the cap follows the job's logical CPUs" {
    configure PidsBase=20 PidsPerCPU=30
    between "$(as alice 'LOAD_EXIT=1 srun -c 3 lab-load threads 400' 2>/dev/null | sed 's/.* //')" 105 109
    g 'echo on >/sys/devices/system/cpu/smt/control'
    g "sed -i 's/CoresPerSocket=16 ThreadsPerCore=1/CoresPerSocket=8 ThreadsPerCore=2/' /etc/slurm/slurm.conf; lab restart"
    wait_for 30 g grep -q "'threads_per_core 2'" /run/stepfence/topology
    between "$(as alice 'LOAD_EXIT=1 srun -c 4 lab-load threads 400' 2>/dev/null | sed 's/.* //')" 135 139
}

# bats test_tags=bookworm-v2
@test "CapMode=observe reports without limiting, from the plugstack.conf line" {
    cap_of_150 CapMode=enforce
    g "echo 'optional stepfence.so capmode=observe' >/etc/slurm/plugstack.conf"
    job=$(submit 'lab-load threads 400')
    wait_for 60 output_has "$job" 'passed the limit of 150'
    equals "$(got "$job" threads)" 400
    syslog_has 'forks would be refused'
    matches "$(g stepfence config)" 'CapMode=observe +# from plugstack.conf'
}

# bats test_tags=trixie-v2
@test "eight steps that race stay within the documented bound" {
    be_patient
    cap_of_150
    race() {
        g rm -f /work/go
        # The steps start from outside the job, so that only their tasks count.
        job=$(submit 'echo started; sleep 600' -n 8)
        wait_for 60 output_has "$job" started
        in_background alice "for i in 1 2 3 4 5 6 7 8; do
            LOAD_AFTER=/work/go srun --jobid $job --overlap -n1 -o /work/$job-\$i.out lab-load $1 & done"
        wait_for 120 g "[ \$(pgrep -cx lab-load) = 8 ]"
        g touch /work/go
        wait_for 120 g "[ \$(cat /work/$job-?.out | grep -c got) = 8 ]"
        total=$(g "ps -u alice -Lo comm= | grep -c lab-load")
        measured "$CELL: eight steps, $1, cap 150: $total tasks"
    }
    race 'paced 40'
    between "$total" 140 200
    g scancel "$job"
    wait_for 90 queue_is_empty

    race 'threads 400'
    if [[ $CELL == *-v1 ]]; then between "$total" 140 150; else between "$total" 140 $((8 * 150)); fi
    equals "$(as alice "LOAD_EXIT=1 srun --jobid $job --overlap -n1 lab-load forks 50")" 'forks got 0'
    cancels_cleanly "$job"
}

# bats test_tags=trixie-v2,bookworm-v1,full:bookworm-v2
@test "a fault of ours fails no job and drains no node, even as a required plugin" {
    runs_despite() {
        g ': >/var/log/slurm/slurmd.log'
        job=$(submit 'srun echo fine')
        wait_for 60 job_is "$job" COMPLETED
        equals "$(job_output "$job")" fine
        wait_for 30 node_is IDLE
        contains "$(slurmd_log)" "$1"
    }
    g "echo 'required stepfence.so PidsBase=-4' >/etc/slurm/plugstack.conf"
    g "printf 'PidsPerCPU=many\n\377\376garbage\n' >/etc/slurm/stepfence.conf; : >/var/log/slurm/slurmd.log; systemctl restart slurmd"
    wait_for 30 g "grep -q 'stepfence.conf:1: PidsPerCPU=many is not a whole number' /var/log/slurm/slurmd.log"
    contains "$(slurmd_log)" 'plugstack.conf: PidsBase=-4 is negative'
    runs_despite 'PidsPerCPU=many is not a whole number'

    g "echo 'required stepfence.so' >/etc/slurm/plugstack.conf; rm /etc/slurm/stepfence.conf"
    g 'mount -t tmpfs -o ro none /run/stepfence'
    runs_despite '/run/stepfence/locks: Read-only file system'
    g 'umount /run/stepfence'

    # Slurm 22.05 overlooks whichever controller is listed last, which without pids is memory.
    g 'sed -i s/RAMSpace=yes/RAMSpace=no/ /etc/slurm/cgroup.conf; lab restart; lab no_pids'
    runs_despite 'the pids controller is not'
}

@test "a job's record tells refusals at its own --max-pids from those at the site's cap" {
    configure PidsBase=60 PidsPerCPU=0
    as alice 'export LOAD_EXIT=1; srun --max-pids=20 lab-load threads 100; srun lab-load threads 100'
    recorded() { equals "$(g cat /var/log/stepfence/jobs/lab.jsonl | jq -sc 'map(select(.refusals > 0)) | sort_by(.job_id) | map(.site_refusals > 0)')" '[false,true]'; }
    wait_for 60 recorded
}

@test "--max-pids is not inherited by a job's jobs, and its user is told what it did" {
    cap_of_150
    job=$(submit "sbatch -o /work/child.out --wrap 'LOAD_EXIT=1 lab-load threads 100'; lab-load threads 100" --max-pids=20)
    wait_for 90 output_has child 'threads got'
    equals "$(got child threads)" 100
    wait_for 30 output_has "$job" 'You set this limit with --max-pids'
    matches "$(as alice 'srun --max-pids=100000 true' 2>&1)" 'max-pids.* 150'
}

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "a task that runs has had its TaskProlog" {
    be_patient
    cap_of_150
    put /usr/local/bin/task-prolog $'#!/bin/sh\necho export PREPARED=yes'
    g lab set TaskProlog=/usr/local/bin/task-prolog
    job=$(submit 'exec lab-load threads 146')
    wait_for 60 output_has "$job" 'threads got 146'
    said=$(as alice "srun --jobid $job --overlap -O -n4 sh -c 'echo prepared=\$PREPARED.'" 2>&1) || true
    lacks 'prepared=.' echo "$said"
    contains "$said" "so the task's TaskProlog cannot run"
}

@test "zombies that fill the cap are named, with the parent that does not wait" {
    cap_of_150
    put /work/zombies.py 'import os, time
try:
    while os.fork():
        pass
    os._exit(0)
except OSError:
    time.sleep(600)'
    job=$(submit 'exec python3 /work/zombies.py' --mem=400)
    wait_for 120 output_has "$job" 'reached its limit'
    matches "$(job_output "$job")" 'Most are 1[0-9]+ zombies: children that have ended, and that python3 \(pid [0-9]+\) has not waited for'
}

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "a fork bomb at its memory limit raises memory, and starts nothing more once it is cancelled" {
    # slurmstepd shares the job's memory, and can wait for minutes while the kernel kills one process after another.
    g lab set UnkillableStepTimeout=600
    watch_closely
    job=$(submit 'exec lab-load bomb 0' --mem=40M)
    # The bomb has no major faults, and cgroup v1 does not measure a job's memory pressure.
    wait_for 150 has_finding "$job" "$([[ $CELL == *-v2 ]] && echo memory || echo fanout)"
    start=$SECONDS
    limits=$(g "find /sys/fs/cgroup -path '*/step_batch/*pids.max' | xargs")
    g "scancel $job; timeout 300 sh -c 'until grep -qsx 0 $limits; do sleep 0.05; done'"
    wait_for 400 queue_is_empty
    measured "$CELL: the bomb had gone $((SECONDS - start)) s after scancel"
    # The bomb may also have kept slurmd from answering a ping.
    node_is 'IDLE(.NOT_RESPONDING)?'
    lacks fatal slurmd_log
    prints_nothing g 'pgrep -u alice || [ $? = 1 ]'
    wait_for 60 nothing_left
    incidents_are 0
}
