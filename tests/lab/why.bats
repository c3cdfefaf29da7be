#!/usr/bin/env bats
# stepfence why, on ranks that meet through sockets. trials.bats has MPI and PyTorch.
load helpers
load ranks
bats_require_minimum_version 1.5.0

# fault WORD RANK
fault() { g "lab tell $*; sleep 1"; }

# bats test_tags=trixie-v2,full:bookworm-v1
@test "why names a rank that is stopped, deadlocked, blocked or killed, and the owner is told to ask" {
    three_nodes
    watch_closely
    g ln -s /mnt/frozen /work/hangs
    start_ranks 'srun lab-ranks even' -N3 --ntasks-per-node=2
    has_no_suspect
    equals "$(answered '[.outcome, (.groups | map(.count) | add), .notes]')" '["progress",6,[]]'

    fault stop 3
    first_suspect_is n1 3 stopped
    wait_for 60 output_has "$job" "rank 3 of step 0 is stopped, and the job's other ranks can only wait"
    equals "$(g "lab threads | grep -c '^T lab-ranks'")" 1
    release

    fault deadlock 4
    why --stacks
    matches "$answer" '^VERDICT +Rank 4 on n2 holds job [0-9]+ up. It sleeps in its own code, and 5 ranks wait for it.'
    matches "$answer" $'\n +take_lock\n.*\n +main\n.*\n +sum_of_all\n'

    g lab freeze
    fault block 0
    wait_for 30 blocked lab-ranks
    first_suspect_is lab 0 blocked
    contains "$(answered .verdict)" 'stuck in a write to a frozen filesystem on /mnt/frozen'
    g 'lab tell run; lab thaw'

    fault kill 5
    answer=$(g stepfence why --json "$job.0")
    equals "$(answered '.suspects | map([.node, .rank, .state, .text])')" '[["n2",5,"ended","was killed by signal 9 (Killed)"]]'
    equals "$(job_output "$job" | grep -c "run 'stepfence why $job'")" "$(announced | grep -c waiting)"
}

# bats test_tags=bookworm-v2
@test "another user learns nothing, and the owner gets an answer at the cap, on a drained node and with the job's folder dead" {
    g lab nfs
    configure PidsBase=6 PidsPerCPU=0
    g lab tell run
    put /work/ask $'#!/usr/bin/python3\nimport socket, sys\nnode = socket.socket(socket.AF_UNIX)\nnode.connect("/run/stepfence/why")
try: node.send(sys.argv[1].encode() + b".lab\\n")\nexcept OSError: pass\nprint(node.recv(99999).decode())'
    neighbour_job
    job=$(submit 'LOAD_AFTER=/work/go lab-load threads 50 & lab-load forks 1; wait' -D /mnt/nfs)
    wait_for 60 output_has "$job" 'forks got'
    g touch /work/go
    wait_for 60 output_has "$job" 'threads got'
    g 'lab nfs_drop; scontrol update nodename=lab state=drain reason=test'
    has_no_suspect
    equals "$(answered '[.outcome, (.groups | map(.count) | add)]')" '["all_wait",3]'
    contains "$(answered .groups)" '"main"'

    run -1 as bob "stepfence why $job"
    equals "$output" "stepfence: Slurm knows no job $job of yours"
    run -1 as bob 'stepfence why 999'
    equals "$output" 'stepfence: Slurm knows no job 999 of yours'
    contains "$(as alice "/work/ask $job")" '"sets":'
    for question in "$job" 999 "../jobs/$job"; do
        equals "$(as bob "/work/ask $question")" '{"format":1,"failure":"this node has no such job of yours"}'
    done
    contains "$(as bob "python3 -c 'import sys
for _ in range(200): exec(open(\"/work/ask\").read())' $job")" 'you have asked too often'
    has_no_suspect
}

@test "why says what Slurm knows of a job that does not run, and covers array tasks, heterogeneous jobs and the OOM killer" {
    g "echo ConstrainRAMSpace=yes >>/etc/slurm/cgroup.conf; sed -i 's/^SchedulerParameters=.*/&,bf_interval=2/' /etc/slurm/slurm.conf"
    three_nodes
    job=$(submit true --hold)
    contains "$(why)" "Job $job has not started. It is PENDING, and Slurm's reason is JobHeldUser."
    g scancel "$job"
    contains "$(why)" "Job $job is over. It ended as CANCELLED"

    array=$(submit 'echo started; [ $SLURM_ARRAY_TASK_ID = 1 ] || kill -STOP $$; sleep 900' --array=1-2 -o /work/%A_%a.out)
    for task in 1 2; do wait_for 60 output_has "${array}_$task" started; done
    run -1 as alice "stepfence why $array"
    contains "$output" 'is an array with 2 running tasks'
    job=${array}_1 has_no_suspect
    job=${array}_2 first_suspect_is lab null stopped
    g "scontrol suspend ${array}_1"
    contains "$(job=${array}_1 why)" 'Slurm has suspended job'
    g scancel "$array"

    put /work/het $'#!/bin/sh\n#SBATCH -w n1 -n2 --mem=200\n#SBATCH hetjob\n#SBATCH -w n2 -n2 --mem=200\nsrun lab-ranks even : lab-ranks even'
    job=$(as alice 'sbatch --parsable -o /work/%j.out /work/het')
    wait_for 90 output_has "$job" started
    fault loop 2
    first_suspect_is n2 2 differs
    fault exit 3
    job=$job+1 first_suspect_is n2 3 ended
    g scancel "$job"

    start_ranks 'srun lab-ranks even' -N3 --ntasks-per-node=2 --mem=100
    fault allocate 2
    wait_for 90 g 'dmesg | grep -q "Killed process"'
    why
    matches "$answer" 'Rank 2 on n1 .* was killed by signal 9 \(Killed\), probably by the OOM killer'
}

@test "a rank whose program is damaged, huge, set-uid or on a dead server is still reported, and its names stay text" {
    g 'lab nfs; lab tell run; cd /work; for name in damaged huge setuid /mnt/nfs/dead; do cp /usr/local/bin/lab-ranks $name; done
        chmod u+s setuid; truncate -s 200G huge'
    g "python3 -c \"
import random
program = bytearray(open('/work/damaged', 'rb').read())
open('/work/\\x1b[2Jname', 'wb').write(program.replace(b'sum_of_all', b'\\x1b]0;x\\x07\\n_al'))
sections = int.from_bytes(program[40:48], 'little')
program[sections:] = random.Random(1).randbytes(len(program) - sections)
open('/work/damaged', 'wb').write(program)\"; chmod 755 /work/*name"
    put /work/choose $'#!/bin/sh\nset -- /work/damaged /work/huge /work/setuid /mnt/nfs/dead /work/*name lab-ranks\nshift $SLURM_PROCID\nexec "$1" even'
    start_ranks 'srun /work/choose' -n6
    fault stop 3
    g lab nfs_drop
    answer=$(g stepfence why --stacks "$job")
    matches "$answer" 'Rank 3 on lab holds job [0-9]+ up. It is stopped, and 5 ranks wait for it.'
    contains "$answer" '0;x??_al'
    [[ $answer != *$'\e'* ]]
    why --json
    equals "$(answered '.groups[] | select(.ranks == "2") | .frames | length')" 1
    contains "$(answered '.groups[] | select(.ranks | test("5")) | .frames')" sum_of_all
}

@test "a job that is asked 100 times, with the sampler killed at random moments, ends with the right result" {
    start_ranks 'srun lab-ranks even' -n3
    put /work/ask-often '#!/bin/bash
RANDOM=1
for _ in $(seq 50); do
    for _ in 1 2; do stepfence why $1 >>/work/answers 2>&1 & done
    until pgrep -x stepfence-stack >/dev/null || [[ -z $(jobs -r) ]]; do sleep 0.05; done
    sleep "$((RANDOM % 2)).$((RANDOM % 10))"
    names=(stepfence-stack stepfence-unwin stepfence-why)
    pkill -KILL -x "${names[RANDOM % 3]}"
    wait
done'
    g "/work/ask-often $job; lab tell end"
    wait_for 60 job_is "$job" COMPLETED
    output_has "$job" 'every sum was right'
    equals "$(g "grep -cE '^(VERDICT|stepfence:)' /work/answers")" 100
    lacks 'holds job' g cat /work/answers
    measured "$(g grep -c ^VERDICT /work/answers) of 100 questions were answered"
}

@test "a rank under a debugger is left alone, and the unwinder has only the owner's rights" {
    start_ranks 'srun lab-ranks even' -n3
    in_background alice "python3 -c 'import ctypes, sys, time; ctypes.CDLL(None).ptrace(16, int(sys.argv[1]), 0, 0); time.sleep(900)' \$(pgrep -n lab-ranks)"
    wait_for 30 g "lab threads | grep '^t lab-ranks'"
    in_background alice "stepfence why $job"
    g 'until pid=$(pgrep -u alice stepfence-unwin); do sleep 0.1; done; sleep 0.3
        grep -E "^(Uid|CapPrm|NoNewPrivs)" /proc/$pid/status; stat -c %U /proc/$pid/mem; readlink /proc/$pid/fd/[0-9]* | cut -c1-6' >"$BATS_TEST_TMPDIR/seen"
    equals "$(xargs <"$BATS_TEST_TMPDIR/seen")" 'Uid: 1000 1000 1000 1000 CapPrm: 0000000000000000 NoNewPrivs: 1 root socket /dev/n /dev/n'
    wait_for 60 output_has alice 'It is stopped in a debugger'
    g "lab threads | grep '^t lab-ranks'"
}

@test "the step that carries the question takes none of the owner's messages, and ranks in a user namespace have stacks" {
    configure PidsBase=20 PidsPerCPU=0
    start_ranks 'srun unshare --map-root-user lab-ranks even' -n3
    fault loop 1
    first_suspect_is lab 1 differs
    contains "$(answered '.groups[0].frames')" endless_loop

    # While a thread is blocked, the message about the cap stays due.
    g lab freeze
    job=$(submit 'touch /mnt/frozen/file & (sleep 5; lab-load forks 40) & until [ -e /work/never ]; do :; done')
    wait_for 60 has_finding "$job" cap
    g 'pkill -STOP -x stepfence-watch; lab thaw; pkill -n -x lab-load'
    why
    g pkill -CONT -x stepfence-watch
    wait_for 60 output_has "$job" 'reached its limit'
}

@test "why shows where a deadlocked pool waits, and blames none of its workers" {
    put /work/pool $'#!/usr/bin/python3\nimport multiprocessing\nlock = multiprocessing.Lock()\nlock.acquire()
def work(_): lock.acquire()\nwith multiprocessing.Pool(4) as pool:\n print("started", flush=True)\n pool.map(work, range(4), 1)'
    start_ranks /work/pool
    why --stacks
    contains "$answer" 'only waits or sleeps, and no process stands out'
    matches "$answer" $'(pid [0-9]+,){2,3}pid [0-9]+ +lab +waiting .*\n +_PyEval_EvalFrameDefault\n'
}
