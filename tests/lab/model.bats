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
    both RUNNING=0 submit 'sleep 3000' --no-requeue
    both resume update state=resume
    both drain=one update state=drain reason=one
    both reason=two update reason=two
    both drain=three update state=drain reason=three
    both resume update state=resume
    both SUSPENDED=0 g scontrol suspend 1
    both RUNNING=0 g scontrol resume 1
    both RUNNING=1 stuck_job --no-requeue
    both COMPLETING=1 g scancel 2
    both drain=four update state=drain reason=four
    both SUSPENDED=0 g scontrol suspend 1
    both down=five update state=down reason=five
    g lab thaw
    both resume update state=resume
    g systemctl restart slurmd
    both RUNNING=0 stuck_job --no-requeue
    both COMPLETING=0 g scancel 3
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
