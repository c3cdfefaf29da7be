#!/usr/bin/env bats
load helpers

# includes FILE HEADER: checks a tree in which that is the only include.
includes() {
    rm -rf tree
    mkdir -p tree/{lib/{base,kernel,causes,config,slurm,jobs,evidence,pasted,findings,fence,incident},spank,watch/checks,unkillable,jobacct_helper,adopt,cli}
    echo "#include $2" >"tree/$1"
    "$BATS_TEST_DIRNAME/../../scripts/check-layers" tree
}

@test "a folder may include only the folders before it" {
    includes lib/fence/a.c '"lib/causes/cause.h"'
    includes cli/a.c '"watch/watch.h"'
    run -1 includes lib/fence/a.c '"lib/incident/store.h"'
    contains "$output" lib/fence/a.c
    run -1 includes lib/base/a.h '<lib/jobs/job.h>'
    run -1 includes lib/base/a.h '"lib/base/../jobs/job.h"'
    run -1 includes watch/a.c '"cli/cli.h"'
    run -1 includes lib/jobs/a.c '"lib/findings/finding.h"'
    run -1 includes watch/checks/a.c '"watch/watch.h"'
    run -1 includes watch/checks/a.c '"lib/findings/announce.h"'
}

@test "only lib/causes may name a filesystem" {
    includes lib/causes/a.c $'<stdio.h>\nint is_lustre;'
    run -1 includes lib/evidence/a.c $'<stdio.h>\nint is_lustre;'
    run -1 includes watch/a.c $'<stdio.h>\nx = sf_cause_named("memory");'
}

@test "files may not call each other in a circle" {
    includes cli/a.c $'<stdio.h>\nvoid b(void); void a(void) { b(); }'
    check_with_b() {
        echo "void a(void); void b(void) { $1 }" >tree/cli/b.c
        (cd tree/cli && gcc -c a.c b.c)
        "$BATS_TEST_DIRNAME/../../scripts/check-layers" tree .
    }
    check_with_b ''
    run -1 check_with_b 'a();'
    contains "$output" 'in a circle'
}
