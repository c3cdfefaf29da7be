#!/usr/bin/env bats
# What we ship beside the programs.
load helpers

TOP=$BATS_TEST_DIRNAME/../..

@test "the alert rules fire when they should" {
    promtool test rules "$BATS_TEST_DIRNAME/alerts.yml"
}

@test "the example configuration is sound, and every key and command is in the manual" {
    stepfence config "$TOP/etc/stepfence.conf" >settings
    while IFS='=' read -r key _; do
        contains "$(<"$TOP/docs/configuration.md")" "\`$key\`"
        contains "$(<"$TOP/man/stepfence.conf.5")" "$key"
    done <settings
    for program in stepfence stepfence-jobacct; do
        for command in $($program --help | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
            contains "$(<"$TOP/man/$program.1")" ".B $command"
        done
    done
}

@test "the manual's table of causes is the one that the descriptors give" {
    "$BUILD/document-causes" <"$TOP/docs/causes.md" >causes.md
    contains "$(<causes.md)" '| `LUS` | `lustre` |'
    diff "$TOP/docs/causes.md" causes.md
}

@test "completion offers commands and their options" {
    # shellcheck source=etc/completion/stepfence
    . "$TOP/etc/completion/stepfence"
    COMP_WORDS=(stepfence ex) COMP_CWORD=1
    _stepfence stepfence ex stepfence
    equals "${COMPREPLY[*]}" explain
    COMP_WORDS=(stepfence capture --cg) COMP_CWORD=2
    _stepfence stepfence --cg capture
    equals "${COMPREPLY[*]}" --cgroup
}

@test "each place that offers sshd's drop-in gives the label that SELinux needs" {
    for text in "$(<"$TOP/etc/sshd-subreaper.conf")" "$(<"$TOP/man/stepfence-subreaper.8")" "$(<"$TOP/docs/install.md")" \
        "$("$BUILD/stepfence-subreaper" --help)"; do
        contains "$text" SELinux
        contains "$text" sshd_exec_t
    done
}
