rule_files: [../../etc/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'stepfence_incidents_open{instance="a"}', values: 1x300 }
      - { series: 'stepfence_incidents_open{instance="b"}', values: 0x239 2x60 }
      - { series: 'stepfence_incidents_open{instance="c"}', values: 0x239 1x60 }
      - { series: 'stepfence_incidents_open{instance="d"}', values: 0x239 1x60 }
      - { series: 'stepfence_incidents_open{instance="e"}', values: 0x239 1x60 }
      - { series: 'stepfence_incident_opened_timestamp_seconds{node="a",cause="nfs"}', values: 9x300 }
      - { series: 'stepfence_job_finding{job_id="7",kind="stall"}', values: 1x300 }
      - { series: 'stepfence_job_finding{job_id="8",kind="cap"}', values: 1x300 }
      - { series: 'stepfence_hang_jobs{node="a",cause="nfs",mount="/home",server="nfs3"}', values: 9x300 }
      - { series: 'stepfence_hang_jobs{node="b",cause="nfs",mount="/home",server="nfs3"}', values: 1x300 }
      - { series: 'stepfence_hang_jobs{node="b",cause="fuse"}', values: 1x300 }
      - { series: 'stepfence_watcher_timestamp_seconds{instance="a"}', values: 0+60x10 600x290 }
    alert_rule_test:
      - { eval_time: 200m, alertname: StepfenceManyIncidents, exp_alerts: [] }
      - eval_time: 245m
        alertname: StepfenceManyIncidents
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "5 nodes have jobs that will not end. Look for one shared cause with 'stepfence cluster'."
      - eval_time: 6m
        alertname: StepfenceIncidentOpen
        exp_alerts:
          - exp_labels: { severity: warning, node: a, cause: nfs }
            exp_annotations:
              summary: "A job on a will not end (nfs). Run 'stepfence report last' there."
      - eval_time: 1m
        alertname: StepfenceHungMount
        exp_alerts:
          - exp_labels: { severity: critical, cause: nfs, mount: /home, server: nfs3 }
            exp_annotations:
              summary: "Jobs on 2 nodes hang on /home. See outage.md."
      - eval_time: 31m
        alertname: StepfenceJobFinding
        exp_alerts:
          - exp_labels: { severity: info, job_id: "7", kind: stall }
            exp_annotations:
              summary: "Job 7 has had a finding of stall for half an hour."
      - { eval_time: 15m, alertname: StepfenceWatcherSilent, exp_alerts: [] }
      - eval_time: 25m
        alertname: StepfenceWatcherSilent
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: "The watcher on a has stopped writing. Run 'stepfence doctor' there."
