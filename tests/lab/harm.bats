#!/usr/bin/env bats
# What a DOWN would set off in slurmctld, and so must not be sent for.
load helpers

# Its batch script runs on the node other until /work/release exists. Its second component is on lab.
start_het_job() {
    nodes_for_het_jobs
    configure RecheckInterval=5
    put /work/script $'#!/bin/sh\n#SBATCH -w other\n#SBATCH hetjob\n#SBATCH -w lab\n'"$1"$'
echo started; LOAD_AFTER=/work/release LOAD_EXIT=1 lab-load forks 1'
    het=$(as bob 'sbatch --parsable -o /work/het.out /work/script')
    wait_for 90 output_has het started
}

component_is() { equals "$(g "squeue -h -t all -o '%i %T'" | sed -n "s/^$het+$1 //p")" "$2"; }

het_job_outlasts_incident() {
    reason_restored
    wait_for 60 action_is "$job" "heterogeneous job $het"
    stays 15 is_drained_only
    component_is 0 RUNNING
    g touch /work/release
    wait_for 120 is_down
    component_is 0 COMPLETED
}

# bats test_tags=full:trixie-v2,full:bookworm-v2
@test "a heterogeneous job keeps running when another job sticks on a node that it has left" {
    start_het_job ''
    g scancel "$het+1"
    wait_for 60 component_is 1 CANCELLED
    job=$(stuck_job -w lab)
    g scancel "$job"
    het_job_outlasts_incident
}

@test "a heterogeneous job keeps running when one of its own components sticks" {
    g lab freeze
    start_het_job 'srun --het-group=1 touch /mnt/frozen/file &'
    wait_for 60 blocked touch
    job=$((het + 1))
    g scancel "$het+1"
    het_job_outlasts_incident
}

@test "a heterogeneous job keeps running when another job sticks beside it" {
    start_het_job ''
    job=$(stuck_job -w lab)
    g scancel "$job"
    reason_restored
    stays 15 is_drained_only
    component_is 0 RUNNING
    component_is 1 RUNNING
}

# Slurm starts a reboot or a power-down by itself once the job has left COMPLETING, and this epilog holds that off.
LONG_EPILOG='until [ -e /work/release ]; do sleep 1; done'

# bats test_tags=full:bookworm-v1
@test "a pending reboot does not start because of a DOWN" {
    g lab rebootable
    epilog_is "$LONG_EPILOG"
    job=$(stuck_job)
    g "scontrol reboot ASAP lab; scancel $job"
    wait_for 120 action_is "$job" 'Drained, not downed: a reboot has been asked for.'
    stays 20 g test ! -e /work/rebooting
    g 'lab thaw; touch /work/release'
    wait_for 120 g test -e /work/rebooting
}

@test "a pending power-down does not start because of a DOWN" {
    slurm_since 23.02
    put /usr/local/bin/power-off $'#!/bin/sh\ntouch /work/off'
    epilog_is "$LONG_EPILOG" SuspendProgram=/usr/local/bin/power-off ResumeProgram=/bin/true SuspendTime=9999 \
        SuspendExcStates=down,drain SlurmctldParameters=power_save_interval=2
    job=$(stuck_job)
    g "scontrol update nodename=lab state=power_down_asap; scancel $job"
    wait_for 120 action_is "$job" 'Drained, not downed: the node is to be powered down.'
    stays 20 g test ! -e /work/off
}

@test "where power saving would take a DOWN node, the node is only drained" {
    g lab set SuspendProgram=/bin/true ResumeProgram=/bin/true SuspendTime=9999
    job=$(stuck_job)
    g scancel "$job"
    wait_for 120 action_is "$job" "Drained, not downed: Slurm's power saving"
    is_drained_only
}
