#!/usr/bin/env bats
load helpers

# incident NODE SECOND CAUSE SERVER MOUNT
incident() {
    mkdir -p "all/$1/20261225T0-$2"
    jq -n --arg node "$1" --argjson second "$2" --arg cause "$3" --arg server "$4" --arg mount "$5" \
        '{format: 1, id: "20261225T0-\($second)", node: $node, job_id: $second, opened: (1798168447 + $second), cause: $cause,
          state: "open", evidence: {cause: $cause, where: {server: $server, mount: $mount}}}' >"all/$1/20261225T0-$2/incident.json"
}

@test "one bad server reads as one event, and a damaged incident is named and skipped" {
    incident n10 60 nfs nfs3 /home
    incident n2 1 nfs nfs3 /apps
    incident n3 9000 nfs nfs3 /home
    incident n4 30 lustre '' /scratch
    incident n5 5 nfs nfs3 /home
    truncate -s 40 all/n5/*/incident.json
    run -0 --separate-stderr stepfence summary --json all all/n2
    equals "$(jq -c '[.events[] | [.cause, .where, .nodes, (.incidents | length)]]' <<<"$output")" \
        '[["nfs","nfs3",["n2","n10"],2],["lustre","/scratch",["n4"],1],["nfs","nfs3",["n3"],1]]'
    contains "$(jq -r '.skipped[0].error' <<<"$output")" 'n5/20261225T0-5/incident.json is not valid JSON'
    run -0 stepfence summary all
    contains "$output" 'nfs at nfs3: 2 incidents on 2 nodes within 59s, 2 still open'
    contains "$output" 'skipping a damaged incident'
    run -1 stepfence summary nowhere
}

@test "report finds an incident by id or job, and prints other people's text as text" {
    incident n1 7 nfs '' $'/a\e[2J\nb'
    contains "$(stepfence report --dir all 7)" 'in NFS on /a?[2J?b'
    contains "$(stepfence report --dir all)" 20261225T0-7
    run -1 stepfence report --dir all 8
}
