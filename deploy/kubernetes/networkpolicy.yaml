# Whoever reaches the server can mute its alerts, and it asks for no password. This is its only guard,
# and it needs a network plugin that enforces policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: keepup
  labels: {app.kubernetes.io/name: keepup}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: keepup}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports:
        - {port: http}
