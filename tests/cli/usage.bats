#!/usr/bin/env bats
load helpers

@test "every command has help, and wrong usage exits 2" {
    for command in $(stepfence --help | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
        contains "$(stepfence "$command" --help)" "usage: stepfence $command"
        run -2 stepfence "$command" --no-such-option
    done
    run -2 stepfence
    run -2 stepfence $'\e[2Jfence'
    contains "$output" 'unknown command "?[2Jfence"'
}

@test "the hook refuses to act in a job's shell" {
    run -2 env SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_JOB_NAME=shell stepfence-unkillable
    contains "$output" UnkillableStepProgram=
}

@test "the plugin shows only its hooks, and links neither libslurm, json-c nor hwloc" {
    equals "$(nm -D --defined-only "$BUILD/.libs/stepfence.so" | grep -cvE ' (slurm_spank_|plugin_|spank_plugin_)')" 0
    lacks " sf_" nm -D --undefined-only "$BUILD"/.libs/{stepfence,pam_stepfence}.so
    equals "$(objdump -p "$BUILD/.libs/stepfence.so" | grep -cE 'NEEDED.*(slurm|json|hwloc)')" 0
}

@test "no program needs libslurm, or a folder of Slurm's, to start" {
    for program in stepfence stepfence-unkillable stepfence-jobacct; do
        headers=$(objdump -p "$BUILD/$program")
        contains "$headers" NEEDED
        equals "$(grep -cE 'NEEDED.*slurm|RPATH|RUNPATH' <<<"$headers")" 0
    done
}

@test "outside a job step, selftest says how to start it" {
    run -2 env -u SLURM_STEP_ID stepfence selftest
    contains "$output" 'srun -w NODE --max-pids=50 stepfence selftest'
    run -1 env -i "$BUILD/stepfence-unkillable" --rehearse
    contains "$output" 'in a job step'
}

@test "cluster says what to check when libslurm cannot start" {
    echo 'NoSuchKey=1' >"$BATS_TEST_TMPDIR/slurm.conf"
    run -1 env SLURM_CONF="$BATS_TEST_TMPDIR/slurm.conf" stepfence cluster
    contains "$output" 'check that sinfo works on this host'
}

@test "why refuses what is not a job, before it calls Slurm" {
    for job in '' x 0 812. 812_ 812.0.1 812+ 812.all 99999999999; do
        run -2 stepfence why "$job"
        contains "$output" 'why takes a job such as 812'
    done
}
