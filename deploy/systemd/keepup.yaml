# /etc/keepup/keepup.yaml. docs/serve.md has every key, and docs/alerts.md the receivers: without one, nobody is told.
version: 1
limit: 5m
clusters:
  - name: prod
    brokers: [localhost:9092]
