#!/usr/bin/env bats
# The NotifyProgram examples, against stand-ins on the loopback. tests/fixtures/events holds what a lab node sent.
load helpers

TOP=$BATS_TEST_DIRNAME/../..
export no_proxy=127.0.0.1

# serve smtp|http: sets port.
serve() {
    socat -d -d TCP4-LISTEN:0,bind=127.0.0.1,fork "EXEC:$TOP/tests/doubles/server $1 $PWD/got" 2>socat.log 3>&- &
    server=$!
    until port=$(grep -oP 'listening on.*:\K[0-9]+$' socat.log); do
        kill -0 "$server"
        sleep 0.1
    done
}

teardown() { [[ -z ${server-} ]] || kill "$server"; }

# event NAME [JQ-FILTER]
event() { jq -c "select(.event == \"$1\") | ${2:-.}" "$TOP/tests/fixtures/events/hung-mount.jsonl"; }

@test "the mail example sends the report, a hung mount, and the owner's words, and passes over other findings" {
    serve smtp
    export RELAY=smtp://127.0.0.1:$port FROM=node@example.org TO=admins@example.org
    event finding '.kind = "fanout"' | "$TOP/etc/notify-mail"
    [ ! -e got ]
    event finding | "$TOP/etc/notify-mail"
    contains "$(<got)" $'Subject: stepfence: lab: hung mount or device (nfs)\n\njob 2 hung in NFS on /mnt/nfs'
    event incident_opened '.uid = 1 | .report += [".", "$(touch run)"]' | OWNER_DOMAIN=example.org "$TOP/etc/notify-mail"
    contains "$(<got)" 'RCPT TO:<admins@example.org>'
    contains "$(<got)" 'Subject: stepfence: lab: incident opened (nfs, 20'
    contains "$(<got)" $'\nNEXT       Check server 127.0.0.1.'
    contains "$(<got)" $'\n..\n$(touch run)'
    contains "$(<got)" "RCPT TO:<$(id -nu 1)@example.org>"
    contains "$(<got)" "not your job's."
}

@test "the webhook example posts the report as text that mentions nobody, and fails if the post does" {
    serve http
    export URL_FILE=$PWD/url
    echo "http://127.0.0.1:$port/hook" >url
    event incident_opened '.report += ["``` <!channel> @all"]' | "$TOP/etc/notify-webhook"
    equals "$(jq -c '[.event, .node, .cause, .evidence]' got)" '["incident_opened","lab","nfs",null]'
    contains "$(jq -r .text got)" $'\nVERDICT    '
    contains "$(jq -r .text got)" '??? &lt;!channel> ?all'
    rm got
    event finding | "$TOP/etc/notify-webhook"
    contains "$(jq -r .text got)" 'job 2 hung in NFS on /mnt/nfs'
    echo "http://127.0.0.1:$port/gone" >url
    run -22 "$TOP/etc/notify-webhook" < <(event finding)
}

@test "both examples pass on each DOWN, reboot, resume and refused resume" {
    local actions=$TOP/tests/fixtures/events/actions.jsonl event
    { cat "$actions"; jq -c 'select(.event == "node_resumed") | .event = "resume_refused"' "$actions"; } >events
    serve smtp
    while read -r event; do RELAY=smtp://127.0.0.1:$port "$TOP/etc/notify-mail" <<<"$event"; done <events
    equals "$(grep -o 'Subject: .*' got | tr -d '\r' | cut -d: -f4 | xargs)" 'node downed reboot requested node resumed resume refused'
    contains "$(<got)" $'only stuck jobs were on it.\nReason: Kill task failed:FS job=1.batch'
    kill "$server"
    rm socat.log
    serve http
    echo "http://127.0.0.1:$port/hook" >url
    while read -r event; do
        rm got
        URL_FILE=$PWD/url "$TOP/etc/notify-webhook" <<<"$event"
        contains "$(jq -r .text got)" "$(jq -r '.action_text + "\nReason: " + .reason' <<<"$event")"
    done <events
}
