# shellcheck shell=bash
# The lab's Debian roots and disks, and builds of stepfence inside those roots.

GUEST_PACKAGES=(
    systemd-sysv dbus udev kmod iproute2 procps e2fsprogs
    slurmd slurmctld slurm-client libpam-slurm-adopt munge openssh-server
    dmsetup nfs-kernel-server nftables parallel jq python3 slurmdbd mariadb-server fuse3 sshfs squashfuse squashfs-tools
    gcc libc6-dev make pkg-config libslurm-dev libcgroup-dev libhwloc-dev libjson-c-dev libbpf-dev libdw-dev libpam0g-dev debhelper
)

# The image "linux510" is Debian 12 on Debian 11's kernel. It alone holds Open MPI, which the core has no use for.
# The image "servers" is Debian 13 with more file servers, and "ranks" is Debian 13 with Open MPI, MPICH and PyTorch.
guest_packages() {
    if [[ $1 == linux510 ]]; then
        echo "linux-image-amd64/bullseye ${GUEST_PACKAGES[*]} python3-mpi4py libpmix-dev"
    elif [[ $1 == servers ]]; then
        echo "linux-image-amd64 ${GUEST_PACKAGES[*]} samba cifs-utils ceph-mon ceph-osd ceph-mds autofs"
    elif [[ $1 == ranks ]]; then
        echo "linux-image-amd64 ${GUEST_PACKAGES[*]} libopenmpi-dev libpmix-dev libmpich-dev python3-torch elfutils"
    else
        echo "linux-image-amd64 ${GUEST_PACKAGES[*]}"
    fi
}

# The folder's name follows the recipe, so a changed recipe builds a new image.
image_dir() {
    local recipe
    recipe=$({ guest_packages "$1"; cat "$TOP/tests/lab/guest/prepare-image"; } | sha256sum)
    echo "$CACHE/$1-${recipe:0:10}"
}

# in_root SUITE COMMAND...: runs at native speed in that root, with the checkout at /src.
# The mounts are private to the command, so none outlives it.
in_root() {
    local root
    root=$(image_dir "$1")/root
    shift
    unshare --mount --pid --fork --kill-child bash -ec '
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
        exec chroot "$root" env -i PATH=/usr/sbin:/usr/bin HOME=/root "$@"' - "$root" "$@"
}

image_ensure() {
    local suite=$1 debian=$1 dir packages options=()
    dir=$(image_dir "$suite")
    [[ -e $dir/disk.img ]] && return
    say "building the $suite image, once (a few minutes)"
    rm -rf --one-file-system "$dir"
    mkdir -p "$dir"
    packages=$(guest_packages "$suite" | tr ' ' ,)
    [[ $suite != @(servers|ranks) ]] || debian=trixie
    if [[ $suite == linux510 ]]; then
        debian=bookworm
        options=(--setup-hook='sed -i "/ bookworm main/{p; s/ bookworm / bullseye /}" "$1/etc/apt/sources.list"')
    fi
    quietly "$dir/bootstrap.log" unshare --mount mmdebstrap --variant=apt --include="$packages" \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        --dpkgopt=force-unsafe-io "${options[@]}" "$debian" "$dir/root" ${STEPFENCE_MIRROR:+"$STEPFENCE_MIRROR"}
    mkdir -p "$dir/root/src"
    ssh-keygen -q -t ed25519 -N '' -C stepfence-lab -f "$dir/key"
    cp "$dir/key.pub" "$dir/root/root/lab.pub"
    quietly "$dir/prepare.log" in_root "$suite" bash /src/tests/lab/guest/prepare-image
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
