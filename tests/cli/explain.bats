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

says() { contains "$(stepfence explain <<<"$1")" "$2"; }
cause_of() { stepfence explain --json <<<"$1" | jq -r .cause; }

@test "explain reads crash's bt, and takes each task apart" {
    text=$(printf '%s\n' 'PID: 71  TASK: ffff8801  CPU: 3  COMMAND: "solver"' ' #0 [ffff8802] __schedule at ffffffff8101' \
        ' #1 [ffff8803] ptlrpc_set_wait at ffffffffa001 [ptlrpc]' ' #0 [ffff8804] schedule at ffffffff8102' ' #1 [ffff8805] do_wait at ffffffff8103')
    equals "$(stepfence explain --json <<<"$text" | jq -c '[.cause, .threads, .groups[0].name]')" '["lustre",2,"solver"]'
}

@test "explain reads ps with a WCHAN column, whole or cut, and never goes by a command's name" {
    equals "$(cause_of $'F S   UID   PID  PPID ADDR SZ WCHAN  TTY          TIME CMD\n0 D  1000  4012     1 -  2210 rpc_wa ?        00:00:00 a b')" nfs
    equals "$(cause_of $'  PID COMMAND         STAT WCHAN\n 4012 my solver       Dl+  cxiWaitEventWait\n   77 z_wr            S    taskq_thread')" gpfs
    equals "$(cause_of '0 D 1000 4012 1 0 80 0 - 2210 reques ? 00:00:00 cat')" fuse
    equals "$(cause_of '0 D 1000 4012 1 0 80 0 - 2210 wait_o ? 00:00:00 nfs_tool')" pagecache
    equals "$(cause_of $'PID STAT WCHAN  COMMAND\n812 D    wait_f nfs_tool')" other
    run -1 stepfence explain <<<'alice 4012 0.0 0.0 3360 584 ? D 02:45 0:00 nfs_tool'
}

@test "explain reads stacks that a mailer wrapped or a person shortened" {
    equals "$(cause_of $'> [1.0]  [<ffffffff8101>] ?\n> ceph_fsync+0x1/0x2\n> [1.0]  [<ffffffff8102>] do_thing+0x1/0x2\n> [nfs]')" nfs
    equals "$(cause_of $'It hangs here:\n  wait_on_page_bit\n  ...\n  ceph_fsync [ceph]  <- never returns')" ceph
    equals "$(cause_of 'vfs_write -> ext4_file_write_iter -> submit_bio_wait -> io_schedule')" block
    run -1 stepfence explain <<<'We set max_connections and job_submit, and it still hangs.'
}

@test "explain tells a CPU that spins from a task that waits" {
    says $'watchdog: BUG: soft lockup - CPU#3 stuck for 23s! [train:77]\nRIP: 0010:_nv012rm+0x1/0x2 [nvidia]\nCall Trace:\n do_exit+0x1/0x2' \
        'A CPU is spinning, not waiting, in the NVIDIA driver.'
}

@test "explain reads log lines, and gives the server, the target, or the GPU with NVIDIA's action" {
    says 'Dec 25 n1 kernel: nfs: server nfs3 not responding, still trying' 'Check server nfs3. A reboot will not help'
    says $'nfs:\xc2\xa0server\xc2\xa0nfs3\xc2\xa0not\xc2\xa0responding  \r' 'Check server nfs3.'
    says $'nfs: server nfs3 not responding\nnfs: server nfs3 OK' 'nfs3 was silent and has answered again'
    says 'Lustre: fs-OST000a-osc-ffff88: Connection to fs-OST000a (at 10.1.0.9@o2ib2) was lost' 'fs-OST000a at 10.1.0.9@o2ib2'
    says $'NVRM: Xid (PCI:0000:05:00): 79, pid=1, gone\nNVRM: Xid (PCI:0000:06:00): 13, Graphics' 'GPU 0000:05:00 has reported Xid 79.'
    says 'NVRM: GPU 0000:05:00.0: GPU has fallen off the bus.' "NVIDIA recommends rebooting the node."
    says 'NVRM: Xid (0000:05:00): 119, Timeout waiting for RPC' "NVIDIA recommends resetting the GPU."
    equals "$(cause_of 'mlx5_core 0000:3b:00.0: wait_func:1130: DESTROY_QP(0x501) timeout.')" rdma
    equals "$(cause_of '2026-12-25_03:14:07.000: [E] Lost membership in cluster c1. Unmounting file systems.')" gpfs
    says $'[2026-12-25T03:14:07.002] [8.0] error: *** STEP 8.0 STEPD TERMINATED ON n1\n[2026-12-25T03:14:37.000] [8.0] done with step' \
        'Step 8.0 ended 30s after UnkillableStepTimeout ran out.'
    run -1 stepfence explain <<<'Lustre: Mounted fs-client'
}

@test "explain lets a log line name what a stack hides, and never overrule what it shows" {
    equals "$(cause_of $'nfs: server a not responding\n[<0>] folio_wait_bit_common+0x1/0x2\n[<0>] filemap_fault+0x1/0x2')" nfs
    equals "$(cause_of $'nfs: server a not responding\n[<0>] request_wait_answer+0x1/0x2 [fuse]')" fuse
}

@test "explain is not misled by idle threads, names, prose, or what has recovered" {
    idle=$'task:xfsaild/sda1 state:S\n schedule+0x1/0x2\n xfs_ail_wait+0x1/0x2 [xfs]\n kthread+0x1/0x2'
    equals "$(cause_of "$idle"$'\ntask:a state:D\n schedule+0x1/0x2\n __refrigerator+0x1/0x2')" freezer
    equals "$(cause_of $'PID STAT WCHAN COMMAND\n7 S xfsaild xfsaild/dm-0\n9 S ptlrpc_set_wait python')" lustre
    equals "$(cause_of 'ib_user 12345 D ib_write_bw rpc_wait_bit_killable')" nfs
    equals "$(cause_of $'We use GPFS under /mmfs1 and get an error.\nerror: STEP 1.0 STEPD TERMINATED ON n1')" other
    equals "$(cause_of $'NVRM: Xid (PCI:0000:3b:00): 79, x\n schedule+0x1/0x2\n rtnl_lock+0x1/0x2')" other
    equals "$(cause_of $'nfs: server a not responding\nnfs: server a OK\n[<0>] wait_on_page_bit+0x1/0x2')" pagecache
    equals "$(cause_of $'nfs: server a not responding\nLustreError: 11-0: operation x failed: rc = -95')" nfs
    equals "$(cause_of 'rpc_wait_bit_killable D 81234 python')" nfs
    equals "$(cause_of $'nfs: server a not responding\nNVRM: Xid (0000:3b:00): 79, x\n[<0>] wait_on_page_bit+0x1/0x2')" nfs
    says $'PID STAT WCHAN COMMAND\n7 D - python' 'Tasks are blocked, and nothing shows where.'
    says "$(printf 'Lustre: fs-OST000%s\n' '3: Connection was lost' '4: Connection was lost' '4: Connection restored')" 'Check server fs-OST0003.'
    says $'nfs: server a not responding\nnfs: server b not responding\nnfs: server b OK' 'Check server a.'
    says $'Dec 25 03:14:07 gpu042.example.org kernel: [123456.789012] NVRM: Xid\n(PCI:0000:3b:00): 31, pid=1' 'GPU 0000:3b:00 has reported Xid 31.'
}

@test "explain gives each Xid NVIDIA's action, and follows an Xid to its cause" {
    xid() { printf 'NVRM: Xid (PCI:0000:1b:00): %s\n' "$@"; }
    says "$(xid '135, x')" 'restarting the application'
    says "$(xid '121, x')" 'no action'
    says "$(xid '48, DBE')" 'ECC procedure'
    says "$(xid '144, SAW_MVB Fatal XC0')" 'An NVLink has failed.'
    says "$(xid '145, RLW_RXPIPE Nonfatal XC0')" 'not fatal'
    says "$(xid '45, pid=7, Ch 1 caused by previous Xid 95')" 'has reported Xid 95.'
    asked='154, GPU recovery action changed from'
    says "$(xid '119, x' "$asked 0x0 (None) to 0x2 (Node Reboot Required)")" 'has reported Xid 119.'
    says "$(xid '119, x' "$asked 0x0 (None) to 0x2 (Node Reboot Required)")" 'rebooting the node'
    says "$(xid "$asked 0x0 (None) to 0x1 (GPU Reset Required)" "$asked 0x1 (GPU Reset Required) to 0x0 (None)")" 'no action'
    says $'Jan  3 01:00:00 NVRM: Xid (PCI:0000:05:00): 79, x\nJan  9 01:00:00 NVRM: Xid (PCI:0000:06:00): 31, x' 'has reported Xid 31.'
    says 'nvidia-nvswitch3: SXid (PCI:0000:c1:00.0): 20034, Fatal, Link 4 LTSSM Fault Up' 'NVSwitch 0000:c1:00 has reported SXid 20034.'
}

@test "explain reads the logs of AMD GPUs, CVMFS and Slurm's OOM kills, and knows a Lustre target that only reconnects" {
    says $'amdgpu 0000:03:00.0: amdgpu: ring sdma0 timeout, signaled seq=4\namdgpu 0000:09:00.0: amdgpu: GPU reset begin!' \
        'GPU 0000:03:00 has reported a timeout.'
    run -1 stepfence explain <<<'amdgpu 0000:03:00.0: amdgpu: SMU is initialized successfully!'
    says 'n7 cvmfs2[31]: (sw.example.org) switching proxy from a to b' 'CVMFS has trouble with sw.example.org.'
    says 'slurmstepd: error: Detected 2 oom-kill event(s) in StepId=9.batch.' '--mem'
    equals "$(cause_of 'D 812 41:07 a.out wekafs_lookup')" weka
    outage() {
        echo '[10.0] Lustre: @@@ Request sent has timed out for slow reply: o4->fs-OST0002-osc-ff@10.0.0.2@tcp:6/4'
        echo '[10.0] Lustre: fs-OST0002-osc-ff: Connection to fs-OST0002 (at 10.0.0.2@tcp) was lost'
        echo "[$1] Lustre: fs-OST0002-osc-ff: Connection restored to 10.0.0.2@tcp"
    }
    says "$(outage 10.1)" 'connects, but lets requests time out'
    says "$(outage 400.0)" 'has answered again'
}

@test "explain tells an eviction, a client's own bug and a routine line from a server's outage" {
    lustre() { printf 'Lustre%s\n' ': fs-OST0001-osc-ff: Connection to fs-OST0001 (at 10.0.0.2@tcp) was lost' "$@"; }
    says "$(lustre 'Error: fs-OST0001-osc-ff: This client was evicted by fs-OST0001' ': fs-OST0007-osc-ff: Connection restored')" \
        'fs-OST0001 has evicted this client'
    says "$(lustre 'Error: 7:0:(osc_page.c:1:osc_page_delete()) LBUG')" 'reboot the node'
    says 'ceph: mds1 reconnect denied' 'Mount the filesystem again'
    says $'ceph: mds1 caps stale\nceph: mds1 caps renewed' 'mds1 was silent and has answered again'
    says 'CIFS: VFS: \\filer has not responded in 180 seconds. Reconnecting...' 'Check server filer.'
    says $'NVRM: The NVIDIA GPU 0000:41:00.0\nNVRM: fallen off the bus and is not responding' 'GPU 0000:41:00 has fallen off the bus.'
    says "$(printf 'amdgpu 0000:03:00.0: amdgpu: %s\n' 'Ring sdma0 reset failed' 'GPU reset succeeded')" 'reset has succeeded'
    routine=$'cvmfs2: (sw.example.org) switching proxy from (none) to DIRECT (set proxies)\nNVRM: Xid (0000:3b:00): 43, x'
    equals "$(cause_of "$routine"$'\nsrun: error: n1: task 3: Out Of Memory')" memory
}

@test "a collective's timeout points to why, and a hung server in the same log comes first" {
    for line in '[Rank 7] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=4, OpType=BROADCAST)' \
        'RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:81] Timed out waiting 1800000ms for recv operation to complete'; do
        contains "$(stepfence explain <<<"$line")" "run 'stepfence why JOB'"
        contains "$(stepfence explain <<<"nfs: server nfs3 not responding, still trying"$'\n'"$line")" 'Check server nfs3'
    done
}
