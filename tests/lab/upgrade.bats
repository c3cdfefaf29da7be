#!/usr/bin/env bats
# An upgrade from the last release, under a running job and an open incident.
load helpers

RELEASE=d038b55

install_tree() { guest_ssh 'tar -C / --keep-directory-symlink -xmf - ./usr' 3>&-; }

setup() {
    local root folder=/build/release-$RELEASE
    [[ -z ${LAB_SLURM-} ]] || skip "the release is built for Debian's own Slurm"
    git -C "$TOP" cat-file -e "$RELEASE" || skip "this checkout lacks commit $RELEASE"
    root=$(cell_image)/root
    if [[ ! -d $root$folder/stage ]]; then
        mkdir -p "$root$folder/source"
        git -C "$TOP" archive "$RELEASE" | tar -C "$root$folder/source" -xf -
        (quietly "$LAB_WORK/release.log" "$root$folder/source/autogen.sh")
        (quietly "$LAB_WORK/release.log" in_root "${CELL%-*}" bash /src/tests/lab/guest/release "$folder")
    fi
    restore_without_slurm
    guest_ssh 'tar -C / -xmf - ./usr/local ./etc/slurm' <"$LAB_WORK/$CELL.tar" 3>&-
    tar -C "$root$folder/stage" -cf - . | install_tree
    g lab install
}

@test "after an upgrade from 0.2.0 the incident carries on, the job keeps its cap, and AutoResume brings the node back" {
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
    wait_for 90 is_down
    wait_for 60 reason_is "^Kill task failed:FS job=$stuck.batch .* report=$id$"

    g lab thaw
    wait_for 90 action_is "$stuck" 'Downed, and resumed once it had cleared.'
    node_is 'IDLE(\+NOT_RESPONDING)?'
    incidents_are 1
    wait_for 30 g "jq -e '.working.settled and .lasted_seconds > 0' /var/log/stepfence/$id/incident.json"
    has_all_evidence "$stuck"
    prints_nothing g find /var/log/stepfence -type l
}
