# shellcheck shell=bash
# Paths and messages that every script shares.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${STEPFENCE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/stepfence}
export TOP CACHE

say() { printf '== %s\n' "$*" >&2; }

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

# quietly LOG COMMAND...: shows the command's output only if it fails.
quietly() {
    local log=$1
    shift
    "$@" >"$log" 2>&1 && return
    tail -n 60 "$log" >&2
    die "'$1' failed; all of its output is in $log"
}

# Generates configure when it is missing or older than its inputs.
ensure_configure() {
    [[ -x $TOP/configure && -z $(find "$TOP" \( -name '*.ac' -o -name '*.am' -o -name 'sf_*.m4' \) \
        -newer "$TOP/Makefile.in" -print -quit) ]] && return
    mkdir -p "$CACHE"
    quietly "$CACHE/autogen.log" "$TOP/autogen.sh"
}

# build_in DIR [CONFIGURE OPTION...] [TARGET...]: an out-of-tree build, with warnings as errors.
build_in() (
    local dir=$1 options=()
    shift
    while [[ ${1-} == --* || ${1-} == *=* ]]; do
        options+=("$1")
        shift
    done
    mkdir -p "$dir" && cd "$dir" || exit
    [[ -e Makefile ]] || "$TOP/configure" -q --enable-werror "${options[@]}" || exit
    make -s -j"$(nproc)" "$@"
)
