#!/usr/bin/env bats
# The Debian package, in a guest that has never had stepfence.
load helpers

setup() {
    [[ -z ${LAB_SLURM-} ]] || skip "the package is for Debian's own Slurm"
    (quietly "$LAB_WORK/package.log" in_root "${CELL%-*}" bash /src/tests/lab/guest/package "$TOP")
    restore_without_slurm
    tar -C "$(cell_image)/root/packages" -cf - first.deb later.deb | guest_ssh 'tar -C /root -xmf -' 3>&-
    guest_ssh 'tar -C / -xmf - ./usr/local ./etc/slurm' <"$LAB_WORK/$CELL.tar" 3>&-
    g "rm /etc/slurm/plugstack.conf; sed -i /^UnkillableStepProgram/d /etc/slurm/slurm.conf; lab install"
}

# bats test_tags=bookworm-v2
@test "the package installs, fences a stuck job, and is upgraded and removed under running jobs" {
    g dpkg -i first.deb
    g 'systemctl restart slurmd; srun true; ! pgrep stepfence && test ! -e /run/stepfence'
    g 'echo optional stepfence.so >/etc/slurm/plugstack.conf; lab set UnkillableStepProgram=/usr/sbin/stepfence-unkillable'
    wait_for 20 g stepfence doctor
    equals "$(g stepfence doctor --json | jq -r '.checks[] | select(.name | test("^(plugstack|build|hook|watcher)$")).result' | xargs)" 'pass pass pass pass'
    passes_selftest
    configure PidsBase=50 PidsPerCPU=0

    job=$(job_with_two_steps upgraded)
    g dpkg -i later.deb
    contains "$(watcher_program)" deleted
    g systemctl restart slurmd
    wait_for 60 watcher_is_current
    g touch /work/upgraded
    wait_for 90 job_is "$job" COMPLETED
    between "$(got "$job" threads)" 30 49
    wait_for 30 g "grep -q '\"job_id\":$job,' /var/log/stepfence/jobs/lab.jsonl"

    stuck=$(stuck_job)
    g scancel "$stuck"
    wait_for 150 is_down
    reason_restored FS
    has_all_evidence "$stuck"
    g lab thaw
    wait_for 60 reason_is '^Kill task failed:OK '
    g 'scontrol update nodename=lab state=resume; systemctl restart slurmd'

    # The two lines are left in, as they would be by mistake.
    job=$(job_with_two_steps removed)
    g 'dpkg -r stepfence; systemctl restart slurmd; touch /work/removed'
    wait_for 90 job_is "$job" COMPLETED
    equals "$(got "$job" threads)" 100
    wait_for 90 g '! pgrep stepfence'
    node_is IDLE
    has_all_evidence "$stuck"
}
