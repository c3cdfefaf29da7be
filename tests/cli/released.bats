#!/usr/bin/env bats
# What 0.2.0 and 0.3.0 wrote in a lab guest must open whole in every later release.
load helpers

OLD=$BATS_TEST_DIRNAME/../fixtures/0.2.0
NEWER=$BATS_TEST_DIRNAME/../fixtures/0.3.0

@test "an incident of 0.2.0 or 0.3.0 keeps every field, and reads as it did" {
    for folder in {"$OLD","$NEWER"}/reports/2*; do
        stepfence report --json "$folder" >now.json
        equals "$(jq -c --slurpfile now now.json 'del(.working) as $old | $old | [paths(type != "object" and type != "array")] |
            map(select(. as $path | ($old | getpath($path)) != ($now[0] | getpath($path))))' "$folder/incident.json")" '[]'
        # The STATUS of an open incident depends on the time.
        equals "$(stepfence report --stacks "$folder" | grep -v '^STATUS  *Still\|^FILES')" \
            "$(grep -v '^STATUS  *Still' "$folder/report.txt")"
    done
    equals "$(stepfence summary --json "$OLD/reports" | jq -c '[.events[].cause] + .skipped | sort')" '["localfs","nfs"]'
}

@test "the job records and the sweep of 0.2.0 are read whole" {
    run -0 --separate-stderr stepfence advise --json "$OLD/reports"
    equals "$(jq -c '[.jobs, .damaged_records, .exits]' <<<"$output")" '[4,0,3]'
    equals "$(stepfence-jobacct show --json "$OLD/sweep.json" | jq -S .)" "$(jq -S . "$OLD/sweep.json")"
}

@test "the job records of 0.3.0 are read whole" {
    run -0 --separate-stderr stepfence advise --json "$NEWER/reports"
    equals "$(jq -c '[.jobs, .damaged_records]' <<<"$output")" "[$(wc -l <"$NEWER/reports/jobs/lab.jsonl"),0]"
}

@test "the configurations that 0.2.0 and 0.3.0 printed are read with every value" {
    for folder in "$OLD" "$NEWER"; do
        stepfence config "$folder/stepfence.conf" | sed 's/ *#.*//' >now
        run -1 grep -vxFf now "$folder/stepfence.conf"
    done
}

@test "the sweep of 0.3.0 is read whole" {
    run -0 --separate-stderr stepfence-jobacct show --json "$NEWER/sweep.json"
    equals "$(jq -S . <<<"$output")" "$(jq -S . "$NEWER/sweep.json")"
}
