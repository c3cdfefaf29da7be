#!/usr/bin/env bats
# stepfence as users get it, built outside the checkout, in a guest that has never had it. package.bats has the deb.
load helpers

setup() {
    [[ -z ${LAB_SLURM-} ]] || skip "these builds are for Debian's own Slurm"
    folder=/build/installed-$BATS_SUITE_TEST_NUMBER
    outside=$(cell_image)/root$folder
    rm -rf "$outside"
    mkdir -p "$outside/source"
}

installs_and_passes() {
    (quietly "$outside/build.log" in_root "${CELL%-*}" bash /src/tests/lab/guest/release "$folder")
    start_with_tree "$outside/stage"
    passes_selftest
    rm -r "$outside"
}

@test "installed from the tarball, selftest passes" {
    (quietly "$outside/dist.log" build_in "$outside/dist" dist)
    tar -C "$outside/source" --strip-components=1 -xf "$outside"/dist/stepfence-*.tar.gz
    installs_and_passes
}

@test "installed from a clone, selftest passes" {
    git -C "$TOP" rev-parse HEAD >/dev/null || skip 'this is no git repository'
    git clone -q "file://$TOP" "$outside/source"
    (quietly "$outside/autogen.log" "$outside/source/autogen.sh")
    installs_and_passes
}
