# promtool test rules rules_test.yml
rule_files: [rules.yml]
group_eval_order: [keepup-monitor, keepup-groups]

tests:
  - name: two healthy replicas, with an inactive group behind and another unknown
    interval: 1m
    input_series:
      - {series: 'up{job="keepup", instance="a"}', values: 1x20}
      - {series: 'up{job="keepup", instance="b"}', values: 1x20}
      - {series: 'up{job="node", instance="c"}', values: 0x20}
      - {series: 'keepup_cluster_fresh{job="keepup", instance="a", cluster="prod"}', values: 1x20}
      - {series: 'keepup_cluster_errors{job="keepup", instance="a", cluster="prod"}', values: 0x20}
      - {series: 'keepup_history_ok{job="keepup", instance="a"}', values: 1x20}
      - {series: 'keepup_config_ok{job="keepup", instance="a"}', values: 1x20}
      - {series: 'keepup_receiver_ok{job="keepup", instance="a", receiver="chat"}', values: 1x20}
      - {series: 'keepup_group_status{job="keepup", instance="a", cluster="prod", group="old", status="behind"}', values: 1x20}
      - {series: 'keepup_group_inactive{job="keepup", instance="a", cluster="prod", group="old"}', values: 1x20}
      - {series: 'keepup_group_status{job="keepup", instance="a", cluster="prod", group="older", status="unknown"}', values: 1x20}
      - {series: 'keepup_group_inactive{job="keepup", instance="a", cluster="prod", group="older"}', values: 1x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}

  - name: nothing is scraped
    interval: 1m
    alert_rule_test:
      - alertname: KeepupAbsent
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Prometheus has no Keepup to scrape, so all lag is unknown."}

  - name: one replica dies, then the other, and another job leaves service discovery
    interval: 1m
    input_series:
      - {series: 'up{job="keepup", instance="a"}', values: 0x20}
      - {series: 'up{job="keepup", instance="b"}', values: 1x9 0x10}
      - {series: 'up{job="keepup-billing", instance="c"}', values: 1x9 stale}
    alert_rule_test:
      - {alertname: KeepupDown, eval_time: 9m, exp_alerts: []}
      - alertname: KeepupReplicaDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, job: keepup, instance: a}
            exp_annotations: {summary: a does not answer. Another replica does.}
      - {alertname: KeepupReplicaDown, eval_time: 20m, exp_alerts: []}
      - alertname: KeepupDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: keepup}
            exp_annotations: {summary: "No replica of keepup answers, so the lag of its groups is unknown."}
          - exp_labels: {severity: critical, job: keepup-billing}
            exp_annotations: {summary: "No replica of keepup-billing answers, so the lag of its groups is unknown."}

  - name: one replica goes blind, then the other
    interval: 1m
    input_series:
      - {series: 'keepup_cluster_fresh{job="keepup", instance="a", cluster="prod"}', values: 0x20}
      - {series: 'keepup_cluster_fresh{job="keepup", instance="b", cluster="prod"}', values: 1x9 0x10}
      - {series: 'keepup_group_status{job="keepup", instance="a", cluster="prod", group="shipping", status="unknown"}', values: 1x20}
      - {series: 'keepup_group_status{job="keepup", instance="b", cluster="prod", group="shipping", status="unknown"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: KeepupClusterBlind, eval_time: 9m, exp_alerts: []}
      - {alertname: KeepupLagUnknown, eval_time: 9m, exp_alerts: []}
      - alertname: KeepupReplicaBlind
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, job: keepup, instance: a, cluster: prod}
            exp_annotations:
              summary: a cannot sweep prod. Another replica can.
              runbook_url: http://127.0.0.1:9470/runbook#unknown
      - {alertname: KeepupReplicaBlind, eval_time: 20m, exp_alerts: []}
      - {alertname: KeepupLagUnknown, eval_time: 20m, exp_alerts: []}
      - alertname: KeepupClusterBlind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: keepup, cluster: prod}
            exp_annotations:
              summary: Sweeps of prod fail or are overdue, so the lag of its groups is unknown.
              runbook_url: http://127.0.0.1:9470/runbook#unknown

  - name: neither replica can measure a group, or list some others
    interval: 1m
    input_series:
      - {series: 'keepup_cluster_fresh{job="keepup", instance="a", cluster="prod"}', values: 1x9}
      - {series: 'keepup_cluster_fresh{job="keepup", instance="b", cluster="prod"}', values: 1x9}
      - {series: 'keepup_cluster_errors{job="keepup", instance="a", cluster="prod"}', values: 1x9}
      - {series: 'keepup_cluster_errors{job="keepup", instance="b", cluster="prod"}', values: 2x9}
      - {series: 'keepup_group_status{job="keepup", instance="a", cluster="prod", group="shipping", status="unknown"}', values: 1x9}
      - {series: 'keepup_group_status{job="keepup", instance="b", cluster="prod", group="shipping", status="unknown"}', values: 1x9}
      # Only the older replica has seen it commit.
      - {series: 'keepup_group_inactive{job="keepup", instance="a", cluster="prod", group="shipping"}', values: 0x9}
      - {series: 'keepup_group_inactive{job="keepup", instance="b", cluster="prod", group="shipping"}', values: 1x9}
    alert_rule_test:
      - alertname: KeepupLagUnknown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: keepup, cluster: prod, group: shipping}
            exp_annotations:
              summary: The lag of shipping in prod is unknown, in whole or in part.
              runbook_url: http://127.0.0.1:9470/runbook#unknown
      - alertname: KeepupClusterPartlyBlind
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: keepup, cluster: prod}
            exp_annotations:
              summary: Some groups of prod may be missing. /api/v1/status says why.
              runbook_url: http://127.0.0.1:9470/runbook#unknown

  - name: two replicas see one group behind, until it recovers
    interval: 1m
    input_series:
      - {series: 'keepup_group_status{job="keepup", instance="a", cluster="prod", group="shipping", status="behind"}', values: 1x4 0x4}
      - {series: 'keepup_group_status{job="keepup", instance="b", cluster="prod", group="shipping", status="behind"}', values: 1x4 0x4}
      - {series: 'keepup_group_status{job="keepup", instance="a", cluster="prod", group="shipping", status="ok"}', values: 0x4 1x4}
      - {series: 'keepup_group_finding_severity{job="keepup", instance="a", cluster="prod", group="shipping", cause="idle_members"}', values: 0x4}
      - {series: 'keepup_group_finding_severity{job="keepup", instance="a", cluster="prod", group="shipping", cause="stuck_partition"}', values: 2x4}
      # This replica has gone blind, and keeps its incident open.
      - {series: 'keepup_alert_firing{job="keepup", instance="c", cluster="prod", group="shipping", rule="over_limit"}', values: 1x9}
    alert_rule_test:
      - {alertname: KeepupLagOverLimit, eval_time: 0m, exp_alerts: []}
      - alertname: KeepupLagOverLimit
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, job: keepup, cluster: prod, group: shipping}
            exp_annotations:
              summary: shipping in prod is over its lag limit.
              runbook_url: http://127.0.0.1:9470/runbook#stuck_partition
      - {alertname: KeepupLagOverLimit, eval_time: 5m, exp_alerts: []}

  - name: a late group turns unknown at 5m, loses its monitor at 10m, cannot be listed at 20m and is deleted at 25m
    interval: 1m
    input_series:
      - {series: 'keepup_group_status{job="keepup", instance="a", cluster="prod", group="shipping", status="behind"}', values: 1x4 0x4 stale}
      - {series: 'keepup_group_status{job="keepup", instance="a", cluster="prod", group="shipping", status="unknown"}', values: 0x4 1x4 stale}
      - {series: 'keepup_cluster_fresh{job="keepup", instance="a", cluster="prod"}', values: 1x9 stale _x9 1x9}
      - {series: 'keepup_cluster_complete{job="keepup", instance="a", cluster="prod"}', values: 1x9 stale _x9 0x4 1x4}
      - {series: 'keepup_cluster_errors{job="keepup", instance="a", cluster="prod"}', values: 0x9 stale _x9 1x9} # its pattern now matches nothing
    alert_rule_test:
      - &still-firing
        alertname: KeepupLagOverLimit
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, job: keepup, cluster: prod, group: shipping}
            exp_annotations:
              summary: shipping in prod is over its lag limit.
              runbook_url: http://127.0.0.1:9470/runbook#behind
      - {alertname: KeepupLagOverLimit, eval_time: 25m, exp_alerts: []}
    promql_expr_test:
      - expr: sum(count_over_time(ALERTS{alertname="KeepupLagOverLimit", alertstate="firing"}[1h]))
        eval_time: 29m
        exp_samples: [{labels: "{}", value: 24}] # each minute from 1m to 24m

  - name: an inactive group that the config names
    interval: 1m
    input_series:
      - {series: 'keepup_group_status{job="keepup", instance="a", cluster="prod", group="shipping", status="behind"}', values: 1x9}
      - {series: 'keepup_group_inactive{job="keepup", instance="a", cluster="prod", group="shipping"}', values: 1x9}
      - {series: 'keepup_alert_firing{job="keepup", instance="a", cluster="prod", group="shipping", rule="over_limit"}', values: 1x9}
    alert_rule_test:
      - *still-firing

  - name: retention and dead letters, through a restart of both replicas
    interval: 1m
    input_series:
      - {series: 'keepup_alert_firing{job="keepup", instance="a", cluster="prod", group="audit", rule="retention_forecast"}', values: 1x4 stale}
      - {series: 'keepup_alert_firing{job="keepup", instance="b", cluster="prod", group="audit", rule="retention_forecast"}', values: 1x4 stale}
      - {series: 'keepup_alert_firing{job="keepup", instance="a", cluster="prod", group="refunds", rule="dead_letters"}', values: 1x4 stale}
      - {series: 'keepup_alert_firing{job="keepup", instance="b", cluster="prod", group="refunds", rule="dead_letters"}', values: 1x4 stale}
    alert_rule_test:
      - alertname: KeepupRetention
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: keepup, cluster: prod, group: audit}
            exp_annotations:
              summary: Retention is deleting, or will soon delete, records that audit in prod has not read.
              runbook_url: http://127.0.0.1:9470/runbook#retention_risk
      - alertname: KeepupDeadLettersWaiting
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, job: keepup, cluster: prod, group: refunds}
            exp_annotations:
              summary: refunds in prod has dead letters to replay or discard.
              runbook_url: http://127.0.0.1:9470/runbook#dead_letters
      - {alertname: KeepupRetention, eval_time: 10m, exp_alerts: []}
      - {alertname: KeepupDeadLettersWaiting, eval_time: 10m, exp_alerts: []}

  - name: one replica's own faults are not hidden by the other's health
    interval: 1m
    input_series:
      - {series: 'keepup_receiver_ok{job="keepup", instance="a", receiver="chat"}', values: 0x9}
      - {series: 'keepup_receiver_ok{job="keepup", instance="b", receiver="chat"}', values: 1x9}
      - {series: 'keepup_history_ok{job="keepup", instance="a"}', values: 0x9}
      - {series: 'keepup_history_ok{job="keepup", instance="b"}', values: 1x9}
      - {series: 'keepup_config_ok{job="keepup", instance="a"}', values: 0x9}
      - {series: 'keepup_config_ok{job="keepup", instance="b"}', values: 1x9}
    alert_rule_test:
      - alertname: KeepupNotificationsFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: keepup, instance: a, receiver: chat}
            exp_annotations: {summary: a cannot notify chat. /api/v1/status says why.}
      - alertname: KeepupHistoryFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: keepup, instance: a}
            exp_annotations: {summary: "a cannot write its history or its alerts' state. Check its disk."}
      - alertname: KeepupReloadFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: keepup, instance: a}
            exp_annotations: {summary: "a refused its new config, and runs the old one."}
