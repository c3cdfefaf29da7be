#!/usr/bin/env bats
# What the nodes tell the controller of a hang, and what "stepfence cluster" makes of it.
load helpers

comments() { g "sinfo -h -N -O nodelist:6,comment:300" | sed 's/ *$//'; }
comments_are() { matches "$(comments)" "^$1$"; }
# verdict JOB: its SystemComment in slurmdbd, with a line for each run.
verdict() { g "sacct -nPXD -j $1 -o SystemComment"; }
verdict_is() { matches "$(verdict "$1")" "^$2$"; }
# listed FILTER OPTION...: that filter's values for the jobs that the command lists.
listed() { cluster --json "${@:2}" | jq -c "[.jobs[] | $1]"; }
listed_are() { equals "$(listed "$1" "${@:3}")" "$2"; }
database_calls() { g sacctmgr show stats | sed -nE "s/.*$1 .*count:([0-9]+).*/\\1/p" | grep . || echo 0; }

DATE='[0-9-]+T[0-9:]+Z'
ON_A='stepfence: hung cause=nfs mount=/mnt/a server=127.0.0.2'
ON_FROZEN='stepfence: hung cause=localfs mount=/mnt/frozen'

@test "with default settings, a dead server under three nodes is one event that drains nothing, and leaves no comment of ours" {
    g 'lab database; lab more_nodes n1 n2 n3; lab nfs_many'
    g "scontrol update nodename=n3 comment='rack 7'"
    as alice 'srun -N4 true'
    equals "$(syslog | grep -c job)" 0
    g 'lab nfs_drop_one; sdiag -r'
    own=$(submit 'srun ls /mnt/a/missing; true' -w lab,n1)
    others=$(OWNER=bob submit 'srun ls /mnt/a/missing; true' -w n2,n3)
    wait_for 300 cluster_has $'NEXT\n[0-9:]+ +3 +nfs +/mnt/a on 127.0.0.2 +lab,n\\[1-2\\] +Check server 127.0.0.2. Slurm still starts jobs there.$'
    comments_are "lab +$ON_A since=$DATE jobs=$own"$'\n'"n1 +$ON_A since=$DATE jobs=$own"$'\n'"n2 +$ON_A since=$DATE jobs=$others"$'\nn3 +rack 7'
    equals "$(cluster --json | jq -c '[.events[] | .in_service, .open]')" '[true,3]'
    listed_are '.job_id, .user, .hangs_now, .ended' "[$own,\"alice\",true,\"RUNNING\",$others,\"bob\",true,\"RUNNING\"]" --jobs
    all_nodes_are mix
    wait_for 150 verdict_is "$own" "$ON_A node=(lab|n1) since=$DATE fault=cluster"

    g lab nfs_back
    wait_for 240 comments_are $'lab +\\(null\\)\nn1 +\\(null\\)\nn2 +\\(null\\)\nn3 +rack 7|lab\nn1\nn2\nn3 +rack 7'
    cluster_has '^No node is out of service.*and none reports a hang.$'
    wait_for 150 verdict_is "$own" "$ON_A node=(lab|n1) since=$DATE seconds=[0-9]+ recovered=$DATE fault=cluster"
    wait_for 60 cluster_has $'NEXT\n[0-9:]+ +[2-4] +nfs +/mnt/a on 127.0.0.2 +[^ ]+ +This is over.$' --since 1h
    equals "$(g "grep -c 'reason set to' /var/log/slurm/slurmctld.log || true")" 0
    equals "$(g sdiag | sed -nE 's/.*REQUEST_UPDATE_NODE .*count:([0-9]+).*/\1/p')" 6
    measured "calls for four nodes and two jobs: $(g sdiag | grep -E 'REQUEST_(UPDATE_NODE|NODE_INFO_SINGLE)' | xargs); $(database_calls DBD_MODIFY_JOB) writes to slurmdbd"
    syslog_has "hung: jobs $own, $others hung in NFS"
    equals "$(syslog | grep -cE 'node [a-z0-9]+: hung(:| has ended)')" 2
}

@test "with default settings, six hung jobs each have one true verdict after a reboot, and three have reached their time limits" {
    g 'lab database; lab more_nodes n1 n2; lab nfs_many; lab nfs_drop_one'
    began=$SECONDS
    for node in lab n1 n2; do
        short+=("$(submit "ls /mnt/a/$node; true" -w "$node" -t 4)")
        long+=("$(submit "ls /mnt/a/$node; true" -w "$node" -t 60)")
    done
    healthy=$(submit true)
    for job in "${short[@]}"; do wait_for 400 job_is "$job" TIMEOUT; done
    cluster_has "${long[0]} +alice +nfs +127.0.0.2 +[345]m +RUNNING +It has 5[45]m left. scontrol update job ${long[0]} TimeLimit\\+=[456]" --jobs
    listed_are .job_id "[${long[0]},${long[1]},${long[2]}]" --jobs
    g lab nfs_back
    wait_for 200 queue_is_empty
    outage=$((SECONDS - began))
    for job in "${short[@]}" "${long[@]}"; do wait_for 150 verdict_is "$job" "$ON_A .* seconds=[0-9]+ recovered=$DATE fault=cluster"; done
    before=$(listed '.job_id, .hung_seconds, .ended' --since 1d --jobs)

    g 'rm -rf /var/log/stepfence/*'
    really_reboot
    wait_for 120 all_nodes_are idle
    listed_are '.job_id, .hung_seconds, .ended' "$before" --since 1d --jobs
    equals "$(jq length <<<"$before")" 18
    for job in "${short[@]}" "${long[@]}"; do
        IFS='|' read -r state elapsed text < <(g "sacct -nPX -j $job -o State,ElapsedRaw,SystemComment")
        [[ $text =~ seconds=([0-9]+) ]] && seconds=${BASH_REMATCH[1]}
        measured "job $job: $state after $elapsed s of an outage of $outage s: $text"
        between "$seconds" $((elapsed - 60)) "$elapsed"
        equals "$state" "$([[ " ${short[*]} " == *" $job "* ]] && echo TIMEOUT || echo COMPLETED)"
        listed_are '.hung_seconds, .ended, .fault' "[$seconds,\"$state\",\"cluster\"]" --job "$job"
        contains "$before" "$job,$seconds,\"$state\""
    done
    cluster_has "Job ${short[0]} hung on lab .*not your job's.*of its 4m. Submit it again." --job "${short[0]}"
    cluster_has "^Slurm has no record that job $healthy hung" --job "$healthy"
    run cluster --job 9999
    equals "$status" 1
    contains "$output" 'Slurm has no record of job 9999'
}

@test "a drain, a DOWN, a reboot and a resume are listed in their order, and NotifyProgram hears of each" {
    g 'lab database; lab rebootable'
    record_events
    configure RebootCauses=localfs RebootAfter=5 RecheckInterval=8 AutoResume=yes FindingHold=30
    job=$(stuck_job)
    g scancel "$job"
    wait_for 240 g test -e /work/rebooting
    wait_for 60 events_have '.event == "reboot_requested"'
    wait_for 60 verdict_is "$job" "stepfence: unkillable cause=localfs mount=/mnt/frozen node=lab since=$DATE fault=[a-z]+"
    really_reboot
    wait_for 150 node_is IDLE
    actions_are() { equals "$(cluster --actions --json | jq -r '[.actions[] | .action] | join(" ")')" "$1"; }
    wait_for 60 actions_are 'drain down reboot resume'
    cluster_has "lab +reboot +Kill task failed:FS job=$job.batch " --actions
    wait_for 30 events_have '.event == "node_resumed"'
    equals "$(g cat /work/events | jq -r 'select(.event != "finding") | .event' | grep -v incident_cleared | xargs)" \
        'node_downed incident_opened reboot_requested node_resumed'
    cluster_has "Job $job could not be ended on lab" --job "$job"
}

@test "with Publish=no nothing is written, and a slurmdbd that hangs delays no job and no fence" {
    g 'lab database; lab restart'
    watch_closely Publish=no
    job=$(stuck_job)
    wait_for 90 hangs_are .jobs "[[$job]]"
    stays 20 comments_are 'lab( +\(null\))?'
    g lab thaw
    wait_for 60 queue_is_empty
    wait_for 60 hangs_are . '[]'
    stays 10 verdict_is "$job" ''
    equals "$(database_calls DBD_MODIFY_JOB)" 0

    g 'sed -i /Publish/d /etc/slurm/stepfence.conf; pkill -x stepfence-watch; pkill -STOP -x slurmdbd'
    job=$(stuck_job)
    wait_for 90 comments_are "lab +$ON_FROZEN since=$DATE jobs=$job"
    wait_for 90 syslog_has "job $job's verdict: "
    as bob 'timeout 30 srun true'
    listed_are .job_id "[$job]" --jobs
    g scancel "$job"
    wait_for 60 is_down
    reason_restored FS
    g 'lab thaw; pkill -CONT -x slurmdbd'
    wait_for 90 reason_is '^Kill task failed:OK '
    wait_for 90 comments_are 'lab( +\(null\))?'
    wait_for 200 verdict_is "$job" "($ON_FROZEN [^;]* seconds=[^;]*; stepfence: unkillable [^;]*|stepfence: unkillable [^;]*; $ON_FROZEN [^;]* seconds=[^;]*)"
}

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "a verdict goes to the one task and run that hung, keeps the text that is there, and heeds PrivateData" {
    g 'lab database; lab set PrivateData=jobs JobRequeue=1; lab freeze'
    watch_closely
    array=$(submit '[ $SLURM_ARRAY_TASK_ID = 1 ] || [ -n "$SLURM_RESTART_COUNT" ] || touch /mnt/frozen/$SLURM_JOB_ID; sleep 900' -a 1-2 -H)
    others=$(OWNER=bob submit 'sleep 900')
    g "scontrol release $array; scontrol update job ${array}_2 AdminComment=kept"
    wait_for 90 comments_are "lab +$ON_FROZEN since=$DATE job_count=1"
    wait_for 90 verdict_is "${array}_2" "$ON_FROZEN node=lab since=$DATE fault=[a-z]+"
    verdict_is "${array}_1" ''
    listed_are '.job, .certain' "[\"${array}_2\",true]" --jobs
    equals "$(as bob 'stepfence cluster --jobs --json' | jq -c .jobs)" '[]'
    run as bob "stepfence cluster --job ${array}_2"
    equals "$status" 1
    contains "$output" "Slurm has no record of job ${array}_2 that it shows to you"
    run cluster --job "$others"
    equals "$status" 1

    g pkill -STOP -x slurmdbd
    equals "$(as bob 'timeout 30 stepfence cluster --jobs --json' | jq -c '[.jobs[] | .job_id, .certain]')" "[$others,false]"
    g pkill -CONT -x slurmdbd

    g "mariadb slurm_acct_db -e \"update lab_job_table set system_comment=concat('Ann''s \\\"note\\\"; ', system_comment) where id_array_task=2\""
    g lab thaw
    wait_for 120 verdict_is "${array}_2" "Ann's \"note\"; $ON_FROZEN node=lab since=$DATE seconds=[0-9]+ recovered=$DATE fault=[a-z]+"
    first=$(verdict "${array}_2")
    g "scontrol requeue ${array}_2"
    wait_for 60 job_is "${array}_2" PENDING
    g "scontrol update job ${array}_2 StartTime=now"
    wait_for 180 job_is "${array}_2" RUNNING
    stays 15 verdict_is "${array}_1" ''
    equals "$(verdict "${array}_2")" "$first"
    listed_are '.job, .ended' "[\"${array}_2\",\"REQUEUED\"]" --since 1h --jobs
    contains "$(g "sacct -nPXD -j ${array}_2 -o AdminComment")" kept
    equals "$(as bob 'stepfence cluster --since 1h --jobs --json' | jq -c .jobs)" '[]'
}

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "a job that gives up, one that comes late and one that is suspended each lose only their own time" {
    g 'lab database; lab restart; lab nfs_many; lab nfs_drop_one'
    watch_closely
    quitter=$(submit 'timeout -s KILL 40 ls /mnt/a/first; sleep 900')
    late=$(submit 'sleep 50; ls /mnt/a/second; sleep 900')
    wait_for 180 comments_are "lab +$ON_A since=$DATE jobs=$late\+[3-6][0-9]"
    wait_for 60 verdict_is "$quitter" "$ON_A node=lab since=$DATE seconds=(1[5-9]|[23][0-9]|4[0-2]) fault=cluster"
    listed_are '.job_id, .since' "$(listed '.job_id, .since' --job "$late")" --jobs
    g "scontrol suspend $late; lab nfs_back"
    wait_for 180 verdict_is "$late" "$ON_A node=lab since=$DATE seconds=[0-9]+ recovered=$DATE fault=cluster"
    lacks "'s verdict" syslog
}

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "our comment goes after a crash and after a reboot, and one that an administrator writes during the hang stays" {
    watch_closely
    job=$(stuck_job)
    wait_for 90 comments_are "lab +$ON_FROZEN since=$DATE jobs=$job"
    cluster_has "$job +alice +localfs +/mnt/frozen +[0-9]+[sm] +RUNNING" --jobs
    g 'pkill -9 -x stepfence-tell; pkill -9 -x stepfence-watch; lab thaw'
    wait_for 90 comments_are 'lab( +\(null\))?'
    wait_for 30 queue_is_empty
    cluster_has 'Without slurmdbd, a hang that is over leaves none' --job "$job"

    job=$(stuck_job)
    wait_for 90 comments_are "lab +$ON_FROZEN since=$DATE jobs=$job"
    g "scontrol update nodename=lab comment='Ann is on it'; lab thaw"
    wait_for 60 hangs_are . '[]'
    stays 15 comments_are 'lab +Ann is on it'

    g 'scontrol update nodename=lab comment='
    job=$(stuck_job)
    wait_for 90 comments_are "lab +$ON_FROZEN since=$DATE jobs=$job"
    really_reboot
    wait_for 150 comments_are 'lab( +\(null\))?'
}

@test "on a cluster without stepfence, --all groups the reasons that began together and ranks a node by its own failures" {
    g 'lab database; lab unplug; lab more_nodes n1 n2; mkdir /work/built; mv /usr/bin/stepfence /work/built; rm /usr/sbin/stepfence-*'
    cluster() { as alice "/work/built/stepfence cluster $*"; }
    for reason in 'bad DIMM' 'fan'; do
        g "scontrol update nodename=n2 state=drain reason='$reason'; sleep 4; scontrol update nodename=n2 state=resume; sleep 4"
    done
    g "scontrol update nodename=lab state=drain reason='NHC: disk 91% full'; scontrol update nodename=n1 state=drain reason='NHC: disk 97% full'"
    cluster_has '^No node is out of service for a hung mount'
    cluster_has $'NEXT\n[0-9:]+ +2 +other_reason +"NHC: disk 91% full" +lab,n1 ' --all
    wait_for 60 cluster_has $'"bad DIMM".*"fan".*"NHC.*KEEPS FAILING.*\nn2 +2 +[0-9.]+$' --all --since 30d
}
