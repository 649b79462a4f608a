# Every key of version 1. This file must load for good.
version: 1
interval: 15s
read_budget: 1.5MiB
redact_keys: true
external_url: https://keepup.example.com/ops
heartbeat_url: {env: HEARTBEAT_URL}
heartbeat_interval: 1m
history:
  retention: 7d12h

limit: 4m
hold: 30s
blind_hold: 10m
clear_hold: 2m
catch_up_limit: 1h
forecast_horizon: 20m
alert_on_dead_letters: false

clusters:
  - name: staging
    brokers: staging:9092
    groups: [shipping, "billing-*"]
    exclude_groups: ["billing-test-*"]
    topics: [orders]
    exclude_topics: [retired]
    no_read: true
  - name: prod
    brokers: [prod-1:9093, prod-2:9093]
    command_config: prod.properties
    properties:
      sasl.password: {file: secrets/password}
      ssl.ca.location: ca.pem

groups:
  shipping: 2m
  "billing-*":
    - &billing
      cluster: prod
      limit: 10m
      hold: 0
      blind_hold: 1m
      clear_hold: 5m
      catch_up_limit: 0
      forecast_horizon: 0
      alert_on_dead_letters: true
      dead_letter_topics: [billing-failures]
    - {cluster: staging, limit: 1d}
  invoices: *billing

mutes:
  - cluster: staging
    group: "backfill-*"
    reason: Rebuilding the café index
    until: 2027-01-05T19:00:00+01:00

receivers:
  - name: pager
    kind: pagerduty
    url: https://pager.example.com/v2/enqueue
    routing_key: "00000000000000000000000000000007"
    min_severity: critical
    clusters: [prod]
  - name: hook
    kind: webhook
    url: https://hooks.example.com/keepup
    bearer_token: token
    headers:
      X-Team: billing
    groups: ["billing-*"]
