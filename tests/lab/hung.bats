#!/usr/bin/env bats
# Mounts and devices that hang while their jobs still run, and "stepfence cluster".
load helpers

# bats test_tags=trixie-v2
@test "one process on a silent server drains the node, and when the server is back the job ends well and the node is idle" {
    g lab nfs
    record_events
    watch_closely HungAction=drain MetricsFile=/work/metrics
    g lab nfs_drop
    job=$(submit 'echo kept >/mnt/nfs/private-name && echo written; LOAD_AFTER=/work/release LOAD_EXIT=1 lab-load forks 1')
    wait_for 120 reason_is "^Hung mount:NFS on /mnt/nfs server=127.0.0.1 jobs=$job report=[0-9T]+-$job$"
    hangs_are '.kind, .cause, .where.mount, .where.server, .jobs' "[\"hung\",\"nfs\",\"/mnt/nfs\",\"127.0.0.1\",[$job]]"
    contains "$(as alice 'stepfence status')" "That is the cluster's fault, and not your job's."
    wait_for 30 g "grep 'stepfence_hang_jobs{node=\"lab\",cause=\"nfs\",mount=\"/mnt/nfs\",server=\"127.0.0.1\"' /work/metrics"
    syslog_has "node lab: hung: job $job hung in NFS on /mnt/nfs"
    wait_for 60 events_have '.event == "incident_opened" and any(.report[]; test("^FILE +/mnt/nfs/private-name"))'
    events_have '.event == "finding" and .kind == "hung"'
    wait_for 30 syslog_has "report $(incident "$job" .id) on lab: NEXT       Check server 127.0.0.1."
    lacks private-name syslog
    cluster_has '1 +nfs +/mnt/nfs on 127.0.0.1 +lab +Check server 127.0.0.1.'
    cluster_has "Job $job hung on lab.*not your job's" --job "$job"
    wait_for 60 g "scontrol show node | grep 'Comment=stepfence: hung cause=nfs mount=/mnt/nfs server=127.0.0.1 since=.* jobs=$job'"
    run cluster --since 1h
    equals "$status" 1
    contains "$output" 'this cluster has no slurmdbd'
    node_is 'MIXED\+DRAIN'
    lacks stepfence job_output "$job"

    g lab nfs_back
    wait_for 150 node_is 'MIXED(\+NOT_RESPONDING)?'
    wait_for 60 output_has "$job" "stepfence: job $job hung on lab for about"
    g touch /work/release
    wait_for 60 job_is "$job" COMPLETED
    equals "$(g cat /export/private-name)" kept
    wait_for 30 node_is IDLE
    hangs_are . '[]'
    action_is "$job" 'Drained, and resumed once the hang had ended.'
    equals "$(syslog | grep -c 'node lab: hung: ')" 1
    wait_for 30 lacks Comment= g scontrol show node
    wait_for 30 events_have '.event == "node_resumed"'
}

@test "heavy traffic to a healthy or a throttled server, and a user's hung FUSE mount, drain nothing" {
    g 'lab nfs wsize=16384,rsize=16384; lab-fuse $(id -u alice)'
    watch_closely HungAction=drain
    writer=$(submit 'for i in 1 2 3 4; do while dd if=/dev/zero of=/mnt/nfs/$i bs=64k count=32 conv=fsync; do :; done & done 2>/dev/null; wait')
    stays 25 hangs_are . '[]'
    g lab nfs_throttle
    wait_for 30 blocked dd
    stays 40 hangs_are . '[]'
    job=$(submit 'stat /mnt/fuse/hang')
    wait_for 90 hangs_are '.cause, .jobs' "[\"fuse\",[$job]]"
    stays 15 node_is MIXED
    job_is "$writer" RUNNING
    incidents_are 0
    wait_for 30 syslog_has hung:
    lacks chosen grep hung: <(syslog)
    lacks /mnt/fuse grep hung: <(syslog)
}

# bats test_tags=bookworm-v1
@test "a hung job that is then cancelled and sticks is one story, and only AutoResume would end that drain" {
    watch_closely HungAction=drain
    job=$(stuck_job)
    wait_for 90 reason_is "^Hung mount:FS on /mnt/frozen jobs=$job report="
    hang=$(incident "$job" .id)
    stays 6 is_drained_only
    g scancel "$job"
    wait_for 150 is_down
    reason_restored FS
    contains "$(g stepfence report "$job")" "stepfence had drained the node for that: see report $hang."
    matches "$(syslog | grep -m 1 "^incident $(incident "$job" .id) on lab: Drained")" 'still taking the evidence|^$'
    lacks 'no unkillable job' syslog
    wait_for 60 incident_has "$hang" ".related == \"$(incident "$job" .id)\""
    equals "$(g stepfence report "$hang" --json | jq -r .action)" drained
    g lab thaw
    wait_for 90 reason_is '^(Kill task failed|Hung mount):OK '
    stays 6 is_down
}

@test "by default a suspended device is one finding for two jobs, and a node that is resumed is not drained again" {
    g lab device
    watch_closely
    g lab suspend
    first=$(submit 'dd if=/mnt/slow/data of=/dev/null count=1')
    second=$(submit 'dd if=/mnt/slow/data of=/dev/null skip=9000 count=1')
    wait_for 90 hangs_are '.cause, .where.device, .jobs' "[\"block\",\"/dev/mapper/slow\",[$first,$second]]"
    stays 10 node_is MIXED
    configure HungAction=drain
    wait_for 90 reason_is "^Hung mount:BLK on /mnt/slow jobs=$first,$second report="
    g scontrol update nodename=lab state=resume
    g pkill -x stepfence-watch
    stays 20 node_is 'MIXED(\+NOT_RESPONDING)?'
    equals "$(syslog | grep -c 'node lab: hung: ')" 1
    g lab resume
    wait_for 60 queue_is_empty
    wait_for 60 hangs_are . '[]'
}

@test "three nodes that hang on one server are one line of cluster, and are still there with --since when they are back" {
    g 'lab database; lab more_nodes n1 n2; lab nfs_many'
    watch_closely HungAction=drain
    g lab nfs_drop_one
    for node in lab n1 n2; do job=$(submit "ls /mnt/a/$node" -w "$node"); done
    wait_for 180 cluster_has $'NEXT\n[0-9:]+ +3 +nfs +/mnt/a on 127.0.0.2 +lab,n\\[1-2\\] +Check server 127.0.0.2.$'
    equals "$(cluster --json --node 'n[1-2]' | jq -c '[.events[] | .cause, .where, .nodes, .mounts, .open]')" '["nfs","127.0.0.2",["n1","n2"],["/mnt/a"],2]'

    # With the jobs gone, NFS version 3 sends nothing more, so only a ping can show that the server is back.
    g scancel --user alice
    wait_for 90 queue_is_empty
    stays 15 all_nodes_are drain
    g lab nfs_back
    wait_for 150 all_nodes_are idle
    cluster_has '^No node is out of service'
    wait_for 90 cluster_has $'NEXT\n[0-9:]+ +3 +nfs +/mnt/a on 127.0.0.2 +lab,n\\[1-2\\] +This is over.\n\nCAUSE.*\nnfs +3 +0\\.[0-9]+$' --since 1h
    cluster_has "Job $job hung on n2.*not your job's" --job "$job"

    # A drain within two seconds of the last one counts as the same outage.
    stays 3 all_nodes_are idle
    g "scontrol update nodename=n1 state=drain reason='Kill task failed'"
    equals "$(cluster --json | jq .unexplained_nodes)" 1
    # The server's outage counts against no node.
    wait_for 60 cluster_has $'\nunexplained +1 +[0-9.]+(\nnfs.*)?$' --since 1h
    lacks 'KEEPS FAILING' cluster --since 1h
    g 'systemctl stop slurmctld; rm /var/lib/slurm/slurmctld/job_state*; systemctl start slurmctld'
    wait_for 90 cluster_has "Job $job hung on n2" --job "$job"
    g systemctl stop slurmdbd
    run cluster --since 1h
    equals "$status" 1
    contains "$output" 'cannot reach slurmdbd'
}
