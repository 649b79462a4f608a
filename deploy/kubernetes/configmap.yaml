apiVersion: v1
kind: ConfigMap
metadata:
  name: keepup
  labels: {app.kubernetes.io/name: keepup}
data:
  # docs/serve.md has every key, and docs/alerts.md the receivers: without one, nobody is told.
  # The files of a Secret named keepup appear beside this one, for command_config and {file: NAME}.
  # After an edit: kubectl rollout restart statefulset/keepup
  keepup.yaml: |
    version: 1
    limit: 5m
    clusters:
      - name: prod
        brokers: [kafka:9092]
