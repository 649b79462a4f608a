# Scrape every replica, in a job whose name starts with "keepup". The replicas of one job must watch the same
# groups, and give one alert between them. Replace http://127.0.0.1:9470 with the address that people use.
groups:
  # What Keepup cannot be trusted to report about itself. Always load these.
  - name: keepup-monitor
    rules:
      - alert: KeepupAbsent
        expr: absent(up{job=~"keepup.*"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus has no Keepup to scrape, so all lag is unknown.

      # The range remembers a job whose targets have all left service discovery.
      - alert: KeepupDown
        expr: group by (job) (last_over_time(up{job=~"keepup.*"}[1d])) unless on (job) up{job=~"keepup.*"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} answers, so the lag of its groups is unknown.

      - alert: KeepupReplicaDown
        expr: up{job=~"keepup.*"} == 0 and on (job) up{job=~"keepup.*"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Another replica does."

      - alert: KeepupClusterBlind
        expr: max by (job, cluster) (keepup_cluster_fresh) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Sweeps of {{ $labels.cluster }} fail or are overdue, so the lag of its groups is unknown.
          runbook_url: http://127.0.0.1:9470/runbook#unknown

      - alert: KeepupReplicaBlind
        expr: keepup_cluster_fresh == 0 and on (job, cluster) keepup_cluster_fresh == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot sweep {{ $labels.cluster }}. Another replica can."
          runbook_url: http://127.0.0.1:9470/runbook#unknown

      # A group that cannot be listed has no series, so no rule on groups would miss it.
      - alert: KeepupClusterPartlyBlind
        expr: min by (job, cluster) (keepup_cluster_errors) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Some groups of {{ $labels.cluster }} may be missing. /api/v1/status says why.
          runbook_url: http://127.0.0.1:9470/runbook#unknown

      - alert: KeepupNotificationsFailing
        expr: keepup_receiver_ok == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot notify {{ $labels.receiver }}. /api/v1/status says why."

      - alert: KeepupHistoryFailing
        expr: keepup_history_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write its history or its alerts' state. Check its disk."

      - alert: KeepupReloadFailed
        expr: keepup_config_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new config, and runs the old one."

  # For those who page from Prometheus. They repeat what Keepup's own receivers hear, and ignore its mutes.
  - name: keepup-groups
    rules:
      # Missing data must not pass for a recovery. So once it fires, it lasts until a replica sees the group
      # within its limit, or sweeps the whole cluster without finding it, or the cluster is unwatched for a day.
      # Keepup's own incident adds the inactive groups that its config names.
      - alert: KeepupLagOverLimit
        expr: |
          group by (job, cluster, group) (
            keepup_group_status{status="behind"} == 1 unless ignoring (status) keepup_group_inactive == 1
            or (
              keepup_alert_firing{rule="over_limit"}
              or ALERTS{alertname="KeepupLagOverLimit", alertstate="firing"}
                and on (job, cluster, group) keepup_group_status
              or ALERTS{alertname="KeepupLagOverLimit", alertstate="firing"}
                and on (job, cluster) last_over_time(keepup_cluster_fresh[1d])
                unless on (job, cluster) keepup_cluster_complete == 1
            ) unless on (job, cluster, group) keepup_group_status{status="ok"} == 1
          )
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.group }} in {{ $labels.cluster }} is over its lag limit."
          # The runbook's entry for the gravest finding.
          runbook_url: >-
            http://127.0.0.1:9470/runbook#
            {{- with printf "topk(1, keepup_group_finding_severity{cluster=%q, group=%q})" $labels.cluster $labels.group | query -}}
            {{ . | first | label "cause" }}{{ else }}behind{{ end }}

      # A blind cluster has one alert of its own, instead of one for each group.
      - alert: KeepupLagUnknown
        expr: |
          min by (job, cluster, group) (keepup_group_status{status="unknown"}) == 1
          unless on (job, cluster, group) min by (job, cluster, group) (keepup_group_inactive) == 1
          and on (job, cluster) keepup_cluster_fresh == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The lag of {{ $labels.group }} in {{ $labels.cluster }} is unknown, in whole or in part.
          runbook_url: http://127.0.0.1:9470/runbook#unknown

      # These two follow Keepup's incidents, which have had their hold and outlast a blind cluster.
      # The range carries them through a restart.
      - alert: KeepupRetention
        expr: group by (job, cluster, group) (last_over_time(keepup_alert_firing{rule="retention_forecast"}[5m]))
        labels: {severity: critical}
        annotations:
          summary: Retention is deleting, or will soon delete, records that {{ $labels.group }} in {{ $labels.cluster }} has not read.
          runbook_url: http://127.0.0.1:9470/runbook#retention_risk

      - alert: KeepupDeadLettersWaiting
        expr: group by (job, cluster, group) (last_over_time(keepup_alert_firing{rule="dead_letters"}[5m]))
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} in {{ $labels.cluster }} has dead letters to replay or discard."
          runbook_url: http://127.0.0.1:9470/runbook#dead_letters
