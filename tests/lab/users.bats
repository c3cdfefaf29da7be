#!/usr/bin/env bats
# What an ordinary user cannot see, and cannot make root do.
load helpers

denied() { matches "$(as alice "$1" 2>&1)" 'Permission denied|for root only'; }

@test "a user cannot read an incident or another's job" {
    other=$(neighbour_job)
    job=$(stuck_job)
    g scancel "$job"
    reason_restored
    id=$(incident "$job" .id)
    for command in "stepfence report $id" "cat /var/log/stepfence/$id/report.txt" 'ls /var/log/stepfence/jobs' \
        "cat /run/stepfence/incidents/$id.lab/incident.json" 'cat /run/stepfence/sysrq-w' 'cat /run/stepfence/spell.lab' \
        "cat /run/stepfence/jobs/$other.lab" 'cat /run/stepfence/locks' 'stepfence summary /var/log/stepfence'; do
        denied "$command"
    done
    equals "$(as alice 'stepfence status --json' | jq -c "[(.jobs[] | select(.job_id == $other)), .incidents[]]")" '[]'
}

# bats test_tags=bookworm-v2
@test "a user cannot raise their cap, or steer root through a name, a link or the environment" {
    watch_closely PidsBase=60 PidsPerCPU=0 MetricsFile=/work/stepfence.prom
    g 'echo precious >/etc/precious'
    as alice 'ln -s /etc/precious /work/planted; echo PidsBase=9999 >/work/stepfence.conf; cp /etc/slurm/slurm.conf /work'
    g 'mv -T /work/planted /work/stepfence.prom'
    put /work/escape '#!/bin/bash
        exec 2>/dev/null
        while read -r file; do echo max >"$file"; done < <(find /sys/fs/cgroup -name pids.max)
        while read -r file; do echo $$ >"$file"; done < <(find /sys/fs/cgroup -name cgroup.procs ! -path "*/step_batch/*")
        env -i SLURM_JOB_ID="$SLURM_JOB_ID" SLURM_STEP_ID=4294967291 /usr/sbin/stepfence-unkillable
        echo "the hook gave $?"
        for name in slurmstepd "\$(touch /owned)"; do LOAD_NAME=$name lab-load threads 20 >/dev/null & done
        lab-load threads 400'
    job=$(submit 'exec /work/escape' "-J '\$(touch /owned)'" \
        --export=ALL,SLURMD_NODENAME=../../../etc/owned,SLURM_CONF=/work/slurm.conf,SLURM_SPANK_stepfence_max_pids=9999)
    wait_for 90 output_has "$job" 'reached its limit of 60'
    output_has "$job" 'the hook gave 2'
    between "$(g ps -u alice -Lo pid= | wc -l)" 55 60
    equals "$(g 'ls /run/stepfence/jobs; cat /run/stepfence/slurm_conf')" "$job.lab"$'\n/etc/slurm/slurm.conf'
    wait_for 90 g 'test ! -L /work/stepfence.prom && grep -q kind=.cap /work/stepfence.prom'
    equals "$(g 'cat /etc/precious; ls -d /owned /etc/*owned* 2>/dev/null || true')" precious
    equals "$(incident_count)" 0
    node_is MIXED
}

@test "root writes no report through a link that a user owns" {
    g mkdir -m 700 /etc/victim
    as alice 'ln -s /etc/victim /work/reports'
    configure ReportDir=/work/reports
    job=$(stuck_job)
    g scancel "$job"
    wait_for 150 is_down
    wait_for 30 syslog_has '/work/reports belongs to uid 1000'
    prints_nothing g ls -A /etc/victim
}

# Without the plugin, slurmstepd's socket is all that names the node.
# bats test_tags=trixie-v2
@test "a user's socket names cannot get another node drained" {
    g ': >/etc/slurm/plugstack.conf; lab more_nodes other; lab freeze'
    put /work/forge '#!/bin/sh
        touch /tmp/lab_1.0
        { tail -qn +2 /proc/net/tcp* | awk "{ print \$10 }"; tail -n +2 /proc/net/unix | awk "{ print \$7 }"; } | sort -u |
            sed "s,.*,0: 2 0 0 1 1 & /tmp/lab_1.0," >/work/names
        lab-load sockets 0 /mnt/frozen/file </work/names >/dev/null 2>&1 &
        until grep -q "^State:.D" /proc/$!/status; do sleep 0.5; done'
    job=$(submit 'srun /work/forge; sleep 600' -w other)
    wait_for 120 incident_has "$job" '.action == "drained"'
    equals "$(incident "$job" .node)" other
    NODE=other reason_restored FS
    node_is IDLE
}

@test "root makes no folder below a link that a user owns" {
    g mkdir -m 700 /etc/victim
    as alice 'ln -s /etc/victim /work/link'
    configure ReportDir=/work/link/reports
    job=$(stuck_job)
    g scancel "$job"
    wait_for 90 syslog_has '/work/link belongs to uid 1000'
    prints_nothing g ls -A /etc/victim
}

@test "the hook refuses to act for root outside slurmstepd" {
    job=$(neighbour_job)
    run g "env -i SLURM_JOB_ID=$job SLURM_STEP_ID=4294967291 /usr/sbin/stepfence-unkillable"
    equals "$status" 2
    incidents_are 0
    node_is MIXED
}
