#!/usr/bin/env bats
# Changing the settings under running jobs, and the way from observing to enforcing and back.
load helpers

# settings LINE...: replaces stepfence.conf as an administrator would, and restarts nothing.
settings() { printf '%s\n' "$@" | guest_ssh 'cat >/etc/slurm/stepfence.conf' 3>&-; }
# threads_in PARTITION: how many of 100 a new job gets.
threads_in() { as alice "LOAD_EXIT=1 srun -p $1 lab-load threads 100 2>/dev/null" | sed -n 's/^threads got //p'; }
metric_is() { matches "$(g cat /work/metrics)" $'\n'"$1"$'\n'; }

# A job that tries for 100 threads every few seconds, in a new step each time.
trying_job() {
    job=$(submit 'while sleep 3; do LOAD_EXIT=1 srun lab-load threads 100; done')
    wait_for 60 output_has "$job" 'threads got'
}
gets() { between "$(got "$job" threads)" "$1" "$2"; }

# bats test_tags=full:trixie-v2,full:bookworm-v1
@test "a running job gets a raised cap within a minute, and no harm from a lower cap, half a file or a mistake" {
    g usermod -aG video alice
    settings 'PidsBase=40 PidsPerCPU=0 MetricsFile=/work/metrics' 'Group=audio PidsBase=50'
    job=$(submit 'until LOAD_EXIT=1 lab-load threads 100 | tee /dev/stderr | grep -q "got 100"; do sleep 3; done
        while sleep 3; do LOAD_EXIT=1 srun lab-load threads 100; done')
    wait_for 60 gets 20 39
    # A step that starts while the file is still empty changes nothing.
    g "mv /etc/slurm/stepfence.conf /tmp; srun --jobid $job --overlap true; mv /tmp/stepfence.conf /etc/slurm"
    equals "$(status_of "$job" .pids_max)" 40
    began=$SECONDS
    settings 'PidsBase=40 PidsPerCPU=0 MetricsFile=/work/metrics' 'Group=audio PidsBase=50' 'Group=video PidsBase=300'
    wait_for 60 gets 100 100
    measured "$CELL: the job could fork $((SECONDS - began)) s after the edit"
    wait_for 40 metric_is "stepfence_job_cap_enforced\\{job_id=\"$job\",uid=\"1000\",node=\"lab\",cap_mode=\"enforce\"} 1"
    for text in 'PidsBase=20 PidsPerCPU=0' $'PidsBase=9000\nUser=ali'; do
        settings MetricsFile=/work/metrics "$text"
        stays 40 gets 100 100
        contains "$(g stepfence config --job "$job" || true)" "In force for job $job on lab: a cap of 300, with CapMode=enforce."
    done
    metric_is 'stepfence_config_mistakes 1'
    metric_is "stepfence_info\\{version=\"$(g stepfence --version | cut -d' ' -f2)\",slurm=\"[0-9.]+\",config=\"[0-9a-f]{8}\"} 1"
    equals "$(job_output "$job" | sed -n '/got 100/,$s/^threads got //p' | sort -u)" 100
}

@test "half of an included file on a file server changes no running job, although the watcher has copied it" {
    g 'lab nfs actimeo=0; printf "CapMode=observe PidsBase=40 PidsPerCPU=0\nNodeName=lab CapMode=enforce\n" | tee /work/whole >/export/site.conf'
    configure "'Include /mnt/nfs/site.conf'"
    wait_for 30 g 'grep -q enforce /run/stepfence/copy.*'
    job=$(neighbour_job)
    g 'head -n 1 /work/whole >/export/site.conf
        timeout 60 sh -c "while grep -q enforce /run/stepfence/copy.*; do sleep 0.2; done" && cat /work/whole >/export/site.conf'
    is_enforced() { equals "$(status_of "$job" .cap_mode)" enforce; }
    stays 25 is_enforced
    g 'head -n 1 /work/whole >/export/site.conf; pkill -x stepfence-watch
        timeout 60 sh -c "while grep -q enforce /run/stepfence/copy.*; do sleep 0.2; done" && cat /work/whole >/export/site.conf'
    stays 25 is_enforced
}

@test "a raised cap reaches a running job while the name service is down" {
    settings 'PidsBase=40 PidsPerCPU=0' 'Group=audio PidsBase=50'
    job=$(submit 'while sleep 3; do LOAD_EXIT=1 lab-load threads 100; done')
    wait_for 60 gets 20 39
    g "sed -i '/^alice:/d; /^audio:/d' /etc/passwd /etc/group"
    settings 'PidsBase=300 PidsPerCPU=0' 'Group=audio PidsBase=50' 'User=bob PidsBase=60'
    wait_for 60 gets 100 100
}

@test "the guide leads from observing to one partition, to the whole cluster, and back" {
    g "echo 'PartitionName=short Nodes=ALL State=UP' >>/etc/slurm/slurm.conf; lab restart"
    cap='PidsBase=40 PidsPerCPU=0'
    settings 'CapMode=observe NodeAction=drain' "$cap"
    equals "$(threads_in short)" 100
    trying_job
    settings 'CapMode=observe NodeAction=drain' "$cap" 'PartitionName=short CapMode=enforce'
    doctor_sees config pass CapMode=observe
    between "$(threads_in short)" 30 39
    equals "$(threads_in all)" 100
    settings "$cap"
    between "$(threads_in all)" 30 39
    stays 12 gets 100 100
    g scancel "$job"
    trying_job
    gets 20 39
    settings 'CapMode=observe NodeAction=drain' "$cap"
    wait_for 60 gets 100 100

    settings 'PartitionName=shrot CapMode=enforce' 'User=nextflw PidsBase=9000'
    doctor_sees names warn '/etc/slurm/stepfence.conf:1: there is no partition "shrot"'
    contains "$(as alice 'stepfence config 2>&1')" 'warning: /etc/slurm/stepfence.conf:2: there is no user "nextflw"'
    g "echo 'optional stepfence.so CapMode=observe' >/etc/slurm/plugstack.conf"
    doctor_sees config warn '/etc/slurm/stepfence.conf:1: CapMode here has no effect, because plugstack.conf sets it too'
}

@test "a QOS or an account that does not exist gets a warning" {
    g 'lab database; lab restart; sacctmgr -i add account teach'
    settings 'Account=teach,tech PidsBase=60' 'QOS=normal,wdie PidsBase=700'
    equals "$(g stepfence config --json | jq -r '.warnings[]' | sed 's/.*there is no //' | xargs)" 'account tech QOS wdie'
}

@test "an included file on a dead server holds up no step" {
    g 'lab nfs actimeo=0; printf "PidsBase=9000 PidsPerCPU=0\nUser=alice PidsBase=40\n" >/export/site.conf'
    configure "'Include /mnt/nfs/site.conf'"
    wait_for 30 g 'ls /run/stepfence/copy.*'
    g lab nfs_drop
    between "$(threads_in all)" 30 39

    # A watcher that has never read the file has no copy of it.
    g 'rm /run/stepfence/copy.*; pkill -x stepfence-watch'
    wait_for 30 g 'ls -d /run/stepfence/copy.*'
    equals "$(threads_in all)" 100
    g lab nfs_back
    is_capped() { between "$(threads_in all)" 30 39; }
    wait_for 120 is_capped
}

@test "with CapMode=observe, a login past the limit is only reported" {
    g lab adopt limited
    configure CapMode=observe AdoptSessionsMax=1
    job=$(OWNER=alice neighbour_job)
    in_background alice 'ssh lab sleep 600'
    has_session() { equals "$(status_of "$job" .sessions)" 1; }
    wait_for 90 has_session
    equals "$(as alice 'ssh lab echo in')" in
    syslog_has "pam: CapMode=enforce would have refused a login of uid 1000: job $job has 1 ssh session"
}

@test "doctor and selftest accept a site's own hook that calls ours, and a reboot from the controller" {
    put /usr/local/bin/own-hook $'#!/bin/sh\n# stepfence-unkillable\ntouch /work/paged'
    g lab set UnkillableStepProgram=/usr/local/bin/own-hook PrologFlags=Alloc,Serial ResumeTimeout=900 \
        SlurmctldParameters=reboot_from_controller RebootProgram=/only/on/the/controller
    configure RebootCauses=localfs
    doctor_sees hook warn 'the hook is /usr/local/bin/own-hook, which does not name stepfence-unkillable keep your program'
    doctor_sees contain warn 'ssh sessions belong to no job, and a job that runs no step here has no cgroup slurm.conf: add Contain to PrologFlags'
    doctor_sees reboot pass 'Slurm reboots with /only/on/the/controller'
    g 'echo /usr/sbin/stepfence-unkillable >>/usr/local/bin/own-hook'
    doctor_sees hook pass /usr/local/bin/own-hook
    matches "$(g srun --max-pids=50 stepfence selftest)" 'pass +slurmstepd .*own-hook'
    g test ! -e /work/paged
}
