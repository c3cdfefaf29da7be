#!/usr/bin/env bats
# File servers in another guest: healthy, slow, dead, and cut off from one node.
load helpers
load network

# dead_server_is_found CAUSE NAME [COMMAND]
dead_server_is_found() {
    stop_server
    job=$(submit "${3:-dd if=/dev/zero of=/mnt/remote/dead bs=1M count=1 conv=fsync}")
    wait_for 180 hangs_are '.cause, .server.answer, .jobs' "[\"$1\",\"silent\",[$job]]"
    matches "$(hangs .server.name)" "$2"
    measured "$(hangs .evidence)"
    record "$1-dead"
    continue_server
    wait_for 180 hangs_are . '[]'
}

# three_answers KIND CAUSE NAME
three_answers() {
    serve "$1"
    mount_remote "$1"
    watch_closely AutoResume=yes HungAction=drain
    healthy_load_raises_nothing /mnt/remote
    slow_job_is_never_downed "$2" /mnt/remote
    dead_server_is_found "$2" "$3"
    wait_for 120 in_service
}

@test "NFS: a healthy, a slow and a dead server each get the right answer" {
    three_answers nfs nfs 10.1.0.2
}

@test "sshfs: a healthy, a slow and a dead server each get the right answer" {
    three_answers sshfs fuse 10.1.0.2
}

# bats test_tags=full:servers-v2
@test "SMB: a healthy, a slow and a dead server each get the right answer" {
    needs_servers_image
    three_answers cifs cifs 10.1.0.2
}

# bats test_tags=full:servers-v2
@test "CephFS: a healthy, a slow and a dead server each get the right answer" {
    needs_servers_image
    three_answers ceph ceph mds0
}

@test "BeeGFS: a healthy, a slow and a dead server each get the right answer" {
    needs_copy beegfs
    three_answers beegfs beegfs '10.1.0.2|BeeGFS'
}

# bats test_tags=full:servers-v2
@test "an automount that hangs is a finding, and drains the node only once jobs of two users have waited long" {
    needs_servers_image
    serve nfs
    mount_remote autofs
    watch_closely HungAction=drain
    g pkill -STOP -x automount
    first=$(submit 'ls /mnt/remote/data/')
    wait_for 90 hangs_are '.cause, .proven, .jobs' "[\"autofs\",false,[$first]]"
    contains "$(hangs .evidence)" 'it is not proven that the server is at fault'
    stays 35 in_service
    second=$(OWNER=bob submit 'ls /mnt/remote/data/')
    stays 20 in_service
    wait_for 90 reason_is "^Hung mount:AUT on /mnt/remote jobs=$first,$second "
    g pkill -CONT -x automount
    wait_for 180 in_service
}

# bats test_tags=trixie-v2
@test "a job whose output file is on a dead server drains the node until the server is back" {
    serve nfs
    mount_remote nfs timeo=20
    watch_closely HungAction=drain
    stop_server
    job=$(submit 'echo started' -o /mnt/remote/out)
    wait_for 120 reason_is "^Hung mount:NFS on /mnt/remote server=10.1.0.2 jobs=$job "
    continue_server
    wait_for 180 job_is "$job" COMPLETED
    equals "$(on server cat /export/out)" started
    wait_for 60 node_is 'IDLE(\+NOT_RESPONDING)?'
}

@test "a node that is cut off says only that the server does not answer it, and the other node says nothing" {
    serve nfs
    add_node
    mount_remote nfs timeo=20
    in_guest n1 mount_remote nfs
    watch_closely
    in_guest n1 watch_closely
    cut=$(submit 'lab-load dirty 1 /mnt/remote/file' -w lab)
    well=$(submit 'while sleep 0.5; do date >/mnt/remote/well; done' -w n1)
    wait_for 90 output_has "$cut" 'dirty got 1'
    on server lab cut_off 10.1.0.1
    homeless=$(submit true -w lab -D /mnt/remote/never-seen)
    wait_for 120 hangs_are .jobs "[[$homeless]]"
    g scancel "$cut"
    wait_for 120 reason_is "^Kill task failed:NFS job=$cut.batch 1 task "
    reports "$cut" VERDICT '^Stuck in NFS'
    reports "$cut" SERVER "^10.1.0.2 has (answered none of|not answered) this node's "
    reports "$cut" NEXT 'Other nodes may still reach it'
    lacks dead g stepfence report "$cut"
    in_guest n1 hangs_are . '[]'
    job_is "$well" RUNNING
}

@test "an NFS 4 server that renews leases and does no work is found, also without the queues in sysfs, and so is one dead connection" {
    serve nfs
    mount_remote nfs nconnect=2
    watch_closely HungAction=drain
    on server fsfreeze -f /export
    job=$(submit 'touch /mnt/remote/new')
    wait_for 120 reason_is "^Hung mount:NFS on /mnt/remote server=10.1.0.2 jobs=$job "
    hangs_are '.server.answer, .server.state' '["answering","answers"]'
    record nfs-without-work
    g 'mount -t tmpfs none /sys/kernel/sunrpc'
    stays 15 hangs_are '.server.answer, .server.certain' '["answering",true]'
    g umount /sys/kernel/sunrpc
    equals "$(syslog | grep -c 'hung: job')" 1
    on server fsfreeze -u /export
    wait_for 120 node_is 'IDLE(\+NOT_RESPONDING)?'

    port=$(g "sed -n 's/^src_port=//p' /sys/kernel/sunrpc/xprt-switches/switch-0/xprt-1-tcp/xprt_info")
    on server "nft 'add table ip lab; add chain ip lab in { type filter hook input priority 0; }; add rule ip lab in tcp sport $port drop'"
    # Linux would otherwise replace that connection within a lease.
    on server "nft 'add rule ip lab in tcp dport 2049 tcp flags syn drop'"
    job=$(submit 'while mkdir /mnt/remote/folder; do rmdir /mnt/remote/folder; done')
    # Once a request waits on that connection, Linux sends the others over the other.
    wait_for 60 waits_in rpc_wait_bit_killable
    g 'while sleep 0.5; do touch /mnt/remote/ready; done >/dev/null 2>&1 &'
    wait_for 120 hangs_are '.proven, .jobs' "[true,[$job]]"
}

@test "an NFS 4 server in its grace period is recovering, and waits for a lock, a FIFO or a terminal are no hang" {
    serve nfs
    mount_remote nfs
    watch_closely HungAction=drain
    on server 'touch /export/locked; mkfifo -m 666 /export/fifo; chmod 666 /export/locked'
    g 'flock /mnt/remote/locked sleep 900 >/dev/null 2>&1 &'
    job=$(submit 'flock /mnt/remote/locked true & cat /mnt/remote/fifo & python3 -c "import os; os.read(os.openpty()[1], 1)"')
    wait_for 60 waits_in n_tty_read
    waits_in flock
    stays 20 hangs_are . '[]'
    on server "sed -i 's/grace-time=10/grace-time=90/' /etc/nfs.conf; systemctl restart nfs-server
        sleep 1; cat /proc/fs/nfsd/v4_end_grace"
    job=$(submit 'echo >/mnt/remote/new')
    wait_for 60 answer_is "$job" '^nfs recovering: '
    contains "$(g stepfence capture --job "$job")" 'A reboot would lose data.'
}

@test "a cancelled job in one large direct write to a slow disk is slow, and advise counts its exit" {
    g 'modprobe null_blk memory_backed=1 mbps=1 max_sectors=32 hw_queue_depth=4096; udevadm settle; chmod 666 /dev/nullb0'
    job=$(submit 'dd if=/dev/zero of=/dev/nullb0 bs=70M count=1 oflag=direct')
    wait_for 60 blocked dd
    g scancel "$job"
    wait_for 60 reason_is "^Kill task failed:BLK job=$job.batch 1 slow task "
    wait_for 120 reason_is '^Kill task failed:OK '
    is_drained_only
    wait_for 30 g "stepfence advise --json | jq -e '.exits > 0'"
}

@test "a frozen filesystem that has been unmounted lazily is never taken for the root" {
    job=$(stuck_job)
    g "umount -l /mnt/frozen; scancel $job"
    wait_for 150 is_down
    reason_restored FS
    lacks ' on / ' node_reason
    configure ReadKernel=no
    lacks ' on / ' g stepfence capture
}

@test "why names a node whose whole machine has stopped, and shows the other node's ranks" {
    add_node
    job=$(submit 'srun sh -c "echo started; exec sleep 900"' -N2)
    both_started() { equals "$(job_output "$job" | grep -c started)" 2; }
    wait_for 90 both_started
    in_guest n1 guest_monitor stop >/dev/null
    equals "$(as alice "stepfence why --json $job" | jq -c '[(.suspects | map([.node, .rank, .state])), .groups[1].state]')" \
        '[[["n1",1,"silent"]],"sleeping"]'
}
