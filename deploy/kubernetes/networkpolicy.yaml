# A second guard beside the password, which crosses the network unencrypted unless web.yaml turns TLS on.
# It needs a network plugin that enforces policies.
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
