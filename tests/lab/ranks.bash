# shellcheck shell=bash
# For "stepfence why": jobs of lab-ranks on the nodes lab, n1 and n2.

three_nodes() {
    g 'OWN_NAMES=1 lab more_nodes n1 n2; lab tell run'
    NODE=n1 wait_for 120 node_is IDLE
    NODE=n2 wait_for 120 node_is IDLE
}

# start_ranks COMMAND [SBATCH OPTION...]: sets job.
start_ranks() {
    g lab tell run
    job=$(submit "export LAB_RUN=\$SLURM_JOB_ID; $1" "${@:2}")
    wait_for "${START_SECONDS:-90}" output_has "$job" started
    g lab favour_daemons
}

# why [OPTION...]: as the job's owner. Keeps the answer.
why() { answer=$(as alice "stepfence why $* $job") && echo "$answer"; }
answered() { jq -c "$1" <<<"$answer"; }

# first_suspect_is NODE RANK STATE
first_suspect_is() {
    why --json
    equals "$(answered '.suspects[0] | [.node, .rank, .state]')" "[\"$1\",$2,\"$3\"]"
}

has_no_suspect() {
    why --json
    equals "$(answered .suspects)" '[]'
}

release() { g 'lab tell run; pkill -CONT -r T -u alice; true'; }
