#!/usr/bin/env bats
load helpers

@test "config reads a file as people type it" {
    printf 'PidsBase=100\nCapMode=observe\nReportDir="/var/my logs"\n' >clean
    printf '\357\273\277# site\r\npidsbase = "100"  CAPMODE=Observe # why\r\n\treportdir=\047/var/my logs\047\r\n' >typed
    iconv -t UTF-16 clean >wide
    equals "$(stepfence config typed)" "$(stepfence config clean)"
    equals "$(stepfence config wide)" "$(stepfence config clean)"
    equals "$(stepfence config --json typed | jq -c '[.format, .settings.PidsBase, .settings.CapMode]')" '[1,100,"observe"]'
}

@test "config reads its own output" {
    echo 'FindingHold=90 NotifyProgram="/a b#c" EpilogGrace=2h' >first
    stepfence config first >second
    equals "$(stepfence config --json second | jq -c .settings)" "$(stepfence config --json first | jq -c .settings)"
}

@test "config names file, line and cause, keeps the default, and exits 1" {
    printf 'PidsPerCPU=9\n\nPidsBase=-1\n' >bad
    run -1 stepfence config bad
    contains "$output" 'bad:3: PidsBase=-1 is negative'
    matches "$output" 'PidsBase=4096 +# default'
    contains "$output" 'PidsPerCPU=9'
}

@test "config refuses a missing or endless file" {
    run -1 stepfence config nowhere
    contains "$output" 'cannot read nowhere: No such file'
    run -1 stepfence config /dev/zero
    contains "$output" 'larger than the limit of 65,536 bytes'
}

@test "config shows what a job would get, and from which lines" {
    printf 'PidsBase=100\nInclude extra\n' >site
    printf 'PartitionName=gpu,big PidsBase=900\nNodeName=n[01-20] User=root PidsPerCPU=3\n' >extra
    shown=$(stepfence config --partition big --user root --node n07 site)
    matches "$shown" 'PidsBase=900 +# from extra:1'
    matches "$shown" 'PidsPerCPU=3 +# from extra:2'
    matches "$(stepfence config --partition all --user root --node n21 site)" 'PidsBase=100 +# from site:1'
    contains "$(stepfence config site 2>&1)" 'some lines apply only to certain jobs'
}

@test "config says loudly that a mistake has made the settings gentle" {
    printf 'CapMode=obsrve\nNodeAction=drian\nPartitonName=gpu PidsBase=9\n' >bad
    run -1 stepfence config --partition gpu bad
    contains "$output" 'THE SETTINGS HAVE A MISTAKE'
    equals "$(stepfence config --json --partition gpu bad | jq -c '.settings | [.CapMode, .NodeAction, .PidsBase]')" '["observe","drain",4096]'
}

@test "a selector's line that sets nothing, or whose list is mistyped, is a mistake" {
    for line in 'PartitionName=gpu' 'PartitionName=gpu,QOS=long PidsBase=9' 'User=root CapMode observe' 'User=root;bin PidsBase=9' 'QOS=q[1-2] PidsBase=9'; do
        printf '%s\nPidsPerCPU=9\n' "$line" >bad
        run -1 stepfence config bad
        contains "$output" 'bad:1: '
    done
    echo 'User=root PidsBase=9' >good
    run -1 stepfence config --user 54321 good
    contains "$output" 'the name service does not know the uid 54321'
}

@test "a group that is not found decides nothing while the job's user is not found either" {
    printf 'Group=root PidsBase=9\n' >known
    matches "$(stepfence config --user 54321 --group 0 known)" 'PidsBase=9 '
    printf 'Group=bigscience PidsBase=9\n' >unknown
    matches "$(stepfence config --user 0 --group 777 unknown)" 'PidsBase=4096 '
    run -1 stepfence config --user 54321 --group 777 unknown
    contains "$output" "knows neither the job's user nor the group bigscience"
}

@test "a user or a group that does not exist gets a warning that names its line" {
    printf 'User=root,nextflw,4711 PidsBase=9\nGroup=no-such-group PidsBase=9\n' >names.conf
    run -0 --separate-stderr stepfence config --json names.conf
    equals "$(jq -c .warnings <<<"$output")" '["names.conf:1: there is no user \"nextflw\"","names.conf:2: there is no group \"no-such-group\""]'
}
