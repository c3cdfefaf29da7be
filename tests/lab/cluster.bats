#!/usr/bin/env bats
# Common ways to set up slurmctld, and jobs that span nodes.
load helpers

@test "doctor warns that power saving would resume a fenced node, and with its fix the node stays down" {
    slurm_since 23.02
    g lab set SuspendProgram=/bin/true ResumeProgram=/bin/true SuspendTime=9999 \
        SlurmctldParameters=idle_on_node_suspend,power_save_interval=2
    doctor_sees return warn 'power saving can power a fenced node down and bring it back idle, so stepfence only drains this node slurm.conf: add down,drain to SuspendExcStates'
    g lab set SuspendTime=10 SuspendExcNodes=lab SuspendExcStates=down,drain
    doctor_sees return pass 'a downed node stays down'
    job=$(stuck_job)
    without() { g "sed -i /^$1=/d /etc/slurm/slurm.conf; scontrol reconfigure"; }
    without SuspendExcNodes
    g scancel "$job"
    wait_for 150 is_down
    g lab thaw
    wait_for 90 reason_is '^Kill task failed:OK '
    stays 25 is_down
    # Without the fix, the warning comes true.
    without SuspendExcStates
    wait_for 60 node_is 'IDLE.*POWER.*'
}

@test "a backup controller takes over during an incident, and the node is downed and cleared through it" {
    g lab backup_controller
    configure RecheckInterval=10
    neighbour=$(neighbour_job)
    job=$(stuck_job)
    g scancel "$job"
    reason_restored
    wait_for 30 g "grep -q 'Kill task failed:' /var/lib/slurm/slurmctld/node_state"
    g 'systemctl kill -s KILL slurmctld; systemctl stop slurmctld'
    wait_for 90 g "grep -q 'Running as primary controller' /var/log/slurm/backup.log"
    wait_for 60 is_drained_only
    g touch /work/release
    wait_for 180 is_down
    job_is "$neighbour" COMPLETED
    g lab thaw
    wait_for 120 reason_is '^Kill task failed:OK '
    incidents_are 1
}

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "each part of a heterogeneous job has its own cap, and only the node of the part that sticks is downed" {
    nodes_for_het_jobs
    g lab freeze
    configure PidsBase=30 PidsPerCPU=20
    put /work/task $'#!/bin/sh\nLOAD_EXIT=1 lab-load threads 200 >/work/$SLURMD_NODENAME.out\n[ $SLURMD_NODENAME != other ] || lab-strand'
    put /work/script $'#!/bin/sh\n#SBATCH -w lab -c1\n#SBATCH hetjob\n#SBATCH -w other -c3\nsrun /work/task : /work/task'
    job=$(as alice 'sbatch --parsable -o /work/het.out /work/script')
    NODE=other wait_for 180 is_down
    between "$(got lab threads)" 30 49
    between "$(got other threads)" 80 89
    NODE=other wait_for 90 reason_is "^Kill task failed:FS job=$((job + 1))\.0 1 task"
    wait_for 60 node_is IDLE
    equals "$(incident_count) $(incident $((job + 1)) .node)" '1 other'
}

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "under gang scheduling the jobs' turns raise no finding, and a job that waits for its turn is a neighbour" {
    g "sed -i 's/^PartitionName=all .*/& OverSubscribe=FORCE:2/' /etc/slurm/slurm.conf; lab set PreemptMode=GANG SchedulerTimeSlice=10"
    watch_closely HungAction=drain RecheckInterval=10
    job=$(submit 'LOAD_AFTER=/work/go LOAD_EXIT=1 lab-load forks 1; lab-strand' -c16 --mem=200)
    neighbour=$(OWNER=bob submit 'for i in $(seq 40); do sleep 900 & done; LOAD_AFTER=/work/release LOAD_EXIT=1 lab-load forks 1' -c16 --mem=200)
    for _ in 1 2; do
        wait_for 60 job_is "$job" SUSPENDED
        wait_for 60 job_is "$neighbour" SUSPENDED
    done
    prints_nothing announced
    node_is ALLOCATED
    g 'lab freeze; touch /work/go'
    reason_restored FS
    stays 12 is_drained_only
    g touch /work/release
    wait_for 120 is_down
    job_is "$neighbour" COMPLETED
}

# bats test_tags=full:linux510-v1
@test "an MPI job on two nodes with one stuck rank costs only that rank's node" {
    g 'command -v mpirun' || skip "only the linux510 image has Open MPI"
    # PMIx makes a folder in TmpFS, which the two slurmds must not share.
    g "mkdir -m 1777 /tmp/{lab,other}; sed -i '1a TmpFS=/tmp/%n' /etc/slurm/slurm.conf; lab more_nodes other; lab freeze"
    put /work/ranks.py 'from mpi4py import MPI
world = MPI.COMM_WORLD
print("sum", world.allreduce(world.rank + 1), flush=True)
if world.rank == 1:
    open("/mnt/frozen/checkpoint", "w")
world.Barrier()'
    job=$(submit 'OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_mpi_yield_when_idle=1 srun --mpi=pmix python3 /work/ranks.py' -N2)
    wait_for 180 output_has "$job" 'sum 3'
    wait_for 60 blocked python3
    g scancel "$job"
    NODE=other wait_for 180 is_down
    NODE=other wait_for 90 reason_is "^Kill task failed:FS job=$job\.0 1 task in percpu_rwsem_wait "
    wait_for 90 node_is IDLE
    equals "$(incident_count) $(incident "$job" .node)" '1 other'
}
