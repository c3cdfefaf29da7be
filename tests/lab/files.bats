#!/usr/bin/env bats
# The file, the lock holder and the server behind a hang, from the kernel's own structures.
load helpers

# blocker KIND:FILE...: submits a job whose threads block in those calls once /work/go exists, and prints its id.
blocker() { submit "exec lab-block $*"; }
all_ready() { equals "$(g 'cat /work/*.out | grep -cx ready')" "$1"; }
captured() { g stepfence capture --json "$@"; }
place_is() { equals "$(jq -r '[.cause, .where.mount, .where.server, .where.file] | join(" ")' <<<"$1")" "$2"; }
row() { sed -n "s/^$1  *//p" <<<"$2"; }

# bats test_tags=trixie-v2,full:bookworm-v2,full:linux510-v1
@test "jobs blocked in six kinds of call on three mounts of a silent NFS server each get their mount, server and file" {
    declare -A jobs mounts=([open]=a [stat]=b [read]=c [fault]=b [close]=c [exit]=a)
    g lab nfs_many
    for kind in "${!mounts[@]}"; do jobs[$kind]=$(blocker "$kind:/mnt/${mounts[$kind]}/secret-$kind"); done
    wait_for 120 all_ready 6
    g 'lab nfs_drop_one; touch /work/go'
    wait_for 60 blocked lab-block 6
    for kind in "${!mounts[@]}"; do
        mount=/mnt/${mounts[$kind]}
        place_is "$(captured --job "${jobs[$kind]}")" "nfs $mount 127.0.0.2 $mount/secret-$kind"
    done
    g 'head -c 1 /dev/zero >/mnt/d/healthy'

    configure MetricsFile=/var/lib/stepfence.prom
    g scancel "${jobs[exit]}"
    # Slurm 26.05 runs no hook for a cancelled task, and the watcher opens the incident.
    if slurm_is_before 26.05; then
        between "$(g lab time_hook)" 0 20
        reason_restored NFS
    fi
    wait_for 120 reason_is '^Kill task failed:NFS '
    report=$(g stepfence report "${jobs[exit]}")
    equals "$(row FILE "$report")" /mnt/a/secret-exit
    matches "$(row SERVER "$report")" '^127.0.0.2 has answered none of this node.s [0-9]+ requests in [0-9]+[sm]'
    contains "$(row NEXT "$report")" 'Check server 127.0.0.2. A reboot will not help while it is silent.'
    lacks secret node_reason
    lacks secret syslog
    lacks secret g cat /var/lib/stepfence.prom
    lacks secret as bob 'stepfence status --json'
    lacks ffff g 'cat /var/log/stepfence/*/{incident.json,report.txt}'
}

# bats test_tags=trixie-v2
@test "mkdir on one of two frozen filesystems gets its mount, and hangs that come together get a line each" {
    g 'lab second_disk; lab device; lab nfs; chmod 777 /mnt/slow'
    first=$(blocker mkdir:/mnt/frozen/new)
    second=$(blocker mkdir:/mnt/second/new)
    blocker append:/mnt/slow/log fsync:/mnt/nfs/file
    wait_for 120 all_ready 3
    g 'lab freeze; fsfreeze -f /mnt/second; lab suspend; lab nfs_drop; touch /work/go'
    wait_for 60 blocked lab-block 4
    equals "$(captured --job "$first" | jq -r .where.mount)" /mnt/frozen
    equals "$(captured --job "$second" | jq -r .where.mount)" /mnt/second

    report=$(g stepfence capture)
    for place in 'frozen filesystem on /mnt/frozen' 'frozen filesystem on /mnt/second' 'block I/O on /mnt/slow' 'NFS[a-z ]* on /mnt/nfs'; do
        equals "$(grep -cE "^(VERDICT|ALSO) .*$place" <<<"$report")" 1
    done
}

# bats test_tags=bookworm-v1,full:arm64-v2
@test "a job that waits for an inode lock names the holder, the holder's job and the device that the holder waits for" {
    g 'lab device; chmod 777 /mnt/slow; echo "<3>I/O error, dev fd0, sector 0 op 0x0:(READ)" >/dev/kmsg'
    holder=$(blocker append:/mnt/slow/log)
    wait_for 60 all_ready 1
    g 'lab suspend; touch /work/go; echo "<3>I/O error, dev dm-0, sector 8 op 0x1:(WRITE)" >/dev/kmsg'
    wait_for 60 blocked lab-block
    job=$(submit 'exec truncate -s 1 /mnt/slow/log')
    wait_for 60 blocked truncate
    g scancel "$job"
    reason_restored BLK
    equals "$(incident "$job" '.evidence.groups[0].holder | "\(.name) \(.job_id) \(.lock) \(.probably) \(.cause)"')" "lab-block $holder inode false block"
    report=$(g stepfence report "$job")
    contains "$(row VERDICT "$report")" "Waits for the lock on a file, which job $holder holds. Job $holder is stuck in block I/O on /mnt/slow (/dev/mapper/slow, suspended)."
    equals "$(row FILE "$report")" /mnt/slow/log
    matches "$(row 'HELD BY' "$report")" "^lab-block \(pid [0-9]+, job $holder\) holds the lock on a file, and waits in [a-z_]+"
    contains "$report" 'dev dm-0'
    lacks fd0 echo "$report"
    is_drained_only
    printf '# %s\n' "${report//$'\n'/$'\n# '}" >&3
}

# bats test_tags=full:trixie-v2,full:linux510-v1,full:arm64-v2
@test "a job that waits for mmap_lock names the holder, the holder's job and the frozen filesystem behind it" {
    holder=$(submit 'echo $$; exec lab-load mmlock 0 /mnt/frozen/mapped')
    wait_for 60 output_has "$holder" ready
    g 'lab freeze; touch /work/go'
    wait_for 60 blocked lab-load 2
    job=$(submit "exec cat /proc/$(job_output "$holder" | head -n 1)/cmdline")
    wait_for 60 blocked cat
    evidence=$(captured --job "$job")
    equals "$(jq -r '.groups[0].holder | "\(.name) \(.job_id) \(.lock)"' <<<"$evidence")" "lab-load $holder mmap_lock"
    place_is "$evidence" 'localfs /mnt/frozen  /mnt/frozen/mapped'
    matches "$(g stepfence capture --job "$job")" "which job $holder (probably )?holds. Job $holder is waiting in a write to a frozen filesystem"
}

# bats test_tags=full:trixie-v2,full:linux510-v1,full:arm64-v2
@test "a wait for a mutex names its holder" {
    g 'lab device; cp /bin/cat /tmp/first; cp /bin/cat /tmp/second; head -c 1 /mnt/slow/data >/dev/null; lab suspend'
    # Two readers of one open file take turns at its position.
    g 'exec 4</mnt/slow/data; for name in first second; do /tmp/$name <&4 >/dev/null 2>&1 & sleep 3; done'
    wait_for 30 blocked second
    equals "$(captured | jq -r '.groups[] | select(.name == "second") | "\(.cause) \(.holder.name) \(.holder.lock) \(.holder.job_id) \(.holder.where.file)"')" \
        'block first mutex null /mnt/slow/data'
}

# bats test_tags=full:trixie-v2,full:linux510-v1,full:arm64-v2
@test "of over 200 blocked threads of mixed kinds, at least 90% get their file and none gets a wrong one" {
    g 'lab nfs_many; lab second_disk'
    g 'for round in 1 2 3 4 5 6 7; do for mount in a b c; do
        for kind in open relative create stat read fault close fsync chmod truncate; do
            mkdir -m 777 /mnt/$mount/$kind$round; echo $kind:/mnt/$mount/$kind$round/file
        done; done >/work/$round.list
        echo create:/mnt/frozen/new$round chmod:/mnt/second/mode$round truncate:/mnt/second/size$round >>/work/$round.list
    done'
    for round in 1 2 3 4 5 6 7; do blocker "\$(cat /work/$round.list)"; done
    wait_for 240 all_ready 7
    g 'lab nfs_drop_one; lab freeze; fsfreeze -f /mnt/second; touch /work/go'
    wait_for 90 blocked lab-block 231
    g 'cat /work/*.out' | awk 'NF == 3 { print $1, $2 }' | sort >"$BATS_TEST_TMPDIR/true"
    captured | jq -r '.groups[] | select((.where.file // "") != "") | "\(.example) \(.where.file) \(.count)"' >"$BATS_TEST_TMPDIR/groups"
    # Every thread has a file of its own, so a group with a file has one thread.
    prints_nothing awk '$3 != 1' "$BATS_TEST_TMPDIR/groups"
    cut -d' ' -f1,2 "$BATS_TEST_TMPDIR/groups" | sort >"$BATS_TEST_TMPDIR/named"
    measured "$CELL: $(wc -l <"$BATS_TEST_TMPDIR/named") of $(wc -l <"$BATS_TEST_TMPDIR/true") threads got their file"
    prints_nothing comm -13 "$BATS_TEST_TMPDIR/true" "$BATS_TEST_TMPDIR/named"
    between "$(wc -l <"$BATS_TEST_TMPDIR/named")" 208 231
}

@test "a server that answers other requests is told from a silent one" {
    g 'lab nfs_many; lab second_disk; echo "/mnt/second 127.0.0.0/8(rw,fsid=9)" >>/etc/exports; exportfs -r
        mkdir /mnt/e; mount -t nfs -o vers=3,nolock,hard 127.0.0.3:/mnt/second /mnt/e'
    job=$(blocker create:/mnt/e/new)
    wait_for 60 all_ready 1
    g 'fsfreeze -f /mnt/second; touch /work/go; while sleep 0.2; do echo >/mnt/d/busy; done >/dev/null 2>&1 &'
    wait_for 60 blocked lab-block
    report=$(g stepfence capture --job "$job")
    matches "$(row SERVER "$report")" '^127.0.0.3 answers, but has '
    contains "$(row NEXT "$report")" 'It answers without doing the work'
}

without_kernel_says() {
    contains "$(g stepfence doctor --json | jq -r '.checks[] | select(.name == "kernel").text')" "$1"
    evidence=$(captured --job "$job")
    contains "$(jq -r '.missing[]' <<<"$evidence")" "$1"
    place_is "$evidence" 'nfs /mnt/nfs 127.0.0.1 /mnt/nfs/file'
}

@test "with ReadKernel=no, without BTF and under lockdown, a report still has what /proc shows and says what is missing" {
    g lab nfs
    job=$(blocker fsync:/mnt/nfs/file)
    wait_for 60 all_ready 1
    g 'lab nfs_drop; touch /work/go'
    wait_for 60 blocked lab-block
    configure ReadKernel=no
    without_kernel_says ReadKernel=no
    g 'rm /etc/slurm/stepfence.conf; mount -t tmpfs none /sys/kernel/btf'
    without_kernel_says 'no type information'
    g 'umount /sys/kernel/btf; echo integrity >/sys/kernel/security/lockdown'
    equals "$(captured --job "$job" | jq -c .missing)" '[]'
    g 'echo confidentiality >/sys/kernel/security/lockdown'
    without_kernel_says lockdown=confidentiality
}
