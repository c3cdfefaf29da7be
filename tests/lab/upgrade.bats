#!/usr/bin/env bats
# An upgrade from an earlier release, under a running job and an open incident.
load helpers

setup() { :; }

start_on_release() {
    local RELEASE=$1 root folder=/build/release-$1
    [[ -z ${LAB_SLURM-} ]] || skip "the release is built for Debian's own Slurm"
    git -C "$TOP" cat-file -e "$RELEASE" || skip "this checkout lacks commit $RELEASE"
    root=$(cell_image)/root
    if [[ ! -d $root$folder/stage ]]; then
        mkdir -p "$root$folder/source"
        git -C "$TOP" archive "$RELEASE" | tar -C "$root$folder/source" -xf -
        (quietly "$LAB_WORK/release.log" "$root$folder/source/autogen.sh")
        (quietly "$LAB_WORK/release.log" in_root "${CELL%-*}" bash /src/tests/lab/guest/release "$folder")
    fi
    start_with_tree "$root$folder/stage"
}

@test "after an upgrade from 0.2.0 the incident carries on, the job keeps its cap, and AutoResume brings the node back" {
    start_on_release d038b55
    configure AutoResume=yes PidsBase=50 PidsPerCPU=0
    capped=$(job_with_two_steps upgraded)
    stuck=$(stuck_job)
    g scancel "$stuck"
    reason_restored FS
    wait_for 30 action_is "$stuck" "Drained, not downed: job $capped runs here."
    id=$(incident "$stuck" .id)
    incident_has "$stuck" 'has("lasted_seconds") | not'

    install_tree <"$LAB_WORK/$CELL.tar"
    g systemctl restart slurmd
    wait_for 60 watcher_is_current
    g touch /work/upgraded
    wait_for 90 job_is "$capped" COMPLETED
    between "$(got "$capped" threads)" 30 49
    wait_for 150 is_down
    wait_for 60 reason_is "^Kill task failed:FS job=$stuck.batch .* report=$id$"

    g lab thaw
    wait_for 90 action_is "$stuck" 'Downed, and resumed once it had cleared.'
    node_is 'IDLE(\+NOT_RESPONDING)?'
    incidents_are 1
    wait_for 30 g "jq -e '.working.settled and .lasted_seconds > 0' /var/log/stepfence/$id/incident.json"
    has_all_evidence "$stuck"
    prints_nothing g find /var/log/stepfence -type l
}

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "after an upgrade from 0.3.0 a running step keeps its own cap, the incident keeps its evidence, and AutoResume brings the node back" {
    start_on_release a23f169
    configure AutoResume=yes PidsBase=500 PidsPerCPU=0
    capped=$(submit 'LOAD_AFTER=/work/upgraded lab-load threads 100' --max-pids=40 -c 2)
    wait_for 60 g pgrep -x lab-load
    stuck=$(stuck_job)
    g scancel "$stuck"
    reason_restored FS
    has_all_evidence "$stuck"
    id=$(incident "$stuck" .id)
    evidence=$(incident "$stuck" '.evidence.groups[0].frames')

    install_tree <"$LAB_WORK/$CELL.tar"
    g systemctl restart slurmd
    wait_for 60 watcher_is_current
    is_listed() { equals "$(status_of "$capped" '[.uid, .cpus, .cap_mode, .pids_max] | @csv')" '1000,2,"enforce",40'; }
    wait_for 90 is_listed
    g touch /work/upgraded
    wait_for 90 output_has "$capped" 'reached its limit of 40'
    between "$(got "$capped" threads)" 32 39
    incident_has "$stuck" ".id == \"$id\" and .state == \"open\""
    equals "$(incident "$stuck" '.evidence.groups[0].frames')" "$evidence"

    g scancel "$capped"
    wait_for 150 is_down
    wait_for 60 g "grep -q '\"job_id\":$capped,.*\"kind\":\"cap\"' /var/log/stepfence/jobs/lab.jsonl"
    g lab thaw
    wait_for 90 action_is "$stuck" 'Downed, and resumed once it had cleared.'
    node_is 'IDLE(\+NOT_RESPONDING)?'
    incidents_are 1
    wait_for 60 nothing_left
}

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "a cap that a job has raised outlasts the upgrade, and a step that starts before slurmd is restarted does not take it away" {
    start_on_release a23f169
    configure PidsBase=60 PidsPerCPU=0 PidsUserMax=200
    after() { echo "LOAD_AFTER=/work/$1 LOAD_EXIT=1 lab-load forks 1"; }
    raised=$(submit "$(after upgraded); srun true; sleep 5; lab-load threads 300" --max-pids=150)
    early=$(submit "$(after installed); srun true; echo stepped; LOAD_AFTER=/work/upgraded lab-load threads 300" --max-pids=120)
    both_run() { equals "$(g pgrep -cx lab-load)" 2; }
    wait_for 60 both_run

    install_tree <"$LAB_WORK/$CELL.tar"
    g touch /work/installed
    wait_for 60 output_has "$early" stepped
    g systemctl restart slurmd
    has_cap() { between "$(status_of "$1" .pids_max)" "$2" "$3"; }
    wait_for 90 has_cap "$raised" 145 155
    wait_for 30 has_cap "$early" 115 125
    g touch /work/upgraded
    wait_for 90 output_has "$raised" 'threads got'
    between "$(got "$raised" threads)" 135 155
    between "$(got "$early" threads)" 105 125
}
