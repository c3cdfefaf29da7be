#!/usr/bin/env bats
# The simulator's model of slurmctld, beside the real daemon.
load helpers

count() { grep -c "^$1$" <<<"$2" || true; }
flag() { [[ $1 =~ $2 ]] && echo 1 || echo 0; }

# Prints the real node as lab-model prints the model's.
real_node() {
    local state queue reason=''
    state=$(node_state)
    queue=$(g squeue -h -o %T)
    [[ ! $state =~ DOWN|DRAIN ]] || reason=$(node_reason)
    echo "refused=$refused drain=$(flag "$state" DRAIN) down=$(flag "$state" ^DOWN) rebooting=$(flag "$state" REBOOT)" \
        "powering=$(flag "$state" POWERING_DOWN\|POWERED_DOWN) timer=$(flag "$(g scontrol show node lab)" 'ResumeAfterTime=[0-9]')" \
        "empty=$(flag "$state" '^(IDLE|DOWN)') running=$(count RUNNING "$queue") suspended=$(count SUSPENDED "$queue")" \
        "completing=$(count COMPLETING "$queue") reason=$reason"
}
real_node_is() { equals "$(real_node)" "$1"; }

# both MODEL-STEP COMMAND...: takes the step on the model and runs the command, and waits until the two agree.
both() {
    steps+=("$1")
    shift
    refused=0
    "$@" || refused=1
    wait_for 45 real_node_is "$(g lab-model "${steps[@]}")"
}

update() { g scontrol update nodename=lab "$@"; }

@test "the model and the real slurmctld agree after each step of a drain, a down, a reboot and a resume" {
    steps=()
    # If memory is counted, 24.11 shows a node with a suspended job as MIXED. The model has the more dangerous IDLE.
    g 'lab unplug; lab set SelectTypeParameters=CR_Core UnkillableStepProgram= UnkillableStepTimeout=3000 RebootProgram=/bin/true ResumeTimeout=900'
    both start=0 submit 'sleep 3000' --no-requeue
    both resume update state=resume
    both drain=one update state=drain reason=one
    both reason=two update reason=two
    both drain=three update state=drain reason=three
    both resume update state=resume
    both suspend=0 g scontrol suspend 1
    both continue=0 g scontrol resume 1
    both start=1 stuck_job --no-requeue
    both cancel=1 g scancel 2
    both drain=four update state=drain reason=four
    both suspend=0 g scontrol suspend 1
    both down=five update state=down reason=five
    g lab thaw
    both resume update state=resume
    g systemctl restart slurmd
    both start=0 stuck_job --no-requeue
    both cancel=0 g scancel 3
    both drain=six update state=drain reason=six
    both reboot g scontrol reboot lab
    both down=seven update state=down reason=seven
    both resume update state=resume

    g lab set ResumeTimeout=10
    steps=()
    both drain=ten update state=drain reason=ten
    both reboot g scontrol reboot lab
    both "timeout=$(slurm_is_before 23.11 && echo undrains)" true

    # Slurm can lift this DOWN at any ping, so the two are compared only afterwards.
    g lab set ReturnToService=2
    update state=drain reason=eight
    update state=down reason=nine
    steps=(drain=eight down=nine)
    both register g systemctl restart slurmd
}

@test "the model and the real slurmctld agree on what DOWN does to a heterogeneous job, a timer and a power-down" {
    slurm_since 23.02
    steps=(component=0)
    nodes_for_het_jobs
    g 'lab unplug; lab set UnkillableStepProgram= UnkillableStepTimeout=3000 SuspendProgram=/bin/true ResumeProgram=/bin/true SuspendTime=9999 SuspendTimeout=900 SlurmctldParameters=power_save_interval=2'
    g systemctl restart slurmd-other
    put /work/script $'#!/bin/sh\n#SBATCH -w other\n#SBATCH hetjob\n#SBATCH -w lab\nsleep 3000'
    both component=1 as alice 'sbatch --no-requeue /work/script'
    steps+=(cancel=0)
    both complete=0 g scancel 1+1
    both drain_for_an_hour=one update state=drain reason=one resumeafter=3600
    both down=two update state=down reason=two
    both resume update state=resume
    g systemctl restart slurmd
    both start=0 stuck_job --no-requeue -w lab
    both cancel=0 g scancel 3
    both drain=three update state=drain reason=three
    both power_down update state=power_down_asap reason=three
    both down=four update state=down reason=four
}
