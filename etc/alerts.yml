# Prometheus rules for the metrics in MetricsFile.
groups:
  - name: stepfence
    rules:
      - alert: StepfenceIncidentOpen
        expr: max by (node, cause) (stepfence_incident_opened_timestamp_seconds) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A job on {{ $labels.node }} will not end ({{ $labels.cause }}). Run 'stepfence report last' there."

      # Five nodes, and over three times the last day's average.
      - alert: StepfenceManyIncidents
        expr: >
          sum(stepfence_incidents_open > bool 0) >= 5
          and sum(stepfence_incidents_open > bool 0) > 3 * avg_over_time(sum(stepfence_incidents_open > bool 0)[1d:5m])
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} nodes have jobs that will not end. Look for one shared cause with 'stepfence cluster'."

      - alert: StepfenceHungMount
        expr: count by (cause, server, mount) (stepfence_hang_jobs{mount!=""})
        labels:
          severity: critical
        annotations:
          summary: "Jobs on {{ $value }} nodes hang on {{ $labels.mount }}. See outage.md."

      - alert: StepfenceJobFinding
        expr: max by (job_id, kind) (stepfence_job_finding{kind=~"stall|memory|adoption|accounting"})
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "Job {{ $labels.job_id }} has had a finding of {{ $labels.kind }} for half an hour."

      - alert: StepfenceWatcherSilent
        expr: time() - stepfence_watcher_timestamp_seconds > 600
        labels:
          severity: warning
        annotations:
          summary: "The watcher on {{ $labels.instance }} has stopped writing. Run 'stepfence doctor' there."

      - alert: StepfenceConfigMistake
        expr: stepfence_config_mistakes > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The settings on {{ $labels.instance }} have a mistake, so new jobs get no cap. Run 'stepfence config' there."

      # A roll-out may take a day.
      - alert: StepfenceVersionsDiffer
        expr: count(count by (version) (stepfence_info)) > 1
        for: 1d
        labels:
          severity: info
        annotations:
          summary: "The nodes run {{ $value }} versions of stepfence. The metric stepfence_info lists them."

      - alert: StepfenceCapNotEnforced
        expr: count by (node) (stepfence_job_cap_enforced{cap_mode="enforce"} == 0)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Jobs on {{ $labels.node }} should have a cap and have none. Run 'stepfence doctor' there. A job that started while the settings had a mistake never gets a cap."
