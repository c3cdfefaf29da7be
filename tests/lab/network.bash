# shellcheck shell=bash
# For scenarios with several guests: the first has slurmctld and the node lab, and the others are "server" and the node "n1".
# Their network is a hub inside the first guest's QEMU, which the others reach through sockets in its folder.

declare -gA ADDRESSES=([server]=2 [n1]=3)

setup() {
    local name options=()
    GUEST=$LAB_WORK/$CELL-$BATS_SUITE_TEST_NUMBER
    for name in "${!ADDRESSES[@]}"; do
        options+=(-netdev "stream,id=$name,server=on,addr.type=unix,addr.path=$GUEST/$name.socket")
        options+=(-netdev "hubport,id=$name-port,hubid=0,netdev=$name")
    done
    guest_restore "$LAB_WORK/$CELL" "${options[@]}"
    g "date -s @$(date +%s) >/dev/null; lab connect 1"
}

# in_guest NAME HELPER...: runs any helper against that guest.
in_guest() { GUEST=$GUEST/$1 "${@:2}"; }
# on NAME COMMAND
on() { in_guest "$1" g "${@:2}"; }

# add_guest NAME SAVED
add_guest() {
    in_guest "$1" guest_restore "$2" -netdev "stream,id=lab,server=off,addr.type=unix,addr.path=$GUEST/$1.socket" \
        -netdev hubport,id=lab-port,hubid=0,netdev=lab
    on "$1" "date -s @$(date +%s) >/dev/null"
}

add_node() {
    add_guest n1 "$LAB_WORK/$CELL"
    g lab two_hosts
    on n1 "lab connect ${ADDRESSES[n1]}; lab two_hosts n1"
    NODE=n1 wait_for 120 node_is IDLE
}

# shellcheck disable=SC2120
unpack() { guest_ssh "tar -C / --keep-directory-symlink -xmf - $*" 3>&-; }

# Lustre and BeeGFS come from the copy that scripts/lab was given.
install_copy() {
    local copy=LAB_${1^^}
    [[ -z ${!copy-} ]] || tar -C "${!copy}" -cf - . | unpack
}

needs_copy() {
    local copy=LAB_${1^^}
    [[ -n ${!copy-} && $CELL == trixie-v2 ]] || skip "this needs --$1, in trixie-v2"
}
needs_servers_image() { [[ $CELL == servers-v2 ]] || skip 'only servers-v2 has this server'; }

# serve KIND
serve() {
    add_guest server "$(booted_dir)"
    in_guest server unpack ./usr/local <"$LAB_WORK/$CELL.tar"
    in_guest server install_copy "$1"
    on server "lab connect ${ADDRESSES[server]} && lab serve $1"
}

# mount_remote KIND [OPTIONS]
mount_remote() {
    install_copy "$1"
    g lab mount "$@"
}

# As if the server had lost its power, or got it back with its memory intact.
stop_server() { in_guest server guest_monitor stop >/dev/null; }
continue_server() {
    in_guest server guest_monitor cont >/dev/null
    on server "date -s @$(date +%s) >/dev/null"
}

# record NAME: with --record, keeps the kernel's files from two moments.
record() { [[ -z ${LAB_RECORD-} ]] || g 'lab record; sleep 3; lab record' >"$LAB_RECORD/$1"; }

# answer_for JOB: what a capture says of the job's server now. With an empty JOB, it takes the whole node.
answer_for() { g "stepfence capture --json ${1:+--job $1}" | jq -r '.hangs[0] | "\(.cause) \(.server.answer): \(.server.text)"'; }
answer_is() { matches "$(answer_for "$1")" "$2"; }

# waits_in PATTERN: one of alice's threads has such a frame.
waits_in() { g "for pid in \$(pgrep -u alice); do cat /proc/\$pid/stack; done | grep -qE '$1'"; }
reported() { g "stepfence report $1" | sed -n "s/^$2  *//p"; }
reports() { matches "$(reported "$1" "$2")" "$3"; }
in_service() { node_is '(IDLE|MIXED)(\+NOT_RESPONDING)?'; }

# Two writers keep the mount busy for a while.
healthy_load_raises_nothing() {
    local job
    job=$(submit "for i in 1 2; do while dd if=/dev/zero of=$1/load\$i bs=1M count=8 conv=fsync status=none; do ls -l $1; done & done >/dev/null; wait")
    wait_for 60 g "test -e $1/load2"
    stays 20 hangs_are . '[]'
    job_is "$job" RUNNING
    g scancel "$job"
    wait_for 90 queue_is_empty
    incidents_are 0
}

# slow_job_is_never_downed CAUSE FOLDER: the job has 9 MB to write, at 50 KB a second.
slow_job_is_never_downed() {
    local job
    g lab throttle
    job=$(submit "dd if=/dev/zero of=$2/slow bs=9M count=1 conv=fsync")
    wait_for 60 waits_in 'fsync|write'
    wait_for 60 answer_is "$job" "^$1 working: "
    stays 15 hangs_are . '[]'
    record "$1-slow"
    g scancel "$job"
    has_ended_or_is_slow() { queue_is_empty || reason_is ' slow task'; }
    wait_for 90 has_ended_or_is_slow
    is_not_down() { lacks DOWN node_state; }
    stays 25 is_not_down
    measured "$1 at 50 KB a second: $(if queue_is_empty && incidents_are 0; then echo 'the kill ended the job'; else reported "$job" VERDICT; fi)"
    g lab unthrottle
    wait_for 120 queue_is_empty
    wait_for 120 in_service
}
