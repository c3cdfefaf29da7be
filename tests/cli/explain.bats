#!/usr/bin/env bats
load helpers

trace() {
    cat <<'TRACE'
INFO: task python3:4012 blocked for more than 120 seconds.
task:python3         state:D stack:0     pid:4012  ppid:1
Call Trace:
 <TASK>
 __schedule+0x351/0xa20
 schedule+0x5d/0xe0
 ? ext4_dirty_inode+0x10/0x80 [ext4]
 folio_wait_writeback+0x28/0x80
 nfs_wb_all+0x22/0x120 [nfs]
 nfs4_file_flush+0x6d/0xb0 [nfsv4]
 </TASK>
TRACE
}

@test "explain gives one answer under any prefix, line ending or colour" {
    clean=$(trace | stepfence explain --json)
    equals "$(jq -c '[.format, .cause, .threads, .groups[0].wchan, .groups[0].name]' <<<"$clean")" '[1,"nfs",1,"folio_wait_writeback","python3"]'
    for change in 's/$/\r/' 's/^/[ 1234.567890] /' 's/^/Dec 25 03:14:07 gpu042 kernel: [  12.5] /' \
        's/^/2026-12-25T03:14:07+00:00 gpu042 kernel: /' 's/^/gpu042: /' 's/^/> > /' 's/$/\n/' \
        's/^/\x1b[32m[ 1.5] \x1b[0m/; s/nfs_/\x1b[01;31m\x1b[Knfs\x1b[m\x1b[K_/'; do
        equals "$(trace | sed "$change" | stepfence explain --json)" "$clean"
    done
    trace | iconv -t UTF-16 >wide
    equals "$(stepfence explain --json wide)" "$clean"
}

@test "explain says so when there is no stack or no file" {
    run -1 stepfence explain <<<'Kill task failed'
    contains "$output" 'no kernel stack in the input'
    run -1 stepfence explain .
    contains "$output" 'cannot read .: Is a directory'
}

@test "capture takes a process and its descendants, and names a bad selector" {
    sh -c 'sleep 60 & echo $! >child; wait' 3>&- &
    parent=$!
    until [[ -s child ]]; do sleep 0.05; done
    captured=$(stepfence capture --json --pid "$parent")
    kill "$(<child)"
    equals "$(jq -c '[.format, .threads, ([.groups[] | select(.role == "subject") | .count] | add)]' <<<"$captured")" '[1,2,2]'
    run -1 stepfence capture --cgroup .
    contains "$output" 'is not a cgroup'
    run -2 stepfence capture --pid 1 --job 1
    run -2 stepfence capture --pid x
}
