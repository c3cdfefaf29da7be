# shellcheck shell=bash
# Lab guests: start one from a saved state, talk to it, save it, stop it.
# CELL names the guest's kind, and GUEST is the folder that holds its disk overlay, sockets and logs.

# shellcheck disable=SC2034
CELLS=(trixie-v2 bookworm-v2 bookworm-v1 linux510-v1 servers-v2 ranks-v2 selinux-v2 arm64-v2)

# shellcheck disable=SC2153
cell_image() { image_dir "${CELL%-*}"; }

# KVM needs the CPU's help as well as the device file.
accelerator() {
    if [[ $CELL != arm64-* && -w /dev/kvm && -z ${STEPFENCE_NO_KVM-} ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
        echo kvm
    else
        echo tcg,thread=single
    fi
}

# Emulation slows some work far more than other work, and the kernel's timers not at all. For measuring, LAB_COUNTED
# makes each instruction take one nanosecond of the guest's time, whatever it costs the host.
clock_options() { [[ -z ${LAB_COUNTED-} || $(accelerator) == kvm ]] || printf '%s\n' -icount shift=0; }

guest_alive() { [[ -s ${GUEST-}/pid ]] && kill -0 "$(<"$GUEST/pid")" 2>/dev/null; }

# guest_monitor COMMAND: asks QEMU, and prints its answer.
guest_monitor() {
    printf '{"execute":"qmp_capabilities"}{"execute":"human-monitor-command","arguments":{"command-line":"%s"}}' "$1" |
        socat -t 0.3 - "UNIX-CONNECT:$GUEST/monitor"
}

guest_ssh() {
    ssh -F /dev/null -i "$(cell_image)/key" -p "$(<"$GUEST/port")" -o BatchMode=yes -o LogLevel=ERROR \
        -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o KexAlgorithms=curve25519-sha256 \
        -o ControlPath="$GUEST/ssh" -o ConnectTimeout=30 -l root 127.0.0.1 "$@"
}

# Prints the QEMU for the cell, and its options. Like Grace and Graviton 3, the Arm CPU signs return addresses.
machine() {
    if [[ $CELL == arm64-* ]]; then
        echo qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on,sve=off -smp 1
    else
        echo qemu-system-x86_64 -cpu Nehalem -smp 2,threads=2
    fi
}

# guest_launch BACKING FORMAT [QEMU OPTION...]
# The second hardware thread stays offline until a scenario wants it. eth1 leads to a hub, to which options can add sockets.
# By default a restored guest announces itself to the network, which nothing needs and in which Linux can panic.
guest_launch() {
    local root clock qemu command_line='root=/dev/vda rw loglevel=4 net.ifnames=0 mitigations=off nosmt'
    root=$(cell_image)/root
    command_line+=' nowatchdog tsc=reliable no_timer_check cryptomgr.notests log_buf_len=2M'
    [[ $CELL == arm64-* ]] || command_line+=' console=ttyS0'
    [[ $CELL != *-v1 ]] || command_line+=' systemd.unified_cgroup_hierarchy=0'
    [[ $CELL != selinux-* ]] || command_line+=' security=selinux'
    mkdir -p "$GUEST"
    qemu-img create -q -f qcow2 -b "$1" -F "$2" "$GUEST/disk.qcow2"
    shift 2
    mapfile -t clock < <(clock_options)
    read -ra qemu < <(machine)
    "${qemu[@]}" -accel "$(accelerator)" "${clock[@]}" -m "${LAB_MEGABYTES:-1536}" -nodefaults -display none \
        -kernel "$root/vmlinuz" -initrd "$root/initrd.img" -append "$command_line" -rtc clock=vm \
        -drive "file=$GUEST/disk.qcow2,if=virtio,cache=unsafe" -device virtio-rng-pci -global virtio-net-pci.guest_announce=off \
        -nic user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:0-:22 -nic hubport,model=virtio-net-pci,hubid=0 \
        -serial "file:$GUEST/serial.log" -qmp "unix:$GUEST/monitor,server,nowait" \
        -pidfile "$GUEST/pid" -daemonize "$@" </dev/null >"$GUEST/qemu.log" 2>&1 3>&- 9>&- ||
        die "QEMU did not start: $(<"$GUEST/qemu.log")"
}

# Waits for ssh, and leaves one shared connection open.
guest_connect() {
    local deadline=$((SECONDS + 400))
    : >"$GUEST/port"
    while ((SECONDS < deadline)); do
        if ! guest_alive || grep -q 'Kernel panic' "$GUEST/serial.log"; then
            tail -n 30 "$GUEST/serial.log" "$GUEST/qemu.log" >&2
            die "the $CELL guest died"
        fi
        [[ -s $GUEST/port ]] ||
            guest_monitor 'info usernet' | sed -nE 's/.*HOST_FORWARD\] +[0-9]+ +127.0.0.1 +([0-9]+).*/\1/p' >"$GUEST/port"
        [[ -s $GUEST/port ]] && guest_monitor 'info status' | grep -q running &&
            guest_ssh -fNM </dev/null >/dev/null 2>"$GUEST/ssh.log" 3>&- 9>&- && return
        sleep 0.5
    done
    tail -n 30 "$GUEST/serial.log" "$GUEST/ssh.log" >&2
    die "the $CELL guest did not answer"
}

# guest_restore SAVED [QEMU OPTION...]: starts a guest where guest_save left the one in that folder.
guest_restore() {
    guest_launch "$1/disk.qcow2" qcow2 -incoming "exec:cat '$1/memory'" "${@:2}"
    guest_connect
}

# As a power cycle would.
guest_reset() {
    guest_ssh -O exit 2>/dev/null
    guest_monitor system_reset >/dev/null
    guest_connect
}

guest_save() {
    local deadline=$((SECONDS + 180))
    guest_ssh 'sync'
    guest_ssh -O exit 2>/dev/null
    guest_monitor 'migrate_set_parameter max-bandwidth 10G' >/dev/null
    guest_monitor "migrate -d \\\"exec:cat >'$GUEST/memory'\\\"" >/dev/null
    until guest_monitor 'info migrate' | grep -qi 'status:.\{1,8\}completed'; do
        ((SECONDS < deadline)) || die "the $CELL guest could not be saved"
        sleep 0.5
    done
    guest_stop
    touch "$GUEST/saved"
}

guest_stop() {
    guest_alive || return 0
    local pid
    pid=$(<"$GUEST/pid")
    kill "$pid"
    timeout 10 tail --pid="$pid" -s 0.1 -f /dev/null || kill -9 "$pid" 2>/dev/null || true
}

# The cached state of a cell just after boot. It holds for one QEMU, accelerator and version of this file.
booted_dir() {
    local recipe qemu
    read -r qemu _ < <(machine)
    recipe=$({ "$qemu" --version; accelerator; clock_options; echo "${LAB_MEGABYTES-}"; declare -f machine guest_launch; } | sha256sum)
    echo "$(cell_image)/$CELL-${recipe:0:10}"
}

# cell_build WORK: brings the cell's cached image, build and booted guest up to date, and packs the build as WORK/CELL.tar.
cell_build() (
    local booted
    trap guest_stop EXIT
    mkdir -p "$CACHE"
    exec 9>"$CACHE/${CELL%-*}.lock"
    flock 9
    image_ensure "${CELL%-*}"
    image_build "${CELL%-*}" "$1/$CELL.tar"
    booted=$(booted_dir)
    exec 9>"$CACHE/$CELL.lock"
    flock 9
    if [[ ! -e $booted/saved ]]; then
        say "booting $CELL, once (a minute or two without KVM)"
        GUEST=$1/$CELL-boot
        guest_launch "$(cell_image)/disk.img" raw
        guest_connect
        guest_ssh 'systemctl is-system-running --wait >/dev/null; modprobe -a loop dm_mod fuse nfsd nfsv4 nf_tables'
        guest_save
        rm -rf "$booted"
        mv "$GUEST" "$booted"
    fi
)

# cell_prepare WORK: leaves in WORK/CELL a saved guest with this checkout installed and Slurm running.
cell_prepare() (
    cell_build "$1"
    trap guest_stop EXIT
    say "starting Slurm in $CELL"
    GUEST=$1/$CELL
    guest_restore "$(booted_dir)"
    guest_ssh "date -s @$(date +%s) >/dev/null; tar -C / --keep-directory-symlink -xmf - && lab install" <"$1/$CELL.tar"
    guest_save
)
