#!/usr/bin/env bats
# Settings for some jobs only, and what a mistake in the settings does.
load helpers

# cap_of USER [SRUN OPTION...]: the cap that such a job gets, as its own step sees it.
cap_of() {
    as "$1" "${FORGED-} srun ${*:2} sh -c 'stepfence status --json | jq \".jobs[] | select(.job_id == \$SLURM_JOB_ID) | .pids_max\"'"
}

# bats test_tags=trixie-v2,bookworm-v1
@test "only a partition's jobs get its cap, whatever another job puts in its environment" {
    g "echo 'PartitionName=big Nodes=ALL State=UP' >>/etc/slurm/slurm.conf; usermod -aG video bob"
    configure PidsBase=100 PidsPerCPU=0 "'PartitionName=big PidsBase=1000'" "'Group=video PidsBase=300'" \
        "'User=bob PartitionName=big PidsBase=400'" "'NodeName=other[1-9] PidsBase=7'"
    g lab restart
    equals "$(cap_of alice -p big)" 1000
    equals "$(FORGED='SLURM_JOB_PARTITION=big SPANK_SLURM_JOB_PARTITION=big USER=bob' cap_of alice -p all)" 100
    equals "$(cap_of bob)" 300
    equals "$(cap_of bob -p big)" 400
    configure "'NodeName=l[a-b],lab PidsPerCPU=5'"
    contains "$(g stepfence config 2>&1 || true)" 'THE SETTINGS HAVE A MISTAKE'
    g "sed -i 's/l\[a-b\]/n[1-2]/' /etc/slurm/stepfence.conf"
    job=$(submit 'lab-load threads 1' -p big)
    wait_for 60 output_has "$job" 'threads got'
    equals "$(status_of "$job" .pids_max)" 1005
    matches "$(g stepfence config --job "$job")" 'PidsBase=1000 +# from /etc/slurm/stepfence.conf:3'
}

@test "a QOS and an account select too" {
    g 'lab database; lab restart; sacctmgr -i add account teach,sci; sacctmgr -i add qos wide'
    g 'sacctmgr -i add user alice account=sci,teach qos=normal,wide'
    configure PidsBase=100 PidsPerCPU=0 "'Account=teach PidsBase=60'" "'QOS=wide PidsBase=700'"
    g lab restart
    equals "$(FORGED='SLURM_JOB_QOS=wide SLURM_JOB_ACCOUNT=teach' cap_of alice -A sci -q normal)" 100
    equals "$(cap_of alice -A teach -q normal)" 60
    equals "$(cap_of alice -A sci -q wide)" 700
}

@test "after a typing mistake the cap only observes, TellUsers=no is silent, and doctor says what will be in force" {
    configure PidsBase=50 PidsPerCPU=0 CapMode=obsrve TellUsers=no
    job=$(submit 'lab-load threads 100')
    wait_for 60 has_finding "$job" cap
    equals "$(got "$job" threads)" 100
    syslog_has 'no cap is enforced'
    silent() { lacks stepfence job_output "$job"; }
    stays 10 silent

    g "rm /etc/slurm/stepfence.conf; echo 'optional stepfence.so CapMode=observe' >/etc/slurm/plugstack.conf"
    matches "$(g stepfence doctor || true)" 'config +[^'$'\n'']*CapMode=observe'
}
