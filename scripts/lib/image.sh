# shellcheck shell=bash
# The lab's Debian roots and disks, and builds of stepfence inside those roots.

GUEST_PACKAGES=(
    systemd-sysv dbus udev kmod iproute2 procps e2fsprogs
    slurmd slurmctld slurm-client libpam-slurm-adopt munge openssh-server
    dmsetup nfs-kernel-server nftables parallel jq python3 slurmdbd mariadb-server fuse3 sshfs squashfuse squashfs-tools
    gcc libc6-dev make pkg-config libslurm-dev libcgroup-dev libhwloc-dev libjson-c-dev libbpf-dev libdw-dev libpam0g-dev debhelper
)

# The image "linux510" is Debian 12 on Debian 11's kernel. It has Open MPI, which the core has no use for.
# Every other image that is not named for a suite is Debian 13.
guest_packages() {
    case $1 in
    linux510) echo "linux-image-amd64/bullseye ${GUEST_PACKAGES[*]} python3-mpi4py libpmix-dev" ;;
    servers) echo "linux-image-amd64 ${GUEST_PACKAGES[*]} samba cifs-utils ceph-mon ceph-osd ceph-mds autofs" ;;
    ranks) echo "linux-image-amd64 ${GUEST_PACKAGES[*]} libopenmpi-dev libpmix-dev libmpich-dev python3-torch elfutils" ;;
    selinux) echo "linux-image-amd64 ${GUEST_PACKAGES[*]} selinux-policy-default policycoreutils auditd" ;;
    arm64) echo "linux-image-arm64 ${GUEST_PACKAGES[*]}" ;;
    *) echo "linux-image-amd64 ${GUEST_PACKAGES[*]}" ;;
    esac
}

# with_emulator SUITE COMMAND...: lets the command run that image's programs. Since Linux 6.7 a user namespace has its own
# binfmt_misc, so the host's stays as it is. The namespace maps each id to itself.
with_emulator() {
    local holder parent=$BASHPID status=0
    [[ $1 == arm64 ]] || { "${@:2}"; return; }
    unshare --user tail --pid="$parent" -f /dev/null >/dev/null 2>&1 9>&- &
    holder=$!
    while [[ /proc/$holder/ns/user -ef /proc/self/ns/user ]]; do sleep 0.1; done
    echo '0 0 65536' | tee "/proc/$holder"/{u,g}id_map >/dev/null
    QEMU_CPU=cortex-a72 nsenter --target "$holder" --user unshare --mount bash -ec '
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
        exec "$@"' - "${@:2}" || status=$?
    kill "$holder"
    return "$status"
}

# The folder's name follows the recipe, so a changed recipe builds a new image.
image_dir() {
    local recipe files=("$TOP/tests/lab/guest/prepare-image")
    [[ $1 != selinux ]] || files+=("$TOP"/tests/lab/guest/{prepare-selinux,lab.cil} "$TOP/etc/stepfence.cil")
    recipe=$({ guest_packages "$1"; cat "${files[@]}"; } | sha256sum)
    echo "$CACHE/$1-${recipe:0:10}"
}

# in_root SUITE COMMAND...: runs in that root without a guest, with the checkout at /src.
# The mounts are private to the command, so none outlives it.
in_root() {
    local root suite=$1
    root=$(image_dir "$suite")/root
    shift
    with_emulator "$suite" unshare --mount --pid --fork --kill-child bash -ec '
        mount -t proc proc "$1/proc"
        mount --rbind /dev "$1/dev"
        mount --rbind /sys "$1/sys"
        mount --bind -o ro "$TOP" "$1/src"
        if [[ -n ${LAB_SLURM-} ]]; then
            mkdir -p "$1$LAB_SLURM"
            mount --bind -o ro "$LAB_SLURM" "$1$LAB_SLURM"
        fi
        root=$1
        shift
        exec chroot "$root" env -i PATH=/usr/sbin:/usr/bin HOME=/root ${QEMU_CPU:+QEMU_CPU=$QEMU_CPU} "$@"' - "$root" "$@"
}

image_ensure() {
    local suite=$1 debian=$1 dir packages options=()
    dir=$(image_dir "$suite")
    [[ -e $dir/disk.img ]] && return
    say "building the $suite image, once (a few minutes)"
    rm -rf --one-file-system "$dir"
    mkdir -p "$dir"
    packages=$(guest_packages "$suite" | tr ' ' ,)
    [[ $suite != @(servers|ranks|selinux|arm64) ]] || debian=trixie
    [[ $suite != arm64 ]] || options=(--architectures=arm64 --skip=check/qemu)
    if [[ $suite == linux510 ]]; then
        debian=bookworm
        options=(--setup-hook='sed -i "/ bookworm main/{p; s/ bookworm / bullseye /}" "$1/etc/apt/sources.list"')
    fi
    quietly "$dir/bootstrap.log" with_emulator "$suite" unshare --mount mmdebstrap --variant=apt --include="$packages" \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        --dpkgopt=force-unsafe-io "${options[@]}" "$debian" "$dir/root" ${STEPFENCE_MIRROR:+"$STEPFENCE_MIRROR"}
    mkdir -p "$dir/root/src"
    ssh-keygen -q -t ed25519 -N '' -C stepfence-lab -f "$dir/key"
    cp "$dir/key.pub" "$dir/root/root/lab.pub"
    quietly "$dir/prepare.log" in_root "$suite" bash /src/tests/lab/guest/prepare-image
    [[ $suite != selinux ]] || quietly "$dir/selinux.log" in_root "$suite" bash /src/tests/lab/guest/prepare-selinux
    quietly "$dir/mkfs.log" mkfs.ext4 -q -d "$dir/root" "$dir/disk.part" 6G
    mv "$dir/disk.part" "$dir/disk.img"
}

# image_build SUITE TARBALL: compiles the checkout against that root's Slurm and packs what a guest needs.
image_build() {
    local suite=$1 dir
    dir=$(image_dir "$suite")
    quietly "$dir/build.log" in_root "$suite" bash /src/tests/lab/guest/build "$TOP" "${LAB_SLURM-}"
    tar -C "$dir/root/stage" -cf "$2" .
}
