#!/usr/bin/env bats
load helpers

# incident JOB DATE BOOT UPTIME
incident() {
    mkdir -p "reports/$2-$1"
    jq --arg host "$HOSTNAME" --argjson job "$1" --argjson date "$2" --arg boot "$3" --argjson uptime "$4" \
        '.id = "\($date)-\($job)" | .host = $host | .job_id = $job | .opened = $date | .boot_id = $boot | .working.opened_uptime = $uptime' \
        "$BATS_TEST_DIRNAME/../fixtures/0.3.0/reports/20261229T205752-2/incident.json" >"reports/$2-$1/incident.json"
}

last_job() { stepfence report --json --dir reports last | jq .job_id; }

@test "the last incident is the newest, even after the clock has been set back" {
    incident 1 1800000000 earlier-boot 100
    incident 2 1700000000 earlier-boot 200
    equals "$(last_job)" 2
    incident 3 1600000000 "$(</proc/sys/kernel/random/boot_id)" 50
    equals "$(last_job)" 3
    incident 4 1500000000 "$(</proc/sys/kernel/random/boot_id)" 60
    equals "$(last_job)" 4
}

@test "report prints through a pipe that closes early, and with a stream closed" {
    incident 1 1800000000 earlier-boot 100
    equals "$(stepfence report --json --dir reports last 2>&- | jq .job_id)" 1
    equals "$(stepfence report --json --dir reports last 2>errors | head -c 1)" '{'
    prints_nothing cat errors
    run -1 bash -c 'stepfence report --json --dir reports last >&-'
}
