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
  - interval: 1m
    input_series:
      - { series: 'stepfence_config_mistakes{instance="a"}', values: 0x60 2x60 }
      - { series: 'stepfence_info{instance="a",version="1",config="1"}', values: 1x1500 }
      - { series: 'stepfence_info{instance="b",version="1",config="2"}', values: 1x1500 }
      - { series: 'stepfence_info{instance="c",version="2",config="1"}', values: _x30 1x1470 }
      - { series: 'stepfence_job_cap_enforced{node="a",job_id="1",cap_mode="enforce"}', values: 0x60 }
      - { series: 'stepfence_job_cap_enforced{node="b",job_id="2",cap_mode="enforce"}', values: 0x3 1x57 }
      - { series: 'stepfence_job_cap_enforced{node="c",job_id="3",cap_mode="observe"}', values: 0x60 }
    alert_rule_test:
      - { eval_time: 59m, alertname: StepfenceConfigMistake, exp_alerts: [] }
      - eval_time: 70m
        alertname: StepfenceConfigMistake
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: "The settings on a have a mistake, so new jobs get no cap. Run 'stepfence config' there."
      - { eval_time: 1450m, alertname: StepfenceVersionsDiffer, exp_alerts: [] }
      - eval_time: 1480m
        alertname: StepfenceVersionsDiffer
        exp_alerts:
          - exp_labels: { severity: info }
            exp_annotations:
              summary: "The nodes run 2 versions of stepfence. The metric stepfence_info lists them."
      - eval_time: 20m
        alertname: StepfenceCapNotEnforced
        exp_alerts:
          - exp_labels: { severity: warning, node: a }
            exp_annotations:
              summary: "Jobs on a should have a cap and have none. Run 'stepfence doctor' there. A job that started while the settings had a mistake never gets a cap."
