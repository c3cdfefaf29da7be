#!/usr/bin/env bats
# Jobs that hang without blocking, and processes that outlive their job.
load helpers

# bats test_tags=trixie-v2,full:bookworm-v1
@test "a Python pool whose worker was killed raises idle, and one with a busy worker does not" {
    watch_closely IdleHold=18
    put /work/pool.py 'import multiprocessing, os, sys, time
def work(n):
    if n == 0:
        time.sleep(3)
        if sys.argv[1] == "killed":
            os.kill(os.getpid(), 9)
        os.nice(19)
        while True:
            pass
with multiprocessing.Pool(4) as pool:
    print("started", flush=True)
    pool.map(work, range(4), 1)'
    busy=$(submit 'python3 /work/pool.py busy' --mem=200)
    asleep=$(submit 'sleep 600 & sleep 600 & wait')
    wait_for 90 output_has "$busy" started
    job=$(submit 'python3 /work/pool.py killed' --mem=200)
    wait_for 150 has_finding "$job" idle
    measured "$CELL: $(evidence_of "$job" idle)"
    matches "$(evidence_of "$job" idle)" 'python3 \(pid [0-9]+, in [a-z_]+\) > 4 python3; the workers wait: .*1 worker .*died'
    wait_for 30 output_has "$job" 'The pool has probably deadlocked'
    equals "$(announced)" "$job idle"
    job_is "$asleep" RUNNING
}

@test "a ProcessPoolExecutor that meets the cap and then waits raises idle" {
    watch_closely IdleHold=18 PidsBase=20 PidsPerCPU=0
    put /work/pool.py 'import concurrent.futures
print(sum(concurrent.futures.ProcessPoolExecutor(128).map(abs, range(1000))))'
    job=$(submit 'python3 /work/pool.py' --mem=400)
    wait_for 180 has_finding "$job" idle
    wait_for 30 output_has "$job" "Before that, a fork was refused at the job's limit of 20."
}

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "a process left through ssh is listed as a stray of its job, and is still alive" {
    job=$(submit "ssh lab 'LOAD_NAME=left nohup lab-load forks 0 >/dev/null 2>&1 &'; echo done; LOAD_AFTER=/work/go LOAD_EXIT=1 lab-load forks 0")
    wait_for 90 output_has "$job" 'done'
    strays_are() { equals "$(g stepfence status --json | jq -c '[.strays[] | [.name, .job_id]]')" "$1"; }
    strays_are '[]'
    g touch /work/go
    wait_for 60 strays_are "[[\"left\",$job]]"
    contains "$(as alice 'stepfence status')" 'stray: left (pid'
    lacks stray as bob 'stepfence status'
    g pgrep -x left
    node_is IDLE
}
