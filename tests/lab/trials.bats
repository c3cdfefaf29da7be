#!/usr/bin/env bats
# stepfence why on Open MPI, MPICH and PyTorch. In each trial a random rank gets a fault, and why and sstat are scored.
load helpers
load ranks

NODES=(lab n1 n2)
declare -gA STATES=([stop]=stopped [deadlock]=differs [loop]=differs [block]=blocked [freeze]=silent [kill]=ended [exit]=ended)

begin_trials() {
    [[ $CELL == ranks-v2 ]] || skip 'only ranks-v2 has these libraries'
    g "sed -i '1a TmpFS=/tmp/%n' /etc/slurm/slurm.conf; mkdir -m 1777 /tmp/{lab,n1,n2}; lab nfs; ln -s /mnt/nfs /work/hangs"
    three_nodes
    watch_closely
    RANDOM=$((${LAB_SEED:-1} + BATS_TEST_NUMBER)) trials=0 right=0 sstat_right=0 healthy=0 job=0 per_node=$1
    export START_SECONDS=300
}

cause_fault() {
    case $1 in
    freeze) g lab freeze_node "$node" 1 ;;
    block) g "lab nfs_drop; lab tell block $rank" ;;
    *) g lab tell "$1" "$rank" ;;
    esac
    sleep 3
}

end_fault() {
    [[ $1 != freeze ]] || g lab freeze_node "$node" 0
    release
    [[ $1 != block ]] || g lab nfs_back
    [[ $1 != block ]] || wait_for 120 lacks 'D ' g "lab threads | grep -E ' (lab-ranks|python|pt_)'"
    NODE=$node wait_for 120 node_is 'MIXED|ALLOCATED'
}

# sstat is right if it names the node, since a launcher's ranks are no tasks of Slurm's.
trial() {
    local rank=$((RANDOM % (3 * per_node))) node got sstat
    # slurmctld shares the first node.
    [[ $1 != freeze ]] || rank=$((per_node + RANDOM % (2 * per_node)))
    node=${NODES[rank / per_node]}
    cause_fault "$1"
    why --json >/dev/null || true
    got=$(answered '.suspects[0] | [.node, .state, .rank]')
    sstat=$(as alice "timeout 5 sstat -nP -o mincpunode -j $job.0" 2>/dev/null) || true
    trials=$((trials + 1))
    if [[ $got == "[\"$node\",\"${STATES[$1]}\",$rank]" || ($1 == freeze && $got == "[\"$node\",\"silent\","*) ]]; then
        right=$((right + 1))
    else
        measured "wrong, for $1 $rank: $(answered .)"
    fi
    [[ $sstat != "$node" ]] || sstat_right=$((sstat_right + 1))
    [[ $1 == @(kill|exit) ]] || end_fault "$1"
}

end_job() {
    g scancel "$job"
    wait_for 120 queue_is_empty
    echo "== $BATS_TEST_DESCRIPTION: $right of $trials trials, $healthy healthy runs" | sed 's/: the first.*none//' >>"$LAB_WORK/progress"
}

# trials_of COMMAND FAULT...
trials_of() {
    # torchrun is a second copy of PyTorch on each node.
    start_ranks "$1" -N3 --ntasks-per-node="$per_node" --mem=512
    for fault in "${@:2}"; do trial "$fault"; done
    end_job
}

stays_healthy() {
    sleep 6
    has_no_suspect
    equals "$(answered '.groups | map(.count) | add')" $((3 * per_node))
    lacks "$job " announced
    healthy=$((healthy + 1))
}

healthy_runs_of() {
    for workload in even uneven sleepy checkpoint master; do
        start_ranks "$1 $workload" -N3 --ntasks-per-node="$per_node"
        stays_healthy
        end_job
    done
}

score() {
    measured "why was right in $right of $trials trials, and sstat in $sstat_right; $healthy healthy runs gave no suspect and no finding"
    equals "$right" "$trials"
}

# mpi_trials PROGRAM SRUN LAUNCHER
mpi_trials() {
    trials_of "$2 $1 even" stop deadlock loop block freeze kill
    trials_of "$3 $1 even" stop deadlock loop block freeze stop
    trials_of "$2 $1 uneven" loop exit
    healthy_runs_of "$2 $1"
    healthy_runs_of "$3 $1"
    score
}

# bats test_tags=full:ranks-v2
@test "Open MPI: the first suspect is right, and a healthy job has none" {
    begin_trials 2
    local settings='OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo'
    mpi_trials lab-ranks-openmpi "$settings srun --mpi=pmix" "$settings mpirun.openmpi --bind-to none --oversubscribe"
}

# bats test_tags=full:ranks-v2
@test "MPICH: the first suspect is right, and a healthy job has none" {
    begin_trials 2
    mpi_trials lab-ranks-mpich 'srun --mpi=pmi2' mpiexec.hydra
}

TORCH='export USE_LIBUV=0 GLOO_SOCKET_IFNAME=lo OMP_NUM_THREADS=1 MASTER_ADDR=127.0.0.1 MASTER_PORT=29500'
TORCH_RANKS=/usr/local/share/lab-ranks.py

# A killed rank holds nothing up here: Slurm ends what it has left on its node, and gloo then fails on the others.
# bats test_tags=full:ranks-v2
@test "PyTorch with gloo: the first suspect is right, and a healthy job has none" {
    begin_trials 1
    start_ranks "$TORCH; srun python3 $TORCH_RANKS" -N3
    for workload in run 'uneven 1' 'checkpoint 0'; do
        g lab tell "$workload"
        stays_healthy
    done
    for fault in stop deadlock loop block freeze deadlock loop; do trial "$fault"; done
    end_job
    score
}

# bats test_tags=full:ranks-v2
@test "torchrun: the first suspect is right" {
    begin_trials 1
    # Debian's PyTorch has no libuv, and its torchrun does not heed USE_LIBUV.
    put /work/torchrun '#!/usr/bin/python3
import functools
from torch.distributed import run
from torch.distributed.elastic.rendezvous import static_tcp_rendezvous as static
static.TCPStore = functools.partial(static.TCPStore, use_libuv=False)
run.main()'
    trials_of "$TORCH; srun sh -c 'exec /work/torchrun --nnodes=3 --node-rank=\$SLURM_NODEID --master-port=29501 $TORCH_RANKS'" \
        stop deadlock loop block freeze exit
    score
}
