#!/usr/bin/env bats
# The checks that the other tests rest on.
load helpers

@test "a check for absent text fails when its command fails" {
    lacks fatal echo well
    run -1 lacks fatal echo fatal error
    run -1 lacks fatal false
    prints_nothing true
    run -1 prints_nothing echo word
    run -1 prints_nothing false
}
