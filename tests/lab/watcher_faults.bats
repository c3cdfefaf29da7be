#!/usr/bin/env bats
# The watcher when its own processes, its log or its folders fail it, and what it keeps from other users.
load helpers

# bats test_tags=trixie-v2,full:bookworm-v1
@test "after kill -9 of all of stepfence's processes, the next job brings the watcher back" {
    g 'pkill -STOP stepfence-; pkill -KILL stepfence-'
    has_no_watcher() { prints_nothing g "lab threads | grep -v '^Z' | grep ' stepfence-' || true"; }
    wait_for 10 has_no_watcher
    job=$(submit 'echo started; LOAD_AFTER=/work/go lab-load threads 100' --max-pids=50)
    wait_for 60 g pgrep -x stepfence-watch
    g touch /work/go
    wait_for 60 has_finding "$job" cap
    g scancel "$job"
    wait_for 60 queue_is_empty
    stays 6 g pgrep -x stepfence-watch
    lacks job_ g 'cat /proc/$(pgrep -ox stepfence-keep)/cgroup'
    node_is IDLE
}

@test "two users' jobs on two mounts of one silent server each learn only of their own mount" {
    g lab nfs_many
    watch_closely
    g lab nfs_drop_one
    then_wait='LOAD_AFTER=/work/release LOAD_EXIT=1 lab-load forks 1'
    first=$(submit "ls /mnt/a/new; $then_wait")
    second=$(OWNER=bob submit "ls /mnt/b/new; $then_wait")
    wait_for 120 has_finding "$first" hung
    wait_for 60 has_finding "$second" hung
    contains "$(as alice 'stepfence status')" 'the job hangs in NFS on /mnt/a '
    contains "$(as bob 'stepfence status')" 'the job hangs in NFS on /mnt/b '
    prints_nothing as alice "grep -rls /mnt/b /run/stepfence || true"
    prints_nothing as bob "grep -rls /mnt/a /run/stepfence || true"
    equals "$(syslog | grep -c 'hung: ')" 1

    g lab nfs_back
    wait_for 150 output_has "$first" "hung on lab for about"
    wait_for 60 output_has "$second" "hung on lab for about"
    output_has "$first" 'in NFS on /mnt/a '
    output_has "$second" 'in NFS on /mnt/b '
    g touch /work/release
    wait_for 60 g "grep -q '\"job_id\":$second,.*hangs in NFS on /mnt/b ' /var/log/stepfence/jobs/lab.jsonl"
}

@test "with PrivateData=jobs, the names of a user's processes reach neither the metrics nor syslog" {
    g lab set PrivateData=jobs
    watch_closely MetricsFile=/work/metrics FindingHold=1h
    job=$(submit 'LOAD_NAME=confidential lab-load forks 80' --max-pids=50)
    wait_for 60 g "grep -q 'kind=.cap' /work/metrics"
    wait_for 30 syslog_has "job $job (uid 1000) on lab: cap:"
    contains "$(evidence_of "$job" cap)" confidential
    lacks confidential syslog
    lacks confidential g cat /work/metrics
    prints_nothing as bob 'grep -rls confidential /run/stepfence || true'
}

@test "with ReportDir on a silent server, report shows the live incident and says what it has left out" {
    g 'lab nfs_many; chmod 755 /export/two; mkdir -m 700 /mnt/c/reports'
    configure ReportDir=/mnt/c/reports
    g lab nfs_drop_one
    job=$(stuck_job)
    g scancel "$job"
    wait_for 120 reason_is "^Kill task failed:FS job=$job"
    shown=$(g 'timeout 60 stepfence report last 2>&1')
    contains "$shown" 'note: ReportDir /mnt/c/reports does not answer'
    matches "$shown" "job $job.batch"
    run g timeout 60 stepfence report --dir /mnt/c/reports
    equals "$status" 1
}

@test "lines that a backed-up syslog will not take go to the run folder" {
    watch_closely
    g 'pkill -STOP -x systemd-journal
        python3 -c "
import socket
s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
s.setsockopt(socket.SOL_SOCKET, 32, 1 << 26)
while True: s.sendto(b\"<15>filler\", \"/dev/log\")" 2>/dev/null || true'
    job=$(submit 'lab-load threads 100' --max-pids=50)
    wait_for 60 g "grep -q 'job $job (uid 1000) on lab: cap: forks were refused' /run/stepfence/log"
    g pkill -CONT -x systemd-journal
}

@test "a stepfence-fence that stands still is replaced, and the incident clears" {
    downed_for_stuck_job
    g 'pkill -STOP -x stepfence-fence; lab thaw'
    wait_for 240 reason_is '^Kill task failed:OK '
    syslog_has 'the watcher starts another stepfence-fence'
}

@test "with a full run folder, a hung mount is still announced, and only once" {
    g lab nfs_many
    watch_closely
    job=$(submit 'echo started; LOAD_AFTER=/work/go LOAD_EXIT=1 lab-load forks 1; ls /mnt/a/new')
    wait_for 60 output_has "$job" started
    g 'lab nfs_drop_one; cat /dev/zero >/run/filler 2>/dev/null; touch /work/go'
    wait_for 120 syslog_has "node lab: hung: job $job hung in NFS"
    g rm /run/filler
    wait_for 60 has_finding "$job" hung
    equals "$(syslog | grep -c 'hung: job')" 1
}
