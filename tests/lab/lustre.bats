#!/usr/bin/env bats
# A real Lustre, whose servers are in another guest.
load helpers
load network

start_lustre() {
    needs_copy lustre
    serve lustre
    mount_remote lustre
    watch_closely AutoResume=yes "$@"
}

@test "Lustre: a dead MDS is a finding that names the MDT, a cancelled job is stuck at once, and both end with the server's return" {
    start_lustre
    holder=$(submit 'exec 3>/mnt/remote/0/held; echo started; exec sleep 900')
    wait_for 60 output_has "$holder" started
    record lustre-healthy
    on server lab lustre_drop_metadata
    job=$(submit 'stat /mnt/remote/0/missing')
    wait_for 120 hangs_are '.cause, .proven, .server.answer, .server.name' '["lustre",true,"silent","scratch-MDT0000 at 10.1.0.2@tcp"]'
    wait_for 90 answer_is "$job" 'scratch-MDT0000 .* has not answered this node for'
    record lustre-mds-dead
    g scancel "$job" "$holder"
    wait_for 150 is_down
    wait_for 60 reason_is "^Kill task failed:LUS job=$holder.batch 1 task in ptlrpc_set_wait on /mnt/remote server=scratch-MDT0000 "
    lacks ' slow task' g cat /var/log/slurm/slurmctld.log
    reports "$holder" VERDICT '^Stuck in Lustre on /mnt/remote'
    equals "$(reported "$holder" FILE)" /mnt/remote/0/held
    reports "$holder" NEXT '^Check server scratch-MDT0000 '
    equals "$(incident "$holder" '.evidence.hangs[0].server.state')" silent
    on server lab lustre_back
    wait_for 120 hangs_are . '[]'
    wait_for 120 in_service
}

@test "Lustre: an OST that does no I/O is named and blamed beside a busy one, and HungAction drains for it" {
    start_lustre HungAction=drain
    g 'echo warm >/mnt/remote/1/warm; sync'
    on server lab lustre_drop_io
    job=$(submit 'dd if=/dev/zero of=/mnt/remote/1/data bs=1M count=2 conv=fsync')
    g 'while sleep 1; do touch /mnt/remote/busy; done >/dev/null 2>&1 &'
    wait_for 120 reason_is "^Hung mount:LUS on /mnt/remote server=scratch-OST0001 jobs=$job "
    wait_for 120 answer_is "$job" '^lustre answering: scratch-OST0001 at 10.1.0.2@tcp connects, but'
    record lustre-ost-without-io
    equals "$(syslog | grep -c 'hung: job')" 1
    g scancel "$job"
    wait_for 150 is_down
    reports "$job" VERDICT '^Stuck in Lustre'
    equals "$(reported "$job" FILE)" /mnt/remote/1/data
    reports "$job" NEXT '^Check server scratch-OST0001 .* A reboot will not help.$'
    on server lab lustre_back
    wait_for 120 hangs_are . '[]'
    wait_for 120 in_service
}

@test "Lustre: heavy load and a throttled link drain nothing" {
    start_lustre HungAction=drain
    healthy_load_raises_nothing /mnt/remote/0
    slow_job_is_never_downed lustre /mnt/remote/0
}

@test "Lustre: locks that another client holds drain nothing, and an eviction gets its own answer" {
    start_lustre HungAction=drain
    in_guest server mount_remote lustre
    # A group lock keeps other clients from a file's data, and is never called back.
    on server "echo >/mnt/remote/0/locked; chmod 666 /mnt/remote/0/locked; python3 -c \"
import fcntl, time
file = open('/mnt/remote/0/locked', 'a')
fcntl.flock(file, fcntl.LOCK_EX)
fcntl.ioctl(file, 0x4008669e, 7)
time.sleep(900)\" >/dev/null 2>&1 &"
    wait_for 60 on server '! flock -n /mnt/remote/0/locked true'
    for user in alice bob; do job=$(OWNER=$user submit 'dd if=/dev/zero of=/mnt/remote/0/locked count=1 conv=notrunc,fsync'); done
    waiter=$(submit 'flock /mnt/remote/0/locked true')
    wait_for 60 answer_is "$job" 'has not granted a lock that another client holds'
    record lustre-lock
    submit 'dd if=/dev/zero of=/mnt/remote/0/locked bs=1M seek=64 count=1 conv=notrunc oflag=direct'
    wait_for 60 waits_in 'cl_sync_io_wait_recycle|ll_direct_IO'
    stays 45 in_service
    lacks "$waiter" hangs .jobs
    g scancel --user alice
    g scancel --user bob
    on server 'pkill -x python3'
    wait_for 120 queue_is_empty

    # The client then takes a minute to drop its pages, as one does that is stuck in its eviction.
    g 'dd if=/dev/zero of=/mnt/remote/1/data bs=1M count=4 conv=fsync; lctl set_param fail_val=60 fail_loc=0x80000417'
    on server "lctl set_param obdfilter.scratch-OST0001.evict_client=nid:10.1.0.1@tcp"
    g 'touch /mnt/remote/1/data; lfs df' || true
    wait_for 60 answer_is '' '^lustre client_at_fault: scratch-OST0001 .* has evicted this client'
    record lustre-evicted
}
