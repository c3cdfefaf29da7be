# shellcheck shell=bash
# Checks that say what they saw when they fail.

complain() {
    printf 'expected %s\ngot: %s\n' "$1" "$2" >&2
    return 1
}

equals() { [[ $1 == "$2" ]] || complain "\"$2\"" "$1"; }
contains() { [[ $1 == *"$2"* ]] || complain "text with \"$2\"" "$1"; }
matches() { [[ $1 =~ $2 ]] || complain "a match for $2" "$1"; }
between() { [[ $1 =~ ^[0-9]+$ && $1 -ge $2 && $1 -le $3 ]] || complain "a number from $2 to $3" "$1"; }

# A command that fails prints nothing, so these two run the command themselves and require it to succeed.

# lacks TEXT COMMAND...
lacks() {
    local printed
    printed=$("${@:2}") || complain "'${*:2}' to succeed" "status $?" || return
    [[ $printed != *"$1"* ]] || complain "text without \"$1\"" "$printed"
}

# prints_nothing COMMAND...
prints_nothing() {
    local printed
    printed=$("$@") || complain "'$*' to succeed" "status $?" || return
    equals "$printed" ''
}

# Shows a measured figure among the results.
measured() { echo "# $*" >&3; }
