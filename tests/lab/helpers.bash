# shellcheck shell=bash
# Every scenario gets a guest of its own, restored from the state that scripts/lab prepared.
# shellcheck source=scripts/lib/common.sh
. "$BATS_TEST_DIRNAME/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/image.sh
. "$TOP/scripts/lib/image.sh"
# shellcheck source=scripts/lib/guest.sh
. "$TOP/scripts/lib/guest.sh"
# shellcheck source=tests/assertions.bash
. "$TOP/tests/assertions.bash"

# Without this, a helper that runs in $(...) carries on after a wait that failed.
shopt -s inherit_errexit

setup() {
    [[ -n ${LAB_WORK-} ]] || die "run these through scripts/lab"
    GUEST=$LAB_WORK/$CELL-$BATS_SUITE_TEST_NUMBER
    guest_restore "$LAB_WORK/$CELL"
}

# For a scenario's own setup: a guest that has just booted, with nothing of ours installed.
restore_without_slurm() {
    GUEST=$LAB_WORK/$CELL-$BATS_SUITE_TEST_NUMBER
    guest_restore "$(booted_dir)"
    g "date -s @$(date +%s) >/dev/null"
}

install_tree() { guest_ssh 'tar -C / --keep-directory-symlink -xmf - ./usr' 3>&-; }

# start_with_tree FOLDER: for a scenario's own setup: Slurm runs with the stepfence that is installed below that folder.
start_with_tree() {
    restore_without_slurm
    guest_ssh 'tar -C / -xmf - ./usr/local ./etc/slurm' <"$LAB_WORK/$CELL.tar" 3>&-
    tar -C "$1" -cf - . | install_tree
    g lab install
}

teardown() {
    local result=passed
    [[ -z ${BATS_TEST_SKIPPED-} ]] || result=skipped
    [[ -n ${BATS_TEST_COMPLETED-} || $result == skipped ]] || result=FAILED
    [[ $CELL != selinux-* || $result == skipped ]] || g lab no_denials || result=FAILED
    [[ $result != FAILED ]] || g lab logs || tail -n 30 "$GUEST/serial.log"
    for other in "$GUEST"/*/; do GUEST=$other guest_stop; done
    guest_stop
    rm -rf "$GUEST"
    echo "== $CELL $(($(grep -c "^== $CELL " "$LAB_WORK/progress") + 1))/$LAB_SCENARIOS $result in $SECONDS s: $BATS_TEST_DESCRIPTION" \
        >>"$LAB_WORK/progress"
    [[ $result != FAILED ]]
}

# g COMMAND: runs it in the guest as root.
g() { guest_ssh "$@" </dev/null 3>&-; }

# as USER COMMAND
as() { g "cd /work && HOME=/home/$1 setpriv --reuid=$1 --regid=$1 --init-groups bash -c $(printf %q "$2")"; }

# in_background USER COMMAND: its output goes to /work/USER.out.
in_background() { as "$1" "($2) >>/work/$1.out 2>&1 </dev/null &"; }

# put FILE TEXT: writes an executable file in the guest.
put() { guest_ssh "cat >'$1' && chmod 755 '$1'" <<<"$2" 3>&-; }

# wait_for SECONDS COMMAND...
wait_for() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@" >/dev/null 2>&1; do
        if ((SECONDS >= deadline)); then
            echo "timed out waiting for: $*"
            "$@"
            return
        fi
        # Each look costs an emulated guest half a second of CPU.
        sleep 2
    done
}

# stays SECONDS COMMAND...: the command succeeds each time throughout.
stays() {
    local deadline=$((SECONDS + $1))
    shift
    while ((SECONDS < deadline)); do
        "$@" || return
        sleep 3
    done
    "$@"
}

# configure KEY=VALUE...: adds to stepfence.conf, and has the watcher start afresh with it.
configure() {
    g "printf '%s\n' $* >>/etc/slurm/stepfence.conf; chmod 644 /etc/slurm/stepfence.conf; pkill -x stepfence-watch; true"
}

# submit SCRIPT [SBATCH OPTION...]: as alice, or as $OWNER. Prints the job's id.
submit() {
    local script=$1
    shift
    as "${OWNER:-alice}" "sbatch --parsable -o /work/%j.out $* --wrap $(printf %q "$script")"
}

job_output() { g "cat /work/$1.out"; }
output_has() { contains "$(job_output "$1")" "$2"; }
# got JOB KIND: the count that lab-load reported.
got() { job_output "$1" | sed -n "s/^$2 got //p" | tail -n 1; }

job_state() { g "squeue -h -t all -j $1 -o %T"; }
job_is() { matches "$(job_state "$1")" "^($2)$"; }
queue_is_empty() { prints_nothing g squeue -h; }

# PLANNED is left out, because the backfill scheduler sets and clears it in its own time.
node_state() { g "scontrol show node ${NODE:-lab}" | sed -n 's/+PLANNED//; s/^ *State=\([^ ]*\).*/\1/p'; }
node_is() { matches "$(node_state)" "^($1)$"; }
node_reason() { g "sinfo -h -n ${NODE:-lab} -o %E"; }
reason_is() { matches "$(node_reason)" "$1"; }
all_nodes_are() { equals "$(g sinfo -h -o %t)" "$1"; }
is_drained_only() { node_is '(IDLE|MIXED|ALLOCATED)(\+COMPLETING)?\+DRAIN(\+COMPLETING)?(\+NOT_RESPONDING)?'; }
is_down() { node_is 'DOWN\+DRAIN(\+NOT_RESPONDING)?'; }

# While journald is making its file larger, journalctl calls the file truncated, leaves it out, and exits 0.
syslog() {
    g 'for _ in 1 2 3 4 5; do
        lines=$(journalctl -q --no-pager -o cat -t stepfence 2>&1) && [[ $lines != *"is truncated"* ]] && echo "$lines" && exit
        sleep 1
    done; exit 1'
}
syslog_has() { contains "$(syslog)" "$1"; }
slurmd_log() { g cat /var/log/slurm/slurmd.log; }

# blocked NAME [COUNT]: that many threads of that name, or more, are in state D.
blocked() { (($(g "lab threads | grep -c '^D $1'") >= ${2:-1})); }

# Submits a job that blocks on the frozen filesystem, waits until it has, and prints its id.
stuck_job() {
    local job before
    before=$(g "mountpoint -q /mnt/frozen && lab freeze 2>/dev/null; lab threads | grep -c '^D touch' || true")
    job=$(submit 'touch /mnt/frozen/file' "$@")
    wait_for 60 blocked touch $((before + 1)) >&2
    echo "$job"
}

# downed_for_stuck_job [SBATCH OPTION...]
downed_for_stuck_job() {
    job=$(stuck_job "$@")
    g scancel "$job"
    wait_for 150 is_down
    reason_restored FS
}

# The epilog of every job. It must be set before the job starts.
epilog_is() {
    put /usr/local/bin/epilog "#!/bin/sh"$'\n'"$1"
    g lab set Epilog=/usr/local/bin/epilog "${@:2}"
}

# Two nodes, lab and other. Only the backfill scheduler starts heterogeneous jobs.
nodes_for_het_jobs() { g "sed -i 's/^SchedulerParameters=.*/&,bf_interval=2/' /etc/slurm/slurm.conf; lab more_nodes other"; }

# A job that runs until /work/release exists.
neighbour_job() {
    local job
    job=$(OWNER=${OWNER:-bob} submit 'echo started; LOAD_AFTER=/work/release LOAD_EXIT=1 lab-load forks 1')
    wait_for 60 output_has "$job" started >&2
    echo "$job"
}

watcher_program() { g 'readlink /proc/$(pgrep -ox stepfence-watch)/exe'; }
watcher_is_current() { equals "$(watcher_program)" /usr/bin/stepfence; }

# Its second step starts once /work/NAME exists.
job_with_two_steps() {
    local job
    job=$(submit "echo started; LOAD_AFTER=/work/$1 LOAD_EXIT=1 srun lab-load threads 20 && LOAD_EXIT=1 srun lab-load threads 100")
    wait_for 60 g pgrep -x lab-load >&2
    echo "$job"
}

# Logs alice in to her job, and tries for 400 threads once the session is counted. They report to alice.out.
threads_over_ssh() {
    in_background alice "ssh lab 'echo in; LOAD_AFTER=/work/go lab-load threads 400'"
    wait_for 60 output_has alice in
    wait_for 20 g 'grep -E "^(0:|[0-9]+:pids):.*step_extern" /proc/$(pgrep -nx lab-load)/cgroup'
    g touch /work/go
    wait_for 60 output_has alice 'threads got'
}

# incident JOB JQ-FILTER
incident() { g "stepfence report --json $1" | jq -r "$2"; }
incident_has() { equals "$(incident "$1" "$2")" true; }
action_is() { contains "$(incident "$1" .action_text)" "$2"; }
incident_count() { g stepfence report --json | jq '.incidents | length'; }
incidents_are() { equals "$(incident_count)" "$1"; }
incident_file() { g "cat /var/log/stepfence/*-$1/$2"; }
incident_is_whole() { g "jq -e '.partial == false' /var/log/stepfence/*-$1/incident.json"; }

has_all_evidence() {
    wait_for 60 incident_is_whole "$1"
    # A capture that was killed before it wrote its file is followed by one that writes threads-2.txt.
    contains "$(incident_file "$1" 'threads*.txt')" percpu_rwsem_wait
}

# Waits until Slurm has overwritten our reason and the watcher has put it back.
reason_restored() {
    wait_for 90 g "sed -n '/reason set to: Kill task failed/,\$p' /var/log/slurm/slurmctld.log |
        grep 'reason set to' | grep -qv 'Kill task failed:'" || return
    wait_for 120 reason_is "^Kill task failed:${1:-[A-Z]+} job="
}

# slurmctld shares the guest, so its state and the settings are saved first. Our own files get no such help.
really_reboot() {
    g lab stop_controller
    guest_reset
    g "date -s @$(date +%s) >/dev/null; rm -f /work/rebooting; lab start_again"
}

# Keeps each event that NotifyProgram gets, as a line of /work/events.
record_events() {
    put /usr/local/bin/notify $'#!/bin/sh\ncat >>/work/events'
    configure NotifyProgram=/usr/local/bin/notify
}
events_have() { equals "$(g cat /work/events | jq -s "any($1)")" true; }

nothing_left() {
    prints_nothing g 'ls -A /run/stepfence/jobs && find /sys/fs/cgroup -ignore_readdir_race -name "*stepfence*"'
}

# Findings come within seconds, not minutes.
watch_closely() { configure WatchInterval=2 FindingHold=6 StuckGrace=5 "$@"; }

status_of() { g stepfence status --json | jq -r ".jobs[] | select(.job_id == $1) | $2"; }
has_finding() { contains "$(status_of "$1" '.findings[].kind')" "$2"; }
evidence_of() { status_of "$1" ".findings[] | select(.kind == \"$2\") | .evidence + \" \" + .advice"; }
# Every finding that was announced, as "JOB KIND".
announced() {
    local lines
    lines=$(syslog) || return
    sed -nE 's/^job ([0-9]+) \(uid [0-9]+\) on [a-z0-9]+: ([a-z]+):.*/\1 \2/p' <<<"$lines"
}

cluster() { as alice "stepfence cluster $*"; }
cluster_has() { matches "$(cluster "${@:2}")" "$1"; }

hangs() { g stepfence status --json | jq -c "[.hangs[] | $1]"; }
hangs_are() { equals "$(hangs "$1")" "$2"; }

slurm_series() { g sinfo --version | grep -oE '[0-9]+\.[0-9]+' | head -n 1; }
slurm_is_before() { [[ $(slurm_series) < $1 ]]; }

# slurm_since SERIES: skips the scenario on earlier Slurm series.
slurm_since() { ! slurm_is_before "$1" || skip "Slurm $(slurm_series) does not have this feature"; }

# doctor_sees CHECK RESULT TEXT [COMMAND PREFIX]
doctor_sees() {
    contains "$(g "${4-} stepfence doctor --json" | jq -r ".checks[] | select(.name == \"$1\") | \"\(.result): \(.text) \(.fix)\"")" "$2: $3"
}

passes_selftest() {
    local printed
    printed=$(g srun --max-pids=50 stepfence selftest) || complain 'selftest to exit 0' "$printed" || return
    equals "$(awk '$1 == "pass" { print $2 }' <<<"$printed" | xargs)" 'plugin cap watcher slurmstepd hook'
}
