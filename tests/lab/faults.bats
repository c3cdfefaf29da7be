#!/usr/bin/env bats
# Faults of our own, and around us, in the middle of an incident.
load helpers

has_all_evidence() {
    wait_for 60 g "jq -e '.partial | not' /var/log/stepfence/*-$1/incident.json"
    contains "$(incident_file "$1" threads.txt)" percpu_rwsem_wait
}

# bats test_tags=bookworm-v2
@test "with the hook killed mid-capture, the watcher killed after it, and NotifyProgram hung, nothing is lost" {
    put /usr/local/bin/notify $'#!/bin/sh\nexec sleep 999'
    configure NotifyProgram=/usr/local/bin/notify
    job=$(stuck_job)
    g "scancel $job; timeout 120 sh -c 'until ls /run/stepfence/incidents/*/threads.txt; do sleep 0.1; done' >/dev/null 2>&1
        pkill -9 'stepfence-(unkil|fence|watch)'"
    wait_for 120 is_down
    has_all_evidence "$job"
    reason_restored FS
    equals "$(incident_count)" 1
    wait_for 90 syslog_has 'notify did not end within 30 s and was killed'
}

@test "with a full disk the node is fenced, and the evidence follows when there is room" {
    g 'mkdir /var/log/stepfence; mount -t tmpfs -o size=4m,mode=700 none /var/log/stepfence; cat /dev/zero >/var/log/stepfence/full; true'
    job=$(stuck_job)
    g scancel "$job"
    wait_for 90 is_down
    wait_for 30 syslog_has 'No space left on device'
    g rm /var/log/stepfence/full
    wait_for 90 g "test -e /var/log/stepfence/*-$job/threads.txt"
    has_all_evidence "$job"
}

@test "a stale cgroup is no neighbour, and a requeued job that sticks again gets a new incident" {
    job=$(stuck_job --requeue)
    g scontrol requeue "$job"
    wait_for 90 is_down
    reason_restored FS
    g "scontrol update nodename=lab state=resume; systemctl restart slurmd; scontrol release $job; scontrol update jobid=$job starttime=now; true"
    wait_for 200 blocked touch 2
    g scancel "$job"
    incidents_are() { equals "$(incident_count)" "$1"; }
    wait_for 120 incidents_are 2
    wait_for 90 is_down
}

@test "the hook works from inside job_container/tmpfs, within its budget of calls to slurmctld" {
    g "printf 'AutoBasePath=true\nBasePath=/var/containers\n' >/etc/slurm/job_container.conf; lab set JobContainerType=job_container/tmpfs"
    job=$(stuck_job)
    g "sdiag -r >/dev/null; scancel $job; timeout 120 sh -c 'until [ \$(grep -c \"reason set to\" /var/log/slurm/slurmctld.log) -ge 4 ]; do sleep 1; done'"
    g "lab thaw; timeout 60 sh -c 'until grep -q failed:OK /var/log/slurm/slurmctld.log; do sleep 1; done'"
    calls=$(g sdiag | sed -nE 's/.*REQUEST_(NODE_INFO_SINGLE|UPDATE_NODE|JOB_INFO|JOB_INFO_SINGLE) .*count:([0-9]+).*/\2/p' | paste -sd+)
    measured "$CELL: $((calls - 1)) calls from opening to clearing, beside Slurm's own drain"
    between $((calls - 1)) 5 10
    has_all_evidence "$job"
}
