#!/usr/bin/env bats
# The ways in which sites start slurmd, and the places where they keep Slurm.
load helpers

# caps_and_fences [COMMAND PREFIX]: the prefix runs a command where slurmd runs.
caps_and_fences() {
    capped=$(submit 'lab-load threads 100' --max-pids=50)
    wait_for 90 output_has "$capped" 'reached its limit of 50'
    between "$(got "$capped" threads)" 42 49
    doctor_sees plugstack pass 'slurmd has loaded the plugin' "${1-}"
    doctor_sees watcher pass 'a watcher runs' "${1-}"
    g scancel "$capped"
    job=$(stuck_job)
    g scancel "$job"
    wait_for 120 is_down
    wait_for 90 reason_is "^Kill task failed:FS job=$job.batch 1 task in percpu_rwsem_wait "
    wait_for 60 g "${1-} sh -c 'grep -q mnt_want_write /var/log/stepfence/*-$job/threads.txt'"
}

# bats test_tags=bookworm-v2
@test "with a FIFO in place of libslurm, the hook saves its evidence and returns within 20 s, and Slurm drains the node" {
    job=$(submit 'echo started; lab-strand /work/go')
    wait_for 60 output_has "$job" started
    g 'lab freeze; lab hang_libslurm; touch /work/go'
    seconds=$(g lab time_hook)
    measured "$CELL: the hook ran for $seconds s"
    between "$seconds" 1 20
    contains "$(incident_file "$job" threads.txt)" percpu_rwsem_wait
    wait_for 60 reason_is '^Kill task failed'
    is_drained_only
    g lab free_libslurm
    wait_for 150 reason_is "^Kill task failed:FS job=$job"
}

# bats test_tags=full:bookworm-v1
@test "slurmd without -D has a watcher" {
    g lab slurmd_in_background
    stays 12 g pgrep -x stepfence-watch
    caps_and_fences
}

# bats test_tags=full:bookworm-v2
@test "slurmd in a chroot has a watcher in its own root" {
    g lab slurmd_in_chroot
    stays 12 g pgrep -x stepfence-watch
    equals "$(g 'readlink /proc/$(pgrep -ox stepfence-watch)/root')" /chroot
    caps_and_fences 'chroot /chroot'
    g test ! -e /run/stepfence
}

@test "slurmd in a container with no systemd and no syslog has a cap, a fence and a log" {
    slurm_since 23.02
    g lab slurmd_in_container
    doctor_sees pids pass 'cgroup v2, in /sys/fs/cgroup/system.slice/' 'lab inside'
    doctor_sees log warn 'nothing listens on /dev/log' 'lab inside'
    caps_and_fences 'lab inside'
    matches "$(g lab inside cat /run/stepfence/log)" "Z stepfence\[[0-9]+\]: job $capped .*cap.*job $job"
    lacks "job $job" syslog
}

@test "in a container that was given no pids controller, doctor fails, the log says so, and jobs run" {
    g lab slurmd_in_container without_pids
    doctor_sees pids fail 'the pids controller is not available' 'lab inside'
    contains "$(as alice 'LOAD_EXIT=1 srun --max-pids=50 lab-load threads 100')" 'threads got 100'
    contains "$(slurmd_log)" 'the pids controller is not available'
    g "timeout 30 sh -c 'cd /sys/fs/cgroup/pods/slurmd/system.slice; for scope in *.scope; do echo 1 >\$scope/cgroup.kill
        until find \$scope -depth -type d -exec rmdir {} +; do sleep 1; done; done'"
    doctor_sees pids fail 'the pids controller is not available in /sys/fs/cgroup,' 'lab inside'
}

# bats test_tags=full:trixie-v2,full:bookworm-v2
@test "configless Slurm takes its keys from plugstack.conf, and caps and fences" {
    g "echo 'optional stepfence.so PidsBase=777' >/etc/slurm/plugstack.conf; lab configless"
    matches "$(g stepfence config)" 'PidsBase=777 +# from plugstack.conf'
    caps_and_fences
}

@test "with CpuSpecList the watcher stays on slurmd's CPU" {
    g 'echo on >/sys/devices/system/cpu/smt/control'
    g "sed -i 's/CPUs=16 Sockets=1 CoresPerSocket=16 ThreadsPerCore=1/CPUs=2 Sockets=1 CoresPerSocket=2 ThreadsPerCore=1 CpuSpecList=1/' /etc/slurm/slurm.conf
        sed -i 's/ConstrainCores=no/ConstrainCores=yes/' /etc/slurm/cgroup.conf; pkill stepfence-; lab restart"
    runs_on() { equals "$(g "sed -n 's/^Cpus_allowed_list:\s*//p' /proc/\$(pgrep -ox $1)/status")" "$2"; }
    # In this guest, Slurm's CPU 1 is the kernel's CPU 0.
    wait_for 30 runs_on slurmd 0
    wait_for 30 runs_on stepfence-watch 0
}

# bats test_tags=full:trixie-v2,full:linux510-v1
@test "a job's record says whether the kernel has pids.peak" {
    as alice 'LOAD_EXIT=1 srun lab-load threads 20'
    wait_for 60 g "grep -q '\"uid\":1000' /var/log/stepfence/jobs/*.jsonl"
    [[ $CELL == linux510-* ]] && sampled=true || sampled=false
    equals "$(g 'cat /var/log/stepfence/jobs/*.jsonl' | jq 'select(.uid == 1000) | .pids_peak_sampled')" "$sampled"
}

@test "after Slurm has moved to another folder, the libslurm beside the running slurmd is used" {
    [[ -z ${LAB_SLURM-} ]] || skip "this moves Debian's own Slurm"
    g 'mkdir -p /opt/slurm/next/{sbin,lib}; cp /usr/sbin/slurmd /opt/slurm/next/sbin; mv /usr/lib/*/libslurm.so* /opt/slurm/next/lib'
    g lab slurmd_from /opt/slurm/next
    downed_for_stuck_job
}
