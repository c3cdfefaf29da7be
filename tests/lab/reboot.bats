#!/usr/bin/env bats
# Reboots through Slurm, and each brake on them.
load helpers

REBOOTS=(RebootCauses=localfs RebootAfter=5 RecheckInterval=8)

reboot_says() { contains "$(incident "$job" .reboot_text)" "$1"; }
not_rebooted() { node_is '[A-Z]+(\+(DRAIN|NOT_RESPONDING))*' && g test ! -e /work/rebooting; }

downed() {
    job=$(stuck_job)
    g scancel "$job"
    wait_for 150 is_down
}

# bats test_tags=trixie-v2
@test "a stuck node waits for its neighbour, is downed, really reboots and is idle again, and its report is whole" {
    g lab rebootable
    configure "${REBOOTS[@]}" AutoResume=yes
    g sync
    neighbour=$(neighbour_job)
    job=$(stuck_job)
    g scancel "$job"
    wait_for 150 reboot_says 'Not rebooted: only a node that stepfence has downed'
    stays 10 is_drained_only
    g touch /work/release
    wait_for 150 g test -e /work/rebooting
    job_is "$neighbour" COMPLETED
    really_reboot
    wait_for 150 node_is IDLE
    wait_for 30 action_is "$job" 'Downed, and resumed once it had cleared.'
    report=$(incident_file "$job" report.txt)
    contains "$report" 'REBOOT     stepfence has asked Slurm for a reboot: the cause is in RebootCauses'
    contains "$report" 'Stuck in a write to a frozen filesystem on /mnt/frozen'
    has_all_evidence "$job"
    contains "$(incident_file "$job" sysrq-w.txt)" percpu_rwsem_wait
    equals "$(g 'wc -l </var/log/stepfence/reboots.lab')" 1
    as alice 'srun true'
}

@test "no reboot for a cause that is not listed, too many fenced nodes, a damaged record or a third time in a week" {
    g "sed -i '/^NodeName=lab/a NodeName=ghost NodeAddr=127.0.0.1 Port=6999 State=DRAIN' /etc/slurm/slurm.conf"
    g "sed -i 's/Nodes=ALL/Nodes=lab/' /etc/slurm/slurm.conf; lab rebootable"
    g "scontrol update nodename=ghost state=drain reason='Kill task failed'"
    configure "${REBOOTS[@]}" RebootCauses=nvidia,nfs RecheckInterval=3
    downed
    wait_for 60 reboot_says 'Not rebooted: the cause localfs is not in RebootCauses.'
    configure RebootCauses=localfs
    wait_for 90 reboot_says "2 of the cluster's 2 nodes are fenced or rebooting, and RebootClusterPercent=5 allows 1."
    g "echo garbage >/var/log/stepfence/reboots.lab; scontrol update nodename=ghost reason='bad DIMM'"
    wait_for 120 reboot_says 'reboots.lab is damaged, so RebootMaxPerWeek cannot be checked.'
    g 'printf "%s one\n%s two\n" $(date -d "6 days ago" +%s) $(date +%s) >/var/log/stepfence/reboots.lab'
    wait_for 120 reboot_says 'rebooted 2 times within a week, and RebootMaxPerWeek is 2.'
    not_rebooted
    g 'printf "%s one\n%s two\n" $(date -d "8 days ago" +%s) $(date +%s) >/var/log/stepfence/reboots.lab'
    wait_for 120 g test -e /work/rebooting
    contains "$(as alice 'stepfence cluster')" 'Wait: Slurm is rebooting these nodes.'
}

@test "no reboot while the server is silent" {
    g 'lab rebootable; lab nfs'
    configure "${REBOOTS[@]}" RebootCauses=nfs
    job=$(submit 'lab-load dirty 1 /mnt/nfs/file')
    wait_for 90 output_has "$job" 'dirty got 1'
    g "lab nfs_drop; scancel $job"
    wait_for 120 is_down
    wait_for 60 reboot_says 'Not rebooted: the file server is silent, so the node would hang again.'
    stays 30 not_rebooted
}

@test "no reboot of a node that an administrator has taken over" {
    g lab rebootable
    configure "${REBOOTS[@]}" RebootAfter=45 RecheckInterval=3
    downed
    reason_restored FS
    reboot_says 'Not rebooted: the job has not yet been stuck for RebootAfter, which is 45s.'
    g "scontrol update nodename=lab reason='Ann is debugging'"
    wait_for 60 action_is "$job" 'stepfence leaves the node alone'
    stays 45 not_rebooted
}

# bats test_tags=full:bookworm-v2
@test "a reboot that never comes is reported, and the node stays drained" {
    record_events
    configure "${REBOOTS[@]}" AutoResume=yes
    contains "$(g 'stepfence doctor --local || true')" 'FAIL  reboot       RebootCauses is set, but Slurm has no RebootProgram'
    g lab rebootable ResumeTimeout=10
    contains "$(g 'stepfence doctor --local || true')" 'after ResumeTimeout=10 Slurm takes a reboot to have failed'
    downed
    wait_for 180 reboot_says 'none came within ResumeTimeout; check RebootProgram. The node stays drained'
    wait_for 30 events_have '.event == "reboot_failed"'
    wait_for 30 is_down
    contains "$(as alice 'stepfence cluster')" 'The reboot has not come, or has not ended.'
    g rm /work/rebooting
    stays 20 not_rebooted
}

# Without config_overrides, the guest has fewer CPUs than slurm.conf says. Slurm treats a missing GPU in the same way.
@test "a node that Slurm refuses after our reboot keeps Slurm's reason, is not resumed, and stays in cluster" {
    slurm_since 23.02
    g lab rebootable
    configure "${REBOOTS[@]}" AutoResume=yes
    g sync
    downed
    wait_for 150 g test -e /work/rebooting
    g "sed -i 's/config_overrides//; /^SlurmdParameters=\$/d' /etc/slurm/slurm.conf"
    really_reboot
    wait_for 90 node_is '.*INVALID_REG.*'
    wait_for 120 action_is "$job" "refused the node's registration (\"Low "
    lacks 'Invalid node state' g cat /var/log/slurm/slurmctld.log
    contains "$(g stepfence cluster)" 'Slurm has refused these nodes after their reboot'
}
