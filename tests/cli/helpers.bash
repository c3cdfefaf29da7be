# shellcheck shell=bash
# The programs of the build in $BUILD, on files that each test writes.
# shellcheck source=tests/assertions.bash
. "$BATS_TEST_DIRNAME/../assertions.bash"
bats_require_minimum_version 1.5.0

setup() {
    PATH=${BUILD:?name the build folder in BUILD}:$PATH
    cd "$BATS_TEST_TMPDIR" || return
}
