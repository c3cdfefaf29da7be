#!/usr/bin/env bats
load helpers

# includes FILE HEADER: checks a tree in which that is the only include.
includes() {
    rm -rf tree
    mkdir -p tree/{lib/{base,kernel,config,slurm,jobs,evidence,fence,incident},spank,watch,unkillable,jobacct_helper,adopt,cli}
    echo "#include $2" >"tree/$1"
    "$BATS_TEST_DIRNAME/../../scripts/check-layers" tree
}

@test "a folder may include only the folders before it" {
    includes lib/fence/a.c '"lib/evidence/cause.h"'
    includes cli/a.c '"watch/watch.h"'
    run -1 includes lib/fence/a.c '"lib/incident/store.h"'
    contains "$output" lib/fence/a.c
    run -1 includes lib/base/a.h '<lib/jobs/job.h>'
    run -1 includes lib/base/a.h '"lib/base/../jobs/job.h"'
    run -1 includes watch/a.c '"cli/cli.h"'
}
